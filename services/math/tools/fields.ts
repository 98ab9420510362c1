/** Arguments that the tools of the Python engine share. */
import * as z from "zod";
import type { Tree } from "../tree.ts";

type Expression = z.ZodType<Tree>;

/** What the names in a call stand for. */
export const names = (expression: Expression) => ({
  assume: z
    .record(z.string(), z.string())
    .optional()
    .describe('Like {"a":"positive","n":"positive integer"}'),
  define: z.record(z.string(), expression).optional(),
});

/** Takes `left = right` as `left - right`. */
export const equation = (expression: Expression) =>
  z.preprocess((given) => {
    const sides = typeof given === "string" ? given.split(/==?/) : [];
    return sides.length === 2 ? `(${sides[0]}) - (${sides[1]})` : given;
  }, expression);

/** A claim that may be a JSON boolean. */
export const claim = (expression: Expression) =>
  z.preprocess((given) => (typeof given === "boolean" ? String(given) : given), expression).optional();
