import { stripTypeScriptTypes } from "node:module";
import * as z from "zod";
import { messageOf, NucleusError } from "../../../sdk/errors.ts";
import type { ProcessContext } from "../../../sdk/types.ts";
import { type CodeTask, codeResultSchema } from "../../code/interface.ts";
import type { Access } from "../access.ts";
import { outcomeOf } from "../children.ts";
import { kindOf, programs, type ToolName } from "../interface.ts";
import description from "../prompts/run-code.md";
import { filled } from "../text.ts";
import { jsonSchemaOf, type Tool, type Tools, tool } from "./tool.ts";

type Schema = z.core.JSONSchema.BaseSchema;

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

function asJavaScript(code: string): string {
  try {
    return stripTypeScriptTypes(`async function main(tools) {${code}\n}`);
  } catch (error) {
    throw new NucleusError("invalid", `the code cannot be read: ${messageOf(error)}`);
  }
}

/** `offered` are the tools that the model has now. Those with an `output` make up the SDK. */
export function runCodeTool(process: ProcessContext, access: Access, offered: Tools): Tool {
  const inSdk = Object.entries(offered).flatMap(([name, { input, output }]) =>
    output ? [{ name: name as ToolName, declaration: declared(name, input, output) }] : [],
  );
  return tool({
    description: filled(description, {
      declarations: inSdk.map(({ declaration }) => declaration).join("\n"),
    }),
    input: z.strictObject({ code: z.string().min(1) }),
    async run({ code }, { signal }) {
      const { project, roots } = access;
      const args: CodeTask = {
        source: asJavaScript(code),
        tools: inSdk.map(({ name }) => name),
        places: { project, roots },
      };
      const lent = access
        .live()
        .filter((handle) => ["files", "search", "shell"].includes(kindOf(handle, access)));
      const lend = Object.fromEntries(lent.map((handle) => [handle.name, handle]));
      const child = await access.using(programs.code, () => process.spawn(programs.code, { args, lend }));
      return codeResultSchema.parse(await outcomeOf(child, signal));
    },
    render: ({ printed, error, missing }) =>
      error === undefined
        ? printed.trimEnd() || "(It printed and returned nothing.)"
        : { text: printed + error, failed: true, missing },
  });
}
