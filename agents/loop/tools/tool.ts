import * as z from "zod";
import { failureOf, NucleusError } from "../../../sdk/errors.ts";
import type { Stream } from "../../../sdk/types.ts";
import type { Image, ToolSpec } from "../../../services/model/interface.ts";
import { missingOf } from "../access.ts";
import type { ToolName } from "../interface.ts";

export interface ToolCallContext {
  signal?: AbortSignal;
  /** Characters of a result that reach the model. Code has no such limit. */
  room: number;
}

export interface Rendered {
  text: string;
  images?: Image[];
  failed?: boolean;
  /** The grant that would have allowed it. */
  missing?: string;
  /** The turn is over. */
  ends?: boolean;
}

export interface Tool<Input = unknown, Output = unknown> {
  description: string;
  input: z.ZodType<Input>;
  /** What the model is shown in place of `input`. */
  parameters?: Record<string, unknown>;
  /** What `run_code` is told that it gives. A tool without it is for the model alone. */
  output?: z.ZodType<Output>;
  /** It changes nothing, and so is `parallel` too. */
  readOnly?: boolean;
  /** It may run beside others that say the same. */
  parallel?: boolean;
  run(input: Input, context: ToolCallContext): Promise<Output>;
  render(output: Output): string | Rendered;
}

export type Tools = Partial<Record<ToolName, Tool>>;

/** Only adds types. */
export const tool = <Input, Output>(definition: Tool<Input, Output>): Tool => definition as Tool;

export function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, {
    io: "input",
    // Large bounds cost tokens, and llama.cpp refuses to build a grammar from them.
    override({ jsonSchema }) {
      for (const key of ["maximum", "maxLength", "minLength", "pattern"]) delete jsonSchema[key];
    },
  });
  return rest;
}

export const specOf = (name: string, { description, input, parameters }: Tool): ToolSpec => ({
  name,
  description,
  parameters: parameters ?? jsonSchemaOf(input),
});

/** A server that parses calls out of XML gives every argument as a string. */
function unquoted(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^(True|False)$/, (word) => word.toLowerCase()));
  } catch {
    return text;
  }
}

function parseArguments({ input, parameters }: Tool, args: unknown) {
  if (parameters) return input.safeParse(args ?? {});
  // Many models write null for an argument that they mean to leave out.
  const given: Record<PropertyKey, unknown> = Object.fromEntries(
    Object.entries(Object(args ?? {}))
      .filter(([, value]) => value !== null)
      .map(([key, value]) => [key, typeof value === "string" ? value.toWellFormed() : value]),
  );
  const parsed = input.safeParse(given);
  if (parsed.success) return parsed;
  for (const { code, path } of parsed.error.issues) {
    const [key = ""] = path;
    const value = given[key];
    if (code === "invalid_type" && typeof value === "string") given[key] = unquoted(value);
  }
  return input.safeParse(given);
}

export async function callTool(name: string, tool: Tool, args: unknown, context: ToolCallContext) {
  const parsed = typeof args === "string" ? undefined : parseArguments(tool, args);
  if (parsed?.success) return tool.run(parsed.data, context);
  const faults = parsed?.error.issues
    .slice(0, 5)
    .map(({ path, message }) => [...path, message].join(": "))
    .map((fault) => fault.replace(/: Invalid input: expected \w+, received undefined$/, " is missing"));
  const known = Object.keys(specOf(name, tool).parameters.properties ?? {}).join(", ") || "no arguments";
  const why = faults?.join("; ") ?? "the arguments go in one object";
  throw new NucleusError("invalid", `${why}. ${name} takes ${known}`);
}

/** Waits for a call's first chunk. From then on it outlives the turn, so `signal` no longer ends it. */
export async function beginLasting<Chunk>(
  open: (signal: AbortSignal) => Stream<Chunk, unknown>,
  signal?: AbortSignal,
) {
  signal?.throwIfAborted();
  const own = new AbortController();
  const close = () => own.abort();
  signal?.addEventListener("abort", close);
  try {
    const call = open(own.signal);
    const { value: first } = await call[Symbol.asyncIterator]().next();
    return { call, first, close };
  } finally {
    signal?.removeEventListener("abort", close);
  }
}

/** A failure, in words that a model can act on. */
export function describeFailure(error: unknown): string {
  const { code, message } = failureOf(error);
  const missing = missingOf(error);
  const advice = missing
    ? `\nThe missing grant is "${missing}". Only the person can give it, so do without it or tell them.`
    : code === "rejected"
      ? "\nDo not try to reach the same end another way. Ask the person how to go on."
      : "";
  return `Error (${code}): ${message}${advice}`;
}
