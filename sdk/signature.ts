/** A JSON Schema as a TypeScript type, which a model reads in far fewer tokens. */
import type * as z from "zod";

type Schema = z.core.JSONSchema.BaseSchema;

const deepest = 6;

export const keyOf = (name: string) => (/^[A-Za-z_]\w*$/.test(name) ? name : JSON.stringify(name));

/** A server's schema may be anything, so nothing in it is taken for granted. */
export function typeOf(given: unknown, depth = 0): string {
  const {
    type,
    properties,
    required,
    items,
    anyOf,
    additionalProperties,
    enum: values,
  }: Schema = Object(given);
  const inner = (schema: unknown) => (depth < deepest ? typeOf(schema, depth + 1) : "unknown");
  if (Array.isArray(values)) return values.map((value) => JSON.stringify(value)).join(" | ") || "never";
  if (Array.isArray(anyOf)) return anyOf.map(inner).join(" | ") || "never";
  if (type === "array") return `Array<${inner(items)}>`;
  if (type === "integer") return "number";
  if (type !== "object")
    return /^(string|number|boolean|null)$/.test(String(type)) ? String(type) : "unknown";
  if (!properties && additionalProperties) return `Record<string, ${inner(additionalProperties)}>`;
  const fields = Object.entries(Object(properties)).map(
    ([name, field]) =>
      `${keyOf(name)}${Array.isArray(required) && required.includes(name) ? "" : "?"}: ${inner(field)}`,
  );
  return `{ ${fields.join("; ")} }`;
}
