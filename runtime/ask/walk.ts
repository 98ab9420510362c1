/** Runs the graph, until it reaches its last node or is stopped. */
import type { Context } from "./context.ts";
import { first, last, nodeOf, type OutcomeOf, type StageName } from "./graph.ts";
import { adjudicate } from "./stages/adjudicate.ts";
import { check } from "./stages/check.ts";
import { extract } from "./stages/extract.ts";
import { plan } from "./stages/plan.ts";
import { review } from "./stages/review.ts";
import { repair, route, solve, solveTwice, synthesise } from "./stages/solve.ts";

const stages: { [Stage in StageName]: (context: Context) => Promise<OutcomeOf<Stage>> } = {
  ...{ route, solve, solve_twice: solveTwice, synthesise },
  ...{ extract, plan, check, review, adjudicate, repair },
};

/** Throws if it is stopped. */
export async function walk(context: Context): Promise<void> {
  const { work, emit, signal } = context;
  for (let stage: StageName | typeof last = first; stage !== last; ) {
    signal.throwIfAborted();
    work.path.push(stage);
    const round = work.path.filter((passed) => passed === "extract").length;
    work.round = round;
    emit({ type: "stage", stage, round });
    const outcome: string = await stages[stage](context);
    signal.throwIfAborted();
    emit({ type: "stage_ended", stage, round, outcome });
    stage = nodeOf(stage).next[outcome] as StageName | typeof last;
  }
}
