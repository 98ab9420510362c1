/** A search's tree, for a person or a program to read. */

import type { Problem } from "../../services/lean/interface.ts";
import { lemmasNamedIn } from "./source.ts";
import { type Goal, needsOf, oneLine, type Step, stepsOf, type Tree } from "./tree.ts";
import type { Outline, OutlineStep } from "./types.ts";

export function outlineOf(problem: Pick<Problem, "theorem">, tree: Tree): Outline[] {
  const seen = new Set<Goal>();

  function ofStep(step: Step, proof?: string): OutlineStep {
    return {
      move: step.move,
      tactic: step.proof.replace(/^by\s+/, "").split("\n")[0] ?? "",
      error: step.errors[0]?.text.split("\n")[0],
      goals: (proof === undefined ? needsOf(tree, step) : lemmasNamedIn(problem, tree, proof)).map(ofGoal),
    };
  }

  function ofGoal(goal: Goal): Outline {
    const { id, proof, counterexample } = goal;
    const steps = seen.has(goal)
      ? []
      : stepsOf(tree, goal).filter((step) => !proof || step.id === proof.step);
    seen.add(goal);
    return {
      ...{
        id,
        statement: oneLine(goal.statement),
        counterexample,
        conjectured: goal.origin === "conjecture",
      },
      status: proof ? "proved" : counterexample === undefined ? "open" : "false",
      steps: steps.map((step) => ofStep(step, proof?.text)),
    };
  }

  const isSolved = Boolean(tree.goals[0]?.proof);
  return tree.goals.flatMap((goal) =>
    goal.id === 0 || (!isSolved && goal.origin === "conjecture" && !seen.has(goal)) ? ofGoal(goal) : [],
  );
}

/** The statements of the goals that are proved. */
export const lemmasOf = (outlines: Outline[]): string[] => [
  ...new Set(
    outlines.flatMap(({ id, status, statement, steps }) =>
      status === "proved" && id > 0 ? statement : lemmasOf(steps.flatMap(({ goals }) => goals)),
    ),
  ),
];
