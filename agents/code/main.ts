/** Runs a model's code. It may reach this isolate's handles by any trick: they are all that it was lent. */
import { defineProgram, NucleusError } from "../../sdk/index.ts";
import { createAccess, missingOf } from "../loop/access.ts";
import { shortened } from "../loop/text.ts";
import { servedTools } from "../loop/tools/served.ts";
import { callTool, describeFailure } from "../loop/tools/tool.ts";
import { workspaceTools } from "../loop/tools/workspace.ts";
import { listedTool } from "../loop/toolsets.ts";
import { createCalls } from "./calls.ts";
import { type CodeResult, type CodeTask, tooLate } from "./interface.ts";

const keptLength = 100_000;
const room = 8 << 20;
const ofNode =
  /\b(require|process|fetch|Buffer|__dirname|module|exports) is not defined|^Error: Not supported$/;

function show(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error || value instanceof RegExp) return String(value);
  const plain = (_: string, inner: unknown) => {
    if (inner instanceof Map || inner instanceof Set) return [...inner];
    return typeof inner === "bigint" || inner instanceof Error ? String(inner) : inner;
  };
  try {
    return JSON.stringify(value, plain);
  } catch {
    return "[a value that contains itself]";
  }
}

function describe(error: unknown): string {
  if (error instanceof NucleusError) return describeFailure(error);
  const text = show(error);
  return ofNode.test(text) ? `${text}. This is not Node, and has no modules or network: use tools.` : text;
}

export default defineProgram<CodeTask>(async (process): Promise<CodeResult> => {
  const { source, tools: names, listed, served, timeMs, places } = process.args;
  const calls = createCalls();
  const access = createAccess(process, places);
  let ends: true | undefined;
  const onEnds = () => {
    ends = true;
  };
  const tools = [
    ...Object.entries(workspaceTools(access)).filter(([name]) => names.some((allowed) => allowed === name)),
    ...listed.map((one) => [one.name, listedTool(access, one)] as const),
    ...servedTools(access, served, onEnds),
  ].map(([name, tool]) => [name, (args: unknown) => calls.add(() => callTool(name, tool, args, { room }))]);

  let printed = "";
  function print(...values: unknown[]): void {
    printed += `${values.map(show).join(" ")}\n`;
    if (printed.length > 2 * keptLength) printed = shortened(printed, keptLength);
  }
  Object.assign(console, { log: print, info: print, warn: print, error: print, debug: print, table: print });

  async function run(): Promise<void> {
    const value = await new Function(`"use strict"; ${source}\nreturn main;`)()(Object.fromEntries(tools));
    // Models often start work and do not await it.
    await calls.settled();
    if (value !== undefined) print(value);
  }
  const late = new Promise<never>((_, reject) => setTimeout(() => reject(tooLate(timeMs)), timeMs));

  try {
    await Promise.race([run(), late]);
    return { printed: printed.toWellFormed(), ends };
  } catch (error) {
    return {
      printed: printed.toWellFormed(),
      ends,
      error: shortened(describe(error), keptLength),
      missing: missingOf(error)?.toWellFormed(),
    };
  }
});
