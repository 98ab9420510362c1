import * as z from "zod";
import type { ProcessContext } from "../../../sdk/types.ts";
import { type CodeTask, codeResultSchema, tooLate } from "../../code/interface.ts";
import type { Access } from "../access.ts";
import { outcomeOf } from "../children.ts";
import { kindOf, programs, type ToolName } from "../interface.ts";
import description from "../prompts/run-code.md";
import { filled } from "../text.ts";
import { asJavaScript } from "../typescript.ts";
import { jsonSchemaOf, type Tool, type Tools, tool } from "./tool.ts";

type Schema = z.core.JSONSchema.BaseSchema;

const graceMs = 2000;

function typeOf(schema: Schema): string {
  const { type, properties = {}, required = [] } = schema;
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (type === "array") return `Array<${typeOf(schema.items as Schema)}>`;
  if (type !== "object") return type === "integer" ? "number" : typeof type === "string" ? type : "unknown";
  const fields = Object.entries(properties).map(
    ([name, field]) => `${name}${required.includes(name) ? "" : "?"}: ${typeOf(field as Schema)}`,
  );
  return `{ ${fields.join("; ")} }`;
}

const declared = (name: string, input: z.ZodType, output: z.ZodType) =>
  `  ${name}(args: ${typeOf(jsonSchemaOf(input))}): Promise<${typeOf(jsonSchemaOf(output))}>;`;

/** `offered` are the tools that the model has now. Those with an `output` make up the SDK. */
export function runCodeTool(
  process: ProcessContext,
  access: Access,
  offered: Tools,
  tools: ToolName[],
): Tool {
  const declarations = Object.entries(offered).flatMap(([name, { input, output }]) =>
    output ? declared(name, input, output) : [],
  );
  return tool({
    description: filled(description, { declarations: declarations.join("\n") }),
    input: z.strictObject({
      code: z.string().min(1),
      timeout: z.number().positive().max(1500).default(300).describe("In seconds."),
    }),
    async run({ code, timeout }, { signal }) {
      const { project, roots } = access;
      const args: CodeTask = {
        source: asJavaScript(code),
        // Also those whose handles it lacks, so that a call to one gets the kernel's refusal.
        tools,
        timeMs: Math.ceil(timeout * 1000),
        places: { project, roots },
      };
      const lent = access
        .live()
        .filter((handle) => ["files", "search", "shell"].includes(kindOf(handle, access)));
      const lend = Object.fromEntries(lent.map((handle) => [handle.name, handle]));
      const child = await access.using(programs.code, () => process.spawn(programs.code, { args, lend }));
      // The code keeps its own time, so that what it printed comes back. A busy loop never looks at the clock.
      const late = AbortSignal.timeout(args.timeMs + graceMs);
      const outcome = await outcomeOf(child, AbortSignal.any([late, signal ?? late])).catch((error) => {
        throw late.aborted ? tooLate(args.timeMs) : error;
      });
      return codeResultSchema.parse(outcome);
    },
    render: ({ printed, error, missing }) =>
      error === undefined
        ? printed.trimEnd() || "(It printed and returned nothing.)"
        : { text: printed + error, failed: true, missing },
  });
}
