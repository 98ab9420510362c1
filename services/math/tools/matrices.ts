/** Exact complex matrices, and the states of finite systems. */
import * as z from "zod";
import { mathTool } from "../tree.ts";
import { claim, names } from "./fields.ts";

export const matrixTools = {
  matrix: mathTool({
    description:
      'Exact matrices like "[[1, i], [-i, 2]]", with sigma_x, sigma_y, sigma_z, eye(n), dag, kron, comm, anticomm, trace, det, inv, exp, eigenvalues. is_hermitian, is_unitary, is_positive and is_density give true or false.',
    engine: "python",
    input: (expression) => z.strictObject({ expression, claim: claim(expression), ...names(expression) }),
    example: { expression: "eigenvalues(A)", define: { A: "[[2, i], [-i, 2]]" }, claim: "[1, 3]" },
  }),
  state: mathTool({
    description:
      'A quantity of a state: a vector like "(ket(0,0) + ket(1,1))/sqrt(2)" or "[1, 0]", or a density matrix like "dm(ket(0))/3 + 2*dm(ket(1))/3". keep lists the subsystems (from 1; qubits unless dims) left by a partial trace. Entropy uses ln.',
    engine: "python",
    input: (expression) =>
      z.strictObject({
        state: expression,
        find: z.enum([
          "valid",
          "norm",
          "density",
          "purity",
          "entropy",
          "probabilities",
          "expectation",
          "variance",
        ]),
        observable: expression.optional(),
        keep: z.array(z.int().min(1)).min(1).optional(),
        dims: z.array(z.int().min(1).max(64)).min(1).max(6).optional(),
        claim: claim(expression),
        ...names(expression),
      }),
    example: { state: "(ket(0,0) + ket(1,1))/sqrt(2)", keep: [1], find: "entropy", claim: "ln(2)" },
  }),
};
