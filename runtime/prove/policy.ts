/** Which moves to make next. A policy orders the work, and has no say in what is proved. */
import * as z from "zod";
import { isModelMove, type Move } from "../../agents/prover/interface.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { ProgramContext } from "../../sdk/types.ts";
import { SetupError } from "../errors.ts";
import type { Option } from "./frontier.ts";

interface Round {
  options: Option[];
  /** The workers that are free, and in a large tree the moves that are to follow theirs. */
  slots: number;
}

/** Gives places in `options`, the best first. */
export type Policy = (round: Round) => number[] | Promise<number[]>;

const costOfMove: Record<Move, number> = {
  ...{ tactics: 0, witness: 0.5, induction: 1, lemmas: 0.7, cases: 1.5, generalise: 0.9, conjecture: 1.6 },
  ...{ repair: 2, model: 3, sketch: 4 },
};

/** Cheap moves on shallow goals come first, and so do branches that have few goals left. */
function cost({ move, tries, depth, conjectured, goalsClosed, goalsLeft, errors }: Option): number {
  const again = move === "lemmas" ? 0.1 * Math.min(tries, 5) : tries * (isModelMove(move) ? 1 : 4);
  const branch = depth - (conjectured ? 0.8 : 0) + 0.3 * goalsLeft - 0.1 * Math.min(goalsClosed, 3);
  return costOfMove[move] + again + branch + 0.25 * errors;
}

const lowest =
  (score: (option: Option) => number) =>
  ({ options, slots }: Round): number[] =>
    options
      .map((option, place) => ({ place, score: score(option) }))
      .sort((a, b) => a.score - b.score)
      .slice(0, slots)
      .map(({ place }) => place);

const bestFirst = lowest(cost);

export const builtinPolicies: ReadonlyMap<string, Policy> = new Map([
  ["best-first", bestFirst],
  ["breadth-first", lowest((option) => option.depth * 1000 + cost(option))],
  ["model-first", lowest((option) => cost(option) - (isModelMove(option.move) ? 1000 : 0))],
]);

/** A program's args must fit in one frame. */
const mostOptionBytes = 2 << 20;

/** As many as fit, in their own order. Those that the default policy likes least are left out. */
function shortlistOf(options: Option[]): { place: number; option: Option }[] {
  const listed = [];
  let bytes = 0;
  for (const place of bestFirst({ options, slots: options.length })) {
    const { goal, statement, move, tries, depth, conjectured, goalsClosed, goalsLeft, errors } = options[
      place
    ] as Option;
    const option = { goal, statement, move, tries, depth, conjectured, goalsClosed, goalsLeft, errors };
    bytes += Buffer.byteLength(JSON.stringify(option)) + 1;
    if (bytes > mostOptionBytes && listed.length > 0) break;
    listed.push({ place, option });
  }
  return listed.sort((a, b) => a.place - b.place);
}

/** The user's module is a program with no handles. It is started for each round, so it keeps no state. */
export const confinedPolicy =
  (context: ProgramContext, program: string): Policy =>
  async ({ options, slots }) => {
    const listed = shortlistOf(options);
    const args = { options: listed.map(({ option }) => option), slots };
    let given: unknown;
    try {
      given = await (await context.spawn(program, { args })).wait();
    } catch (error) {
      throw new SetupError(`the policy failed: ${messageOf(error)}`);
    }
    const { data } = z.array(z.int().min(0).lt(listed.length)).safeParse(given);
    if (!data) throw new SetupError("the policy must return a list of places in options, such as [0].");
    return data.flatMap((at) => listed[at]?.place ?? []);
  };
