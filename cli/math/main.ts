/** `nucleus math`. */
import { openDocument, suggest } from "../../runtime/config/document.ts";
import { SetupError } from "../../runtime/errors.ts";
import { callMath, type MathOptions, mathComposition } from "../../runtime/math/call.ts";
import { shown } from "../../runtime/places.ts";
import { mathTools } from "../../services/math/interface.ts";
import { argumentsIn } from "../arguments.ts";
import { readInput } from "../input.ts";
import { onEndingSignals } from "../signals.ts";
import { inert, paint, print, printJson, say } from "../text.ts";
import { describeTool, listTools } from "./help.ts";

const longestInput = 1 << 20;
const colours = { holds: "green", fails: "red", unknown: "yellow" } as const;

/** It comes from a file, so it may be saved as any other JSON of the user's is. */
async function standardInput(): Promise<string> {
  const text = await readInput("arguments", longestInput, "Split the call.");
  return JSON.stringify(openDocument("standard input", text).value);
}

export async function mathCommand(
  name: string | undefined,
  written: string | undefined,
  flags: MathOptions & { json?: boolean; printConfig?: boolean },
): Promise<number> {
  const names = Object.keys(mathTools);
  if (name !== undefined && !names.includes(name))
    throw new SetupError(`there is no math tool "${name}". ${suggest(name, names)}`);
  const tool = name && mathTools[name];
  if (flags.printConfig) printJson(mathComposition(name ? [name] : names, flags, say));
  else if (!tool) listTools(flags.json);
  else if (written === undefined) describeTool(name, tool, flags.json);
  else {
    const text = written === "-" ? await standardInput() : written;
    return compute(name, argumentsIn(text, `For an example, run: nucleus math ${name}`), flags);
  }
  return 0;
}

async function compute(tool: string, args: object, flags: MathOptions & { json?: boolean }): Promise<number> {
  const stopper = new AbortController();
  onEndingSignals(() => stopper.abort());
  const result = await callMath({ tool, args }, flags, say, stopper.signal);
  const { kind, value, note, out } = result;
  const verdict = result.verdict ?? (value === undefined ? "unknown" : undefined);
  if (flags.json) printJson(result);
  else {
    if (verdict) print(paint(colours[verdict], verdict, process.stdout));
    if (value !== undefined) print(`${kind} value: ${inert(value)}`);
    if (note) print(`note: ${inert(note)}`);
    say(`recorded in ${shown(out)}`);
  }
  return (verdict ?? "holds") === "holds" ? 0 : 1;
}
