/** The Node engine: a line of JSON in, and one out. It holds no handles. */
import { createInterface } from "node:readline";
import { messageOf, NucleusError } from "../../../sdk/errors.ts";
import { runOperatorTool } from "../algebra/index.ts";
import { runCouplingTool } from "../coupling/index.ts";
import type { Reply } from "../engines.ts";
import { couplingTools } from "../tools/coupling.ts";
import { operatorTools } from "../tools/operators.ts";
import { unitTools } from "../tools/units.ts";
import type { MathResult } from "../tree.ts";

/** The service has checked `input` against the tool's schema. */
async function run({ tool, input }: { tool: string; input: never }): Promise<MathResult> {
  if (Object.hasOwn(operatorTools, tool)) return runOperatorTool(tool as keyof typeof operatorTools, input);
  if (Object.hasOwn(couplingTools, tool)) return runCouplingTool(tool, input);
  // mathjs is slow to load, and only these need it.
  if (Object.hasOwn(unitTools, tool)) return (await import("../units/index.ts")).runUnitTool(tool, input);
  throw new NucleusError("invalid", `there is no tool "${tool}"`);
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const reply: Reply = await run(JSON.parse(line)).then(
    (result) => ({ result }),
    (error) => {
      if (error instanceof NucleusError) return { invalid: error.message };
      process.stderr.write(messageOf(error));
      return process.exit(1);
    },
  );
  process.stdout.write(`${JSON.stringify(reply)}\n`);
});
