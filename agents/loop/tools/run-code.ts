import * as z from "zod";
import { filled } from "../../../sdk/filled.ts";
import { outcomeOf } from "../../../sdk/outcome.ts";
import { keyOf, typeOf } from "../../../sdk/signature.ts";
import type { ProcessContext } from "../../../sdk/types.ts";
import { type CodeTask, codeResultSchema, tooLate } from "../../code/interface.ts";
import type { Access } from "../access.ts";
import { kindOf, programs } from "../interface.ts";
import description from "../prompts/run-code.md";
import { asJavaScript } from "../typescript.ts";
import { jsonSchemaOf, specOf, type Tool, tool } from "./tool.ts";

const graceMs = 2000;
const lentKinds = ["files", "search", "shell", "web", "pdf", "memory"];

const declared = (name: string, tool: Tool, output: z.ZodType) =>
  `  ${keyOf(name)}(args: ${typeOf(specOf(name, tool).parameters)}): Promise<${typeOf(jsonSchemaOf(output))}>;`;

/**
 * `offered` are the tools that the model has now, and those with an `output` make up the SDK. `known` has also those
 * whose handles it lacks, so that a call to one gets the kernel's refusal.
 */
export function runCodeTool(
  process: ProcessContext,
  access: Access,
  offered: [string, Tool][],
  known: Pick<CodeTask, "tools" | "listed" | "served">,
  isOnlyTool = false,
): Tool {
  const declarations = offered.flatMap(([name, one]) => {
    const comment = isOnlyTool ? `  // ${one.description.replace(/\s+/g, " ")}\n` : "";
    return one.output ? comment + declared(name, one, one.output) : [];
  });
  const listed = known.listed.map((one) => ({ ...one, description: "", parameters: {} }));
  const services = [
    ...listed.flatMap(({ service, toolset }) => [service, toolset.catalog]),
    ...known.served.map(({ service }) => service),
  ];
  return tool({
    description: filled(description, { declarations: declarations.join("\n") }),
    input: z.strictObject({
      code: z.string().min(1),
      timeout: z.number().positive().max(1500).default(300).describe("In seconds."),
    }),
    async run({ code, timeout }, { signal }) {
      const { project, roots, kinds } = access;
      const args: CodeTask = {
        source: asJavaScript(code),
        tools: known.tools,
        listed,
        served: known.served,
        timeMs: Math.ceil(timeout * 1000),
        places: { project, roots, kinds },
      };
      const lent = access
        .live()
        .filter((handle) => lentKinds.includes(kindOf(handle, access)) || services.includes(handle.service));
      const lend = Object.fromEntries(lent.map((handle) => [handle.name, handle]));
      const child = await access.using(programs.code, () => process.spawn(programs.code, { args, lend }));
      // The code keeps its own time, so that what it printed comes back. A busy loop never looks at the clock.
      const late = AbortSignal.timeout(args.timeMs + graceMs);
      const outcome = await outcomeOf(child, AbortSignal.any([late, signal ?? late])).catch((error) => {
        throw late.aborted ? tooLate(args.timeMs) : error;
      });
      return codeResultSchema.parse(outcome);
    },
    render: ({ printed, error, missing, ends }) =>
      error === undefined
        ? { text: printed.trimEnd() || "(It printed and returned nothing.)", ends }
        : { text: printed + error, failed: true, missing, ends },
  });
}
