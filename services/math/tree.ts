/** An expression, as every engine gets it. Text has been parsed by then, and no engine reads any. */
import * as z from "zod";

export type Tree =
  /** Exact as written: digits, with any decimal point and exponent, and no sign. */
  | { number: string }
  /** `i`, `pi` and `oo` are constants. */
  | { symbol: string }
  /** Sums and products keep their order. `a - b` is `add(a, neg(b))`, `a / b` is `div(a, b)`, and `[a, b]` is `list(a, b)`. */
  | { call: string; args: Tree[] };

export const namesIn = (tree: Tree): string[] =>
  "call" in tree ? tree.args.flatMap(namesIn) : "symbol" in tree ? [tree.symbol] : [];

export const resultSchema = z.strictObject({
  /** `numerical` if any step rounded, sampled or truncated. */
  kind: z.enum(["exact", "numerical"]),
  /** What was computed, in the syntax that the tools take. Left out if nothing could be. */
  value: z.string().optional(),
  /** On the call's `claim`. It is `unknown` whenever the tool cannot tell, and left out if nothing was claimed. */
  verdict: z.enum(["holds", "fails", "unknown"]).optional(),
  /** Why it is unknown, a witness, a tolerance, or the conventions that were used. */
  note: z.string().optional(),
});

export type MathResult = z.infer<typeof resultSchema>;

export interface MathTool<Input = unknown> {
  /** For a model, in as few words as will do. */
  description: string;
  engine: "node" | "python";
  /** `expression` takes text, a number or `[head, ...arguments]`. In the service it gives a `Tree`, and no parser is loaded elsewhere. */
  input(expression: z.ZodType<Tree>): z.ZodType<Input>;
  /** A call whose claim holds. It is shown in help, and is tested. */
  example: Record<string, unknown>;
}

/** Only adds types. */
export const mathTool = <Input>(tool: MathTool<Input>): MathTool<Input> => tool;

/** What an engine gets for a tool. */
export type InputOf<Tool> = Tool extends MathTool<infer Input> ? Input : never;
