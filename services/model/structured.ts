/** Checks a reply against the caller's JSON Schema, since no server's promise covers all of it. */
import { runInNewContext } from "node:vm";
import * as z from "zod";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Fields } from "./api.ts";
import type { Completion } from "./interface.ts";
import { cleaned, parseJson } from "./text.ts";

const checkMs = 1000;

/** A caller's `pattern` could otherwise backtrack for ever, and stall every other caller. */
function briefly<Value>(work: () => Value): Value {
  try {
    return runInNewContext("work()", { work }, { timeout: checkMs });
  } catch (error) {
    throw new NucleusError("invalid", `the schema cannot be checked: ${messageOf(error)}`);
  }
}

const withoutFence = (text: string) => /^```(?:json)?\n(.*)\n```$/s.exec(text.trim())?.[1] ?? text;

/** Throws `invalid` at once for a schema that cannot be checked, so that it costs nothing. */
export function createCheck(schema: Fields, id: string, secret: string | undefined) {
  const shape = briefly(() => z.fromJSONSchema(schema, { registry: z.registry() }));
  return ({ message, stop }: Pick<Completion, "message" | "stop">): unknown => {
    const misfit = (why: string) =>
      new NucleusError("failed", `the reply of ${id} does not fit the schema: ${why}`);
    const parsed = parseJson(withoutFence(message.text));
    if (parsed === undefined) {
      if (stop === "length") throw misfit('it was cut off. Raise "maxOutputTokens"');
      throw misfit(stop === "refusal" ? "the model refused" : "it is not JSON");
    }
    const json = cleaned(parsed, secret);
    const issues = briefly(() => shape.safeParse(json).error?.issues.slice(0, 5));
    if (issues) throw misfit(issues.map(({ path, message }) => [...path, message].join(": ")).join("; "));
    return json;
  };
}
