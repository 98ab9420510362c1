/** Adds what a worker has handed in to the tree. */
import { isModelMove, type Outcome } from "../../agents/prover/interface.ts";
import { crowdedKey, type Opening, usualGoals } from "./frontier.ts";
import type { StoredTree } from "./store.ts";
import { type Goal, indexBy, oneLine, type Step, stepsOf, type Tree } from "./tree.ts";

/** Equal for statements that differ only in the names of their binders. */
function shapeOf(statement: string): string {
  const names = [...statement.matchAll(/(?:^|\) )\s*\(([^\s():]+) : /g)].map(([, name = ""]) => name);
  return oneLine(statement).replace(/\.?[\p{L}\p{N}_'!?]+/gu, (word) =>
    names.includes(word) ? `#${names.indexOf(word)}#` : word,
  );
}

const goalsByShape = indexBy(({ statement }: Goal) => shapeOf(statement));

export function goalFor(tree: Tree, statement: string, origin: Goal["origin"]): Goal {
  const [known] = goalsByShape(tree.goals, shapeOf(statement));
  if (known) return known;
  const goal = { id: tree.goals.length, statement, origin, tried: [], hurried: [], plans: [] };
  tree.goals.push(goal);
  return goal;
}

/** `restated` is the problem's statement as Lean prints it. False if the tree had no room for some of it. */
export function grow(
  tree: StoredTree,
  goal: Goal,
  opening: Opening,
  outcome: Outcome,
  { restated = "", maxGoals = usualGoals } = {},
): boolean {
  const { move, key, patient, failed } = opening;
  const before = { goals: tree.goals.length, steps: tree.steps.length };
  let isWhole = true;
  function hasRoom(count: number): boolean {
    const fits = count === 0 || tree.goals.length + count <= maxGoals;
    isWhole &&= fits;
    return fits;
  }
  const circular = [goal.statement, tree.goals[0]?.statement ?? "", restated].map(shapeOf);

  if (outcome.timedOut && !patient && !isModelMove(move) && !goal.hurried.includes(move))
    goal.hurried.push(move);
  if (!goal.proof) goal.counterexample ??= outcome.counterexample;
  for (const statement of outcome.conjectures) if (hasRoom(1)) goalFor(tree, statement, "conjecture");
  for (const { proof, holes, errors } of outcome.candidates) {
    // One that the verifier refused may pass now, with a lemma that was missing then.
    const isKnown = stepsOf(tree, goal).some(
      (step) => step.proof === proof && (errors.length > 0 || step.errors.length === 0),
    );
    if (
      isKnown ||
      holes.some(({ statement }) => circular.includes(shapeOf(statement))) ||
      !hasRoom(holes.length)
    )
      continue;
    const step: Step = {
      ...{
        id: tree.steps.length,
        goal: goal.id,
        move,
        proof,
        errors,
        repairs: failed ? failed.repairs + 1 : 0,
      },
      holes: holes.map(({ statement, ...hole }) => ({ ...hole, goal: goalFor(tree, statement, move).id })),
    };
    const needs = ({ holes }: Step) => String(holes.map((hole) => hole.goal).sort());
    // Another way to the same goals adds nothing.
    if (
      holes.length === 0 ||
      !stepsOf(tree, goal).some((other) => other.errors.length === 0 && needs(other) === needs(step))
    )
      tree.steps.push(step);
  }
  goal.tried.push(isWhole ? key : crowdedKey(key, maxGoals));
  tree.save([goal, ...tree.goals.slice(before.goals)], tree.steps.slice(before.steps));
  return isWhole;
}
