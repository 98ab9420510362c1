import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { parserPath } from "../../sdk/command.ts";
import { delaySchema, pathSchema } from "../../sdk/grants.ts";
import { catalog } from "../../sdk/toolsets.ts";
import { couplingTools } from "./tools/coupling.ts";
import { matrixTools } from "./tools/matrices.ts";
import { numericTools } from "./tools/numerics.ts";
import { operatorTools } from "./tools/operators.ts";
import { scalarTools } from "./tools/scalars.ts";
import { unitTools } from "./tools/units.ts";
import type { MathTool } from "./tree.ts";

export { type MathResult, type MathTool, resultSchema, type Tree } from "./tree.ts";

/** By op. Each gives a `MathResult`, and takes no target. */
export const mathTools: Record<string, MathTool> = {
  ...operatorTools,
  ...couplingTools,
  ...unitTools,
  ...scalarTools,
  ...matrixTools,
  ...numericTools,
};

/** What the settings' `math` holds. */
export const mathLimits = {
  timeMs: delaySchema.min(1).max(3_600_000).optional().describe("For one call. The default is 20000."),
  memoryMb: z.int().min(128).max(65_536).optional().describe("For each engine process. The default is 1024."),
  workers: z
    .int()
    .min(1)
    .max(16)
    .optional()
    .describe("How many calls each engine runs at once. One caller gets half. The default is 4."),
};

export const mathDefaults = { timeMs: 20_000, memoryMb: 1024, workers: 4 };

const options = {
  python: z
    .strictObject({
      program: pathSchema.describe("The absolute path of a Python that has SymPy and mpmath."),
      engine: pathSchema.describe("The absolute path of the engine's main.py."),
    })
    .optional()
    .describe("The service's grants must show both. Without it, only the tools of the Node engine work."),
  ...mathLimits,
};

export type MathSettings = z.infer<z.ZodObject<typeof options>> & typeof mathDefaults;

export const toolOp = ({ description }: MathTool) => ({ description, readOnly: true, wholeArgs: true });

export const math = {
  targets: "name",
  ops: {
    ...Object.fromEntries(Object.entries(mathTools).map(([name, tool]) => [name, toolOp(tool)])),
    ...catalog.ops,
  },
  options,
  // Python's path differs between hosts. A command gets only the handles that this service holds.
  kernelGrant: { ops: ["exec"], scope: [parserPath("math"), "env"] },
  holdsGrants: true,
} as const satisfies BuiltinService;
