/** High-precision numbers, boundary matching and truncation. */
import * as z from "zod";
import { mathTool } from "../tree.ts";
import { claim, equation, names } from "./fields.ts";

const digits = z.int().min(1).max(100).optional();

export const numericTools = {
  numeric: mathTool({
    description:
      'The digits of an expression, which may hold integrate(f,x,a,b) or sum(f,k,a,b). In every tool a decimal claim, like "1.20", holds if the value rounds to it.',
    engine: "python",
    input: (expression) =>
      z.strictObject({ expression, digits, claim: expression.optional(), ...names(expression) }),
    example: { expression: "integrate(exp(-x^4), x, 0, 1)", claim: "0.844839" },
  }),
  roots: mathTool({
    description:
      "The real roots with from < variable <= to, in order. The claim is a list of them all, or one number: the nth (default the smallest).",
    engine: "python",
    input: (expression) =>
      z.strictObject({
        equation: equation(expression),
        variable: expression,
        from: expression,
        to: expression,
        nth: z.int().min(1).optional(),
        digits,
        claim: expression.optional(),
        ...names(expression),
      }),
    example: { equation: "cos(x) = x", variable: "x", from: "0", to: "2", claim: "0.739085" },
  }),
  match: mathTool({
    description:
      "Matches the value and slope of a wave function's pieces, left to right, at the points between them. At each, the slope rises by jumps times the value (default 0; oo for a hard wall). Gives true or false, or solves for unknowns and gives them, or find.",
    engine: "python",
    input: (expression) =>
      z.strictObject({
        pieces: z.array(expression).min(2).max(6),
        variable: expression,
        at: z.array(expression).min(1).max(5),
        jumps: z.array(expression).max(5).optional(),
        unknowns: z.array(expression).max(12).optional(),
        find: expression.optional(),
        claim: claim(expression),
        ...names(expression),
      }),
    example: {
      pieces: ["exp(i*k*x) + r*exp(-i*k*x)", "t*exp(i*q*x)"],
      variable: "x",
      at: ["0"],
      unknowns: ["r", "t"],
      find: "r",
      assume: { k: "positive", q: "positive" },
      claim: "(k - q)/(k + q)",
    },
  }),
  converge: mathTool({
    description:
      "Whether truncation converges, at a quarter, half and all of size. Give term, in n, for a series; or element, in m and n with delta(m,n), for the lowest levels of a Hermitian matrix. Indices start at from (default 0).",
    engine: "python",
    input: (expression) =>
      z.strictObject({
        term: expression.optional(),
        element: expression.optional(),
        from: z.int().min(-1000).max(1000).optional(),
        size: z.int().min(8).max(10_000).optional(),
        levels: z.int().min(1).max(10).optional(),
        claim: expression.optional(),
        ...names(expression),
      }),
    example: { term: "1/n!", claim: "2.718282" },
  }),
};
