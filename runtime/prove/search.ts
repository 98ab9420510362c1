/** One problem's search: rounds in which the policy picks moves, workers make them, and the verifier rules. */
import { type Assignment, isModelMove, lemmasAtHand, outcomeSchema } from "../../agents/prover/interface.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { Handle } from "../../sdk/types.ts";
import type { Problem } from "../../services/lean/interface.ts";
import type { Crew } from "./crew.ts";
import { frontier, type Opening, usualGoals } from "./frontier.ts";
import { goalFor, grow } from "./growth.ts";
import type { Policy } from "./policy.ts";
import { lemmaName, lemmasNamedIn } from "./source.ts";
import type { StoredTree } from "./store.ts";
import { countsOf, type Goal, isGeneral, isOpen, lemmasIn, oneLine, type Step } from "./tree.ts";
import type { SearchEvent } from "./types.ts";
import { type Confirmed, createVerifier } from "./verifier.ts";

export interface Search {
  lean: Handle;
  name: string;
  problem: Problem;
  tree: StoredTree;
  crew: Crew;
  policy: Policy;
  workers: number;
  /** Whole proofs of the problem that a model may be asked for. */
  attempts: number;
  maxGoals: number;
  tacticMs: number;
  signal: AbortSignal;
  emit(event: SearchEvent): void;
}

const patience = 6;
/** In a row. One such failure may be a move's own, but this many are the host's or the server's. */
const mostFaults = 3;
const checksForNotice = 100;

/** Only those that a move can use, so that an assignment does not grow with the tree. */
function lemmasToOffer({ problem, tree }: Search, failed?: Step): Goal[] {
  const all = lemmasIn(tree);
  const offered = new Set([
    ...all.slice(-lemmasAtHand.shown),
    ...all.filter(isGeneral).slice(-lemmasAtHand.general),
    ...lemmasNamedIn(problem, tree, failed?.proof ?? ""),
  ]);
  return lemmasIn({ goals: [...offered] });
}

/** Gives nothing once no move is left, or the signal aborts. */
export async function runSearch(search: Search): Promise<Confirmed | undefined> {
  const { problem, tree, crew, policy, workers, maxGoals, emit } = search;
  const over = new AbortController();
  const signal = AbortSignal.any([search.signal, over.signal]);
  const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const running = new Map<Opening, Promise<void>>();
  const faults = { worker: 0, model: 0 };
  let confirmed: Confirmed | undefined;
  let failure: unknown;
  let isCrowded = false;
  /** What the policy has picked, and no worker has begun. */
  let planned: Opening[] = [];

  const root = tree.goals[0] ?? goalFor(tree, problem.statement, "problem");
  tree.save([root]);
  const verifier = createVerifier({
    ...{ ...search, signal },
    onProved(goal, whole) {
      confirmed ??= whole;
      if (whole) over.abort();
      else emit({ type: "lemma", statement: oneLine(goal.statement) });
    },
  });

  const assignmentOf = ({ goal, statement, move, patient, failed }: Opening): Assignment => ({
    ...{ problem, statement, move, isRoot: goal === 0, timeMs: search.tacticMs * (patient ? patience : 1) },
    lemmas: lemmasToOffer(search, failed).map((lemma) => ({
      name: lemmaName(problem, lemma.id),
      statement: lemma.statement,
      general: isGeneral(lemma),
    })),
    failed: failed && { proof: failed.proof, errors: failed.errors },
  });

  async function make(opening: Opening): Promise<void> {
    const goal = tree.goals[opening.goal] as Goal;
    function announce(plan: string): void {
      goal.plans = [...new Set([...goal.plans, plan])].slice(-8);
      tree.save([goal]);
      emit({ type: "plan", goal: goal.id, plan });
    }
    let outcome = outcomeSchema.parse({});
    try {
      outcome = await crew.run(assignmentOf(opening), { plans: () => goal.plans, announce });
      faults.worker = 0;
    } catch (error) {
      if (signal.aborted) return;
      if (++faults.worker >= mostFaults) throw new Error(`its workers keep failing: ${messageOf(error)}`);
      emit({ type: "notice", text: `a worker failed at ${opening.move}: ${messageOf(error)}` });
    }
    if (signal.aborted) return;
    if (outcome.modelFault !== undefined) {
      // The move stays unmade, so that a resumed search still has it.
      if (++faults.model === mostFaults)
        emit({ type: "notice", text: `going on without the model: ${outcome.modelFault}` });
      return;
    }
    if (isModelMove(opening.move) && faults.model < mostFaults) faults.model = 0;
    if (!grow(tree, goal, opening, outcome, { restated: problem.goal.statement, maxGoals }) && !isCrowded) {
      isCrowded = true;
      emit({
        type: "notice",
        text: `steps are left out, as the tree may have only ${maxGoals} goals (--max-goals)`,
      });
    }
    await verifier.settle();
  }

  function start(opening: Opening): void {
    const work = make(opening).catch((error) => {
      if (!signal.aborted) failure = error;
      over.abort();
    });
    running.set(
      opening,
      work.finally(() => running.delete(opening)),
    );
  }

  /** Listing the moves takes time that grows with the tree, so in a large one the policy picks several ahead. */
  async function plan(): Promise<Opening[]> {
    const busy = [...running.keys()];
    const openings = frontier(tree, faults.model < mostFaults ? search.attempts : 0, maxGoals).filter(
      ({ goal, key }) => !busy.some((other) => other.goal === goal && other.key === key),
    );
    if (openings.length === 0) return [];
    const slots = workers - busy.length + Math.ceil(tree.goals.length / usualGoals) - 1;
    const picks = [...new Set(await policy({ options: openings, slots }))].slice(0, slots);
    return picks.map((place) => openings[place] as Opening);
  }

  function startPlanned(): void {
    if (!signal.aborted) for (const opening of planned.splice(0, workers - running.size)) start(opening);
  }

  async function round(): Promise<void> {
    planned = planned.filter(
      ({ goal, move }) =>
        isOpen(tree.goals[goal] as Goal) && (faults.model < mostFaults || !isModelMove(move)),
    );
    startPlanned();
    if (running.size === workers) return;
    planned = await plan();
    startPlanned();
  }

  try {
    await verifier.recheck((checked, of) => {
      if (checked > 0 && checked % checksForNotice === 0)
        emit({ type: "notice", text: `${checked} of ${of} stored proofs are checked` });
    });
    await verifier.settle();
    while (!signal.aborted && isOpen(root)) {
      // A move that ends while the policy thinks must still wake the next round.
      const earlier = [...running.values()];
      await round();
      const busy = [...running.keys()].map(({ goal, move }) => ({ goal, move }));
      emit({ type: "round", ...countsOf(tree), running: busy });
      if (earlier.length + running.size === 0) break;
      await Promise.race([aborted, ...earlier, ...running.values()]);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    over.abort();
  }
  if (failure) throw failure;
  return confirmed;
}
