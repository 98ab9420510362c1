/** An expression, as every engine gets it. Text has been parsed by then, and no engine reads any. */
import * as z from "zod";

export type Tree =
  /** Exact as written: digits, with any decimal point and exponent, and no sign. */
  | { number: string }
  /** `i`, `pi` and `oo` are constants. */
  | { symbol: string }
  /** Sums and products keep their order. `a - b` is `add(a, neg(b))`, `a / b` is `div(a, b)`, and `[a, b]` is `list(a, b)`. */
  | { call: string; args: Tree[] };

/** In a tool's input. Its `z.input` is text, a number, or `[head, ...arguments]`, and its output a `Tree`. */
export type ExpressionSchema = z.ZodType<Tree>;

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
