/** The moves that could be made next. There are finitely many, so every search ends. */
import { isModelMove, type Move } from "../../agents/prover/interface.ts";
import {
  type Goal,
  isGeneral,
  isOpen,
  isViable,
  lemmasIn,
  needsOf,
  type Step,
  stepsOf,
  type Tree,
} from "./tree.ts";

/** What a policy is told of a move. */
export interface Option {
  goal: number;
  statement: string;
  move: Move;
  /** How often this move has been made on this goal. */
  tries: number;
  /** Steps between the problem and the goal. */
  depth: number;
  /** The goal is a guessed lemma, or a part of one. */
  conjectured: boolean;
  /** Over those steps: the goals that are proved, and those that are not. */
  goalsClosed: number;
  goalsLeft: number;
  /** Lean's errors in the proof that a repair starts from. */
  errors: number;
}

export interface Opening extends Option {
  /** Names it in the goal's `tried`. */
  key: string;
  /** It is made again with more time. */
  patient?: boolean;
  failed?: Step;
}

type Position = Pick<Option, "depth" | "conjectured" | "goalsClosed" | "goalsLeft"> & {
  /** The steps on the way that no model wrote, but for those that only introduce binders. */
  splits: number;
};

/** The goals that a tree may have, unless the user says otherwise. */
export const usualGoals = 400;
const mostSplits = 3;
const mostRepairs = 2;
const deepestForModel = 2;

/** The open goals that could still help, each by its shortest way from the problem. */
function liveGoals(tree: Tree): Map<Goal, Position> {
  const live = new Map<Goal, Position>();
  for (const goal of tree.goals.filter(isOpen)) {
    const depth = Number(goal.id > 0);
    if (goal.id === 0 || goal.origin === "conjecture")
      live.set(goal, { depth, splits: depth * 2, conjectured: goal.id > 0, goalsClosed: 0, goalsLeft: 1 });
  }
  for (const [goal, from] of live) {
    for (const step of stepsOf(tree, goal).filter((one) => isViable(tree, one))) {
      const needs = needsOf(tree, step);
      const left = needs.filter(isOpen);
      for (const need of left.filter((one) => !live.has(one)))
        live.set(need, {
          ...{ depth: from.depth + 1, conjectured: from.conjectured },
          splits: from.splits + Number(!isModelMove(step.move) && !/^by\s+intro /.test(step.proof)),
          goalsClosed: from.goalsClosed + needs.length - left.length,
          goalsLeft: from.goalsLeft - 1 + left.length,
        });
    }
  }
  return live;
}

/** How a move is noted if the tree had no room for what it gave, so that another bound opens it again. */
export const crowdedKey = (key: string, maxGoals: number): string => `${key} within ${maxGoals}`;

/** `attempts` is how many whole proofs of the problem a model may be asked for. */
export function frontier(tree: Tree, attempts: number, maxGoals = usualGoals): Opening[] {
  const hints = lemmasIn(tree).filter(isGeneral).length;
  return [...liveGoals(tree)].flatMap(([goal, { splits, ...position }]) => {
    const opening = (move: Move, key: string = move, more: Partial<Opening> = {}): Opening => ({
      ...position,
      goal: goal.id,
      statement: goal.statement,
      move,
      key,
      errors: 0,
      tries: goal.tried.filter((tried) => tried.split(" ")[0] === move).length,
      ...more,
    });
    if (!goal.tried.includes("tactics")) return [opening("tactics")];

    const asks =
      position.conjectured || position.depth > deepestForModel
        ? 0
        : Math.ceil(attempts / 2 ** position.depth);
    const repeated = (move: Move, count: number) =>
      Array.from({ length: count }, (_, index) => opening(move, `${move} ${index + 1}`, { tries: index }));
    const failures = stepsOf(tree, goal).filter(
      ({ move, errors, repairs }) =>
        asks > 0 && isModelMove(move) && errors.length > 0 && repairs < mostRepairs,
    );
    const splitting: Move[] =
      splits < mostSplits
        ? ["induction", "cases", ...(goal.origin === "generalise" ? [] : ["generalise" as const])]
        : [];
    return [
      ...splitting.map((move) => opening(move)),
      ...(/∃|∣/.test(goal.statement) ? [opening("witness")] : []),
      ...(goal.id === 0 ? [opening("conjecture")] : []),
      ...(hints > 0 ? [opening("lemmas", `lemmas ${hints}`)] : []),
      ...(position.depth < 2 ? goal.hurried : []).map((move) =>
        opening(move, `${move} patiently`, { patient: true }),
      ),
      ...repeated("model", asks),
      ...repeated("sketch", Math.floor(asks / 2)),
      ...failures.map((failed) =>
        opening("repair", `repair ${failed.id}`, {
          failed,
          errors: failed.errors.length,
          tries: failed.repairs,
        }),
      ),
    ].filter(({ key }) => !goal.tried.includes(key) && !goal.tried.includes(crowdedKey(key, maxGoals)));
  });
}
