/** Algebra and calculus on numbers that commute. */
import * as z from "zod";
import { mathTool } from "../tree.ts";
import { equation, names } from "./fields.ts";

export const scalarTools = {
  simplify: mathTool({
    description:
      "Exact arithmetic and algebra on numbers, not operators. Compares expression with claim. Any expression may hold diff(f,x), integrate(f,x,a,b), sum(f,k,a,b), hermite(n,x), laguerre(n,alpha,x), legendre(l,x), Ylm(l,m,theta,phi), besselj(n,x), airyai, gamma, erf, conj, abs.",
    engine: "python",
    input: (expression) =>
      z.strictObject({
        expression,
        relation: z.enum(["=", "<", "<=", ">", ">="]).optional(),
        claim: expression.optional(),
        ...names(expression),
      }),
    example: { expression: "diff(sin(k*x)^2, x)", claim: "k*sin(2*k*x)" },
  }),
  solve: mathTool({
    description:
      'Solves equations exactly. The claim is every solution: "[1, -1]", "[[x1, y1], [x2, y2]]" or "none".',
    engine: "python",
    input: (expression) =>
      z.strictObject({
        equations: z.array(equation(expression)).min(1).max(12),
        unknowns: z.array(expression).min(1).max(12),
        claim: expression.optional(),
        ...names(expression),
      }),
    example: { equations: ["x^2 = x + 6"], unknowns: ["x"], claim: "[-2, 3]" },
  }),
  integrate: mathTool({
    description: "An exact integral. Bounds may be oo or -oo. Without them, an antiderivative.",
    engine: "python",
    input: (expression) =>
      z.strictObject({
        expression,
        variable: expression,
        from: expression.optional(),
        to: expression.optional(),
        claim: expression.optional(),
        ...names(expression),
      }),
    example: {
      expression: "x*exp(-b*x)",
      variable: "x",
      from: "0",
      to: "oo",
      assume: { b: "positive" },
      claim: "1/b^2",
    },
  }),
  limit: mathTool({
    description: "A limit, from both sides unless side is given.",
    engine: "python",
    input: (expression) =>
      z.strictObject({
        expression,
        variable: expression,
        to: expression,
        side: z.enum(["left", "right"]).optional(),
        claim: expression.optional(),
        ...names(expression),
      }),
    example: { expression: "(1 - cos(x))/x^2", variable: "x", to: "0", claim: "1/2" },
  }),
  series: mathTool({
    description: "A power series about a point (default 0), up to and including the power order.",
    engine: "python",
    input: (expression) =>
      z.strictObject({
        expression,
        variable: expression,
        about: expression.optional(),
        order: z.int().min(0).max(30),
        claim: expression.optional(),
        ...names(expression),
      }),
    example: { expression: "sqrt(1 + x)", variable: "x", order: 2, claim: "1 + x/2 - x^2/8" },
  }),
};
