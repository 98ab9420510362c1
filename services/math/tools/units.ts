import * as z from "zod";
import { mathTool } from "../tree.ts";

export const unitTools = {
  dimension: mathTool({
    description:
      "SI dimension of an expression, and whether its sums agree. Knows hbar, h, c, e, m_e, m_p, epsilon_0, mu_0, k_B, G, a_0.",
    engine: "node",
    input: (e) =>
      z.strictObject({
        expression: e,
        symbols: z.record(z.string(), e).default({}).describe('Such as {"v": "length/time", "n": "1"}.'),
        claim: e.optional().describe("Such as energy, M*L^2/T^2 or J*s."),
      }),
    example: { expression: "hbar*k/m", symbols: { k: "1/length", m: "mass" }, claim: "velocity" },
  }),
  quantity: mathTool({
    description:
      "Numerical value of an expression in units and constants (hbar, h, c, e, m_e, m_p, epsilon_0, k_B, a_0), converted to a unit.",
    engine: "node",
    input: (e) =>
      z.strictObject({
        expression: e,
        values: z.record(z.string(), e).default({}).describe('Such as {"L": "0.5 nm"}.'),
        unit: e.optional().describe("Such as eV. The default is SI."),
        claim: e.optional().describe("A decimal, to the digits stated."),
      }),
    example: { expression: "h*c/lambda", values: { lambda: "500 nm" }, unit: "eV", claim: "2.48" },
  }),
};
