/** The only code that marks a goal as proved, and it does so only on a verdict that it has asked for. */
import type { Handle } from "../../sdk/types.ts";
import { longestSource, type Problem, type Verdict } from "../../services/lean/interface.ts";
import { closedProofs, fileFor, fullLemmaName, lemmasFor } from "./source.ts";
import type { StoredTree } from "./store.ts";
import { type Goal, isViable, lemmasIn, type Step } from "./tree.ts";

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

  const fault = (text: string) => [{ line: 1, column: 1, text: text.slice(0, 2000) }];
  let proved = 0;

  /** Gives what is wrong, or nothing once the goal is marked. */
  async function judge(goal: Goal, text: string, step: number): Promise<Step["errors"] | undefined> {
    const candidate = fileFor(problem, tree, goal, text);
    if (candidate.length > longestSource)
      return fault(
        `with its lemmas it has over ${longestSource} characters, which is more than can be checked`,
      );
    let verdict = await (goal.id === 0
      ? ask("check", { candidate })
      : ask("lemma", { candidate, name: fullLemmaName(problem, goal.id) }));
    if (verdict.verified && goal.id === 0) verdict = await ask("confirm", { candidate });
    if (!verdict.verified || verdict.errors.length > 0)
      return fault([verdict.reason ?? [], ...verdict.errors.map((error) => error.text)].flat().join("\n"));
    goal.proof = { text, step, order: ++proved };
    tree.save([goal]);
    if (goal.id === 0) tree.saveProof(candidate);
    onProved(goal, goal.id === 0 ? { text: candidate, verdict } : undefined);
    return undefined;
  }

  const isReady = (step: Step) =>
    !tree.goals[step.goal]?.proof &&
    step.holes.every(({ goal }) => tree.goals[goal]?.proof) &&
    isViable(tree, step);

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
    /**
     * A stored proof that no longer passes is dropped, and its goal is searched afresh. The problem's own comes first,
     * after the lemmas that it needs: if it passes, the search is over.
     */
    async recheck(onProgress: (checked: number, of: number) => void): Promise<void> {
      const [root] = tree.goals;
      const first = root?.proof ? [...lemmasFor(problem, tree, root.proof.text), root] : [];
      const claimed = [...new Set([...first, ...lemmasIn(tree)])].map((goal) => ({
        goal,
        proof: goal.proof,
      }));
      for (const goal of tree.goals) {
        if (goal.counterexample !== undefined) goal.tried = [];
        goal.proof = goal.counterexample = undefined;
      }
      tree.saveProof(null);
      for (const [checked, { goal, proof }] of claimed.entries()) {
        if (root?.proof) break;
        onProgress(checked, claimed.length);
        if (!proof || !(await judge(goal, proof.text, proof.step))) continue;
        goal.tried = [];
        tree.save([goal]);
      }
    },
  };
}
