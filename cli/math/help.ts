/** What `nucleus math` says of its tools. It starts nothing. */
import * as z from "zod";
import { hasPython } from "../../runtime/math/python.ts";
import { quoted } from "../../sdk/quote.ts";
import { type MathTool, mathTools, type Tree } from "../../services/math/interface.ts";
import { clipped, paint, print, printJson } from "../text.ts";

const asText = z.custom<Tree>().meta({ type: "string", title: "expression" });
const parametersOf = (tool: MathTool) =>
  z.toJSONSchema(tool.input(asText), { io: "input", unrepresentable: "any" });

const factsOf = (name: string, tool: MathTool) => {
  const { description, engine, example } = tool;
  return { name, description, engine, available: engine === "node" || hasPython(), example };
};

function columns(rows: [string, string][]): string[] {
  const width = Math.max(...rows.map(([name]) => name.length));
  return rows.map(([name, text]) => `  ${paint("bold", name.padEnd(width), process.stdout)}  ${text}`);
}

export function listTools(json?: boolean): void {
  const tools = Object.entries(mathTools).map(([name, tool]) => factsOf(name, tool));
  const rows = (wanted: string) =>
    columns(
      tools
        .filter(({ engine }) => engine === wanted)
        .map(({ name, description }) => [name, clipped(description.split(/(?<=\.)\s/)[0] ?? "", 100)]),
    );
  if (json) printJson({ tools });
  else
    print(
      ...["Built in:", ...rows("node")],
      ...[`With SymPy${hasPython() ? "" : " (first run: nucleus setup math)"}:`, ...rows("python")],
      "For a tool's arguments and an example, run: nucleus math TOOL",
    );
}

function typeOf(schema: z.core.JSONSchema._JSONSchema | z.core.JSONSchema._JSONSchema[] | undefined): string {
  if (typeof schema !== "object" || Array.isArray(schema)) return "value";
  const { title, type, anyOf, items, additionalProperties } = schema;
  if (anyOf) return anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  if (type === "array") return `[${typeOf(items)}, ...]`;
  if (additionalProperties) return `{name: ${typeOf(additionalProperties)}}`;
  return title ?? String(type ?? "value");
}

export function describeTool(name: string, tool: MathTool, json?: boolean): void {
  const parameters = parametersOf(tool);
  const { properties = {}, required = [] } = parameters;
  const rows = Object.entries(properties).map(([key, schema]): [string, string] => [
    key,
    `${typeOf(schema)}${required.includes(key) ? "" : ", optional"}. ${Object(schema).description ?? ""}`.trimEnd(),
  ]);
  const example = `  nucleus math ${name} ${quoted(JSON.stringify(tool.example))}`;
  if (json) printJson({ ...factsOf(name, tool), parameters });
  else print(tool.description, "Arguments:", ...columns(rows), "Example:", example);
}
