import * as z from "zod";
import { mathTool } from "../tree.ts";

export const couplingTools = {
  clebsch_gordan: mathTool({
    description: "Exact Clebsch-Gordan coefficient <j1 m1; j2 m2 | J M>, Condon-Shortley.",
    engine: "node",
    input: (e) => z.strictObject({ j1: e, m1: e, j2: e, m2: e, J: e, M: e, claim: e.optional() }),
    example: { j1: "1/2", m1: "1/2", j2: "1/2", m2: "-1/2", J: "0", M: "0", claim: "1/sqrt(2)" },
  }),
  wigner_3j: mathTool({
    description: "Exact Wigner 3j symbol (j1 j2 j3; m1 m2 m3).",
    engine: "node",
    input: (e) => z.strictObject({ j1: e, j2: e, j3: e, m1: e, m2: e, m3: e, claim: e.optional() }),
    example: { j1: "2", j2: "1", j3: "1", m1: "0", m2: "0", m3: "0", claim: "sqrt(2/15)" },
  }),
  wigner_6j: mathTool({
    description: "Exact Wigner 6j symbol {j1 j2 j3; j4 j5 j6}.",
    engine: "node",
    input: (e) => z.strictObject({ j1: e, j2: e, j3: e, j4: e, j5: e, j6: e, claim: e.optional() }),
    example: { j1: "1", j2: "1", j3: "1", j4: "1", j5: "1", j6: "1", claim: "1/6" },
  }),
};
