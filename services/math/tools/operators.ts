import * as z from "zod";
import { mathTool, type Tree } from "../tree.ts";

const name = z.string().min(1).max(40);
const names = z.array(name).max(64).optional();

const question = (expression: z.ZodType<Tree>) => ({
  expression,
  claim: expression.optional(),
  bosons: names,
  fermions: names,
  pairs: z.array(z.array(name).length(2)).max(64).optional(),
  angular: names,
  spins: z.record(name, expression).optional(),
  pauli: names,
  positive: names,
  real: names,
  complex: names,
  define: z.record(name, expression).optional(),
});

export const operatorTools = {
  operator: mathTool({
    description:
      "Exact operator algebra, in normal order: dag(A), comm(A,B), acomm(A,B), exp(A), wick(A) for :A:. " +
      'Declare each name: bosons ["a"], fermions ["c"], pairs [["x","p"]], angular ["L"] (gives L_x, L_plus, ' +
      'L^2), spins {"S":"1/2"}, pauli ["sigma"]; numbers as positive, real or complex; define {"N":"dag(a)*a"}.',
    engine: "node",
    input: (expression) => z.strictObject(question(expression)),
    example: { expression: "comm(x, p^3)", claim: "3*i*hbar*p^2", pairs: [["x", "p"]] },
  }),
  fock: mathTool({
    description:
      'Exact <bra|expression|ket>, with names declared as for operator. ket is {"a":2}, {"a":"n"} or ' +
      '{"L":["j","m"]}. bra defaults to ket.',
    engine: "node",
    input: (expression) => {
      // A pair of plain names would be read as [head, argument], so a list is tried first.
      const state = z.record(name, z.union([z.array(expression).length(2), expression]));
      return z.strictObject({ ...question(expression), ket: state, bra: state.optional() });
    },
    example: { expression: "(a + dag(a))^2", claim: "2*n + 1", bosons: ["a"], ket: { a: "n" } },
  }),
};
