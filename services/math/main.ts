/** Parses each call's expressions, and hands the trees to the engine of its tool. */

import { catalogOps } from "../../sdk/catalog.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { type CallContext, defineService, type ServiceDefinition } from "../../sdk/index.ts";
import { ownHandles } from "../../sdk/own-handles.ts";
import { Fault } from "../../sdk/warm.ts";
import { createEngine } from "./engines.ts";
import { type MathSettings, math, mathDefaults, mathTools, toolOp } from "./interface.ts";
import { expression } from "./syntax.ts";
import type { MathResult, MathTool } from "./tree.ts";

const largestInput = 2 << 20;
const engines: Partial<Record<MathTool["engine"], ReturnType<typeof createEngine>>> = {};

async function compute({ engine }: MathTool, input: unknown, call: CallContext): Promise<MathResult> {
  if (JSON.stringify(input).length > largestInput)
    throw new NucleusError("invalid", "the expressions are too large for one call. Split it");
  const settings: MathSettings = { ...mathDefaults, ...Object(call.settings) };
  const { kernel: _, ...own } = ownHandles(call);
  engines[engine] ??= createEngine(engine, settings, call.handle("kernel"), own);
  try {
    return await engines[engine](input, call);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const slow = `it took over ${settings.timeMs / 1000} s (the setting math.timeMs)`;
    const note = `No result: ${error.kind === "time" ? slow : error.message}.`;
    return { kind: "exact", verdict: Object(input).claim === undefined ? undefined : "unknown", note };
  }
}

const tools: ServiceDefinition = {
  targets: math.targets,
  ops: Object.fromEntries(
    Object.entries(mathTools).map(([name, tool]) => [
      name,
      {
        ...{ ...toolOp(tool), input: tool.input(expression), target: () => "." },
        run: (input: unknown, call: CallContext) => compute(tool, input, call),
      },
    ]),
  ),
};

export default defineService({ ...tools, ops: { ...tools.ops, ...catalogOps(tools) } });
