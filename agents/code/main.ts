/** Runs a model's code. It may reach this isolate's handles by any trick: they are all that it was lent. */
import { defineProgram, NucleusError } from "../../sdk/index.ts";
import { createAccess, missingOf } from "../loop/access.ts";
import { shortened } from "../loop/text.ts";
import { callTool, describeFailure } from "../loop/tools/tool.ts";
import { workspaceTools } from "../loop/tools/workspace.ts";
import type { CodeResult, CodeTask } from "./interface.ts";

const keptLength = 100_000;
const room = 8 << 20;

function show(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  const plain = (_: string, inner: unknown) =>
    inner instanceof Map || inner instanceof Set
      ? [...inner]
      : typeof inner === "bigint"
        ? `${inner}`
        : inner;
  return JSON.stringify(value, plain);
}

export default defineProgram<CodeTask>(async (process): Promise<CodeResult> => {
  const { source, tools: names, places } = process.args;
  const tools = Object.entries(workspaceTools(createAccess(process, places)))
    .filter(([name]) => names.some((allowed) => allowed === name))
    .map(([name, tool]) => [name, (args: unknown) => callTool(name, tool, args, { room })]);

  let printed = "";
  function print(...values: unknown[]): void {
    printed += `${values.map(show).join(" ")}\n`;
    if (printed.length > 2 * keptLength) printed = shortened(printed, keptLength);
  }
  Object.assign(console, { log: print, info: print, warn: print, error: print, debug: print });

  try {
    const value = await new Function(`"use strict"; ${source}\nreturn main;`)()(Object.fromEntries(tools));
    if (value !== undefined) print(value);
    return { printed };
  } catch (error) {
    const text = error instanceof NucleusError ? describeFailure(error) : show(error);
    return { printed, error: shortened(text, keptLength), missing: missingOf(error) };
  }
});
