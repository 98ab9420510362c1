/** A search's tree with no Lean and no store, grown as a worker's outcomes grow it. */
import { outcomeSchema } from "../../agents/prover/interface.ts";
import { goalFor, grow } from "../../runtime/prove/growth.ts";

export function planted(bounds) {
  const tree = { goals: [], steps: [], save() {} };
  goalFor(tree, "(n : Nat) : P n", "problem");
  const submit = (goal, move, outcome = {}) =>
    grow(tree, tree.goals[goal], { move, key: move }, outcomeSchema.parse(outcome), bounds);
  submit(0, "tactics");
  return { tree, submit };
}

export const sketch = (...statements) => ({
  candidates: [
    {
      proof: statements.join(),
      errors: [],
      holes: statements.map((statement) => ({ line: 1, column: 1, statement, args: [] })),
    },
  ],
});
