/** Runs one move on one goal. */
import { conjecture } from "./conjecture.ts";
import { type Desk, type Found, openDesk, type Reach } from "./desk.ts";
import { generalise } from "./generalise.ts";
import type { Assignment, Move, Outcome } from "./interface.ts";
import { useLemmas } from "./lemmas.ts";
import { askModel } from "./model.ts";
import { counterexample } from "./refute.ts";
import { cases, induction } from "./structure.ts";
import { portfolio, quickTactics } from "./tactics.ts";
import { witness } from "./witness.ts";

/** Testing comes before the slow tactics, which take longest on what is false. */
async function tactics(desk: Desk): Promise<Found> {
  const quick = await desk.firstProof(quickTactics);
  if (quick) return quick;
  const values = await counterexample(desk);
  return values === undefined ? desk.firstProof(portfolio(desk)) : { counterexample: values };
}

const moves: Record<Move, (desk: Desk) => Promise<Found>> = {
  ...{ tactics, induction, cases, witness, generalise, conjecture, lemmas: useLemmas },
  ...{ model: askModel, sketch: askModel, repair: askModel },
};

export async function runAssignment(assignment: Assignment, reach: Reach): Promise<Outcome> {
  const desk = await openDesk(assignment, reach);
  const found = await moves[assignment.move](desk);
  return { candidates: [], conjectures: [], timedOut: desk.timedOut(), ...found };
}
