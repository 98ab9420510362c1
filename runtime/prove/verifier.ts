/** The only code that marks a goal as proved, and it does so only on a verdict that it has asked for. */
import type { Handle } from "../../sdk/types.ts";
import type { Problem, Verdict } from "../../services/lean/interface.ts";
import { closedProofs, fileFor, fullLemmaName } from "./source.ts";
import type { StoredTree } from "./store.ts";
import { type Goal, isViable, lemmasIn, needsOf, type Step } from "./tree.ts";

export interface Confirmed {
  text: string;
  verdict: Verdict;
}

interface Subject {
  lean: Handle;
  /** The name that the problem was posed under. */
  name: string;
  problem: Problem;
  tree: StoredTree;
  signal: AbortSignal;
  onProved(goal: Goal, confirmed?: Confirmed): void;
}

export function createVerifier({ lean, name, problem, tree, signal, onProved }: Subject) {
  const ask = (op: string, args: object) => lean.call<Verdict>(op, name, args, { signal });

  /** Gives what is wrong, or nothing once the goal is marked. */
  async function judge(goal: Goal, text: string, step: number): Promise<Step["errors"] | undefined> {
    const candidate = fileFor(problem, tree, goal, text);
    let verdict = await (goal.id === 0
      ? ask("check", { candidate })
      : ask("lemma", { candidate, name: fullLemmaName(problem, goal.id) }));
    if (verdict.verified && goal.id === 0) verdict = await ask("confirm", { candidate });
    if (!verdict.verified || verdict.errors.length > 0) {
      const said = [verdict.reason ?? [], ...verdict.errors.map((error) => error.text)].flat().join("\n");
      return [{ line: 1, column: 1, text: said.slice(0, 2000) }];
    }
    goal.proof = { text, step, order: Math.max(0, ...tree.goals.map(({ proof }) => proof?.order ?? 0)) + 1 };
    tree.save([goal]);
    if (goal.id === 0) tree.saveProof(candidate);
    onProved(goal, goal.id === 0 ? { text: candidate, verdict } : undefined);
    return undefined;
  }

  const isReady = (step: Step) =>
    !tree.goals[step.goal]?.proof && isViable(tree, step) && needsOf(tree, step).every(({ proof }) => proof);

  async function closeSteps(): Promise<void> {
    for (
      let step = tree.steps.find(isReady);
      step && !tree.goals[0]?.proof;
      step = tree.steps.find(isReady)
    ) {
      const goal = tree.goals[step.goal] as Goal;
      let errors: Step["errors"] | undefined;
      for (const text of closedProofs(problem, step)) {
        const faults = await judge(goal, text, step.id);
        errors = faults && (errors ?? faults);
        if (!errors) break;
      }
      step.errors = errors ?? [];
      tree.save([], [step]);
    }
  }

  let queue = Promise.resolve();
  return {
    /** Puts each step whose holes are all proved to the verifier, until none is left. */
    settle(): Promise<void> {
      queue = queue.then(closeSteps);
      return queue;
    },
    /** A stored proof that no longer passes is dropped, and its goal is searched afresh. */
    async recheck(): Promise<void> {
      const claimed = [...lemmasIn(tree), ...tree.goals.slice(0, 1)].map((goal) => ({
        goal,
        proof: goal.proof,
      }));
      for (const goal of tree.goals) {
        if (goal.counterexample !== undefined) goal.tried = [];
        goal.proof = goal.counterexample = undefined;
      }
      tree.saveProof(null);
      for (const { goal, proof } of claimed) {
        if (!proof || !(await judge(goal, proof.text, proof.step))) continue;
        goal.tried = [];
        tree.save([goal]);
      }
    },
  };
}
