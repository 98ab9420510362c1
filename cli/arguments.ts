import { SetupError } from "../runtime/errors.ts";
import { messageOf } from "../sdk/errors.ts";

/** A tool's arguments, as they were typed. */
export function argumentsIn(text: string, advice: string): object {
  let fault = "";
  try {
    const args: unknown = JSON.parse(text);
    if (typeof args === "object" && args !== null && !Array.isArray(args)) return args;
  } catch (error) {
    fault = ` (${messageOf(error)})`;
  }
  throw new SetupError(`the arguments must be one JSON object${fault}. ${advice}`);
}
