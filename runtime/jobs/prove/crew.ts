/** A crew that reaches other hosts. The search cannot tell it from its own. */
import {
  type Assignment,
  isModelMove,
  type Outcome,
  outcomeSchema,
} from "../../../agents/prover/interface.ts";
import type { Crew, Sharing } from "../../prove/crew.ts";
import type { JobFolder } from "../folder.ts";
import type { Helper } from "../transport.ts";

/** A search that is over by then is not worth another host's start. */
const hireAfterMs = 500;
const mostFailedHires = 3;
/** It keeps a helper's history far below Temporal's limits. */
const movesOfOneHelper = 500;

interface Waiting extends PromiseWithResolvers<Outcome> {
  assignment: Assignment;
  sharing: Sharing;
  /** A helper has left with it once. */
  staysHere?: boolean;
}

interface Hiring {
  folder: JobFolder;
  most: number;
  hire(): Helper;
}

/**
 * It makes one move at a time itself, so a search ends even if no other worker is ever free. The model's moves stay
 * here too: one kernel then keeps the whole budget, and a helper needs nothing but Lean.
 */
export function spreadCrew(own: Crew, { folder, most, hire }: Hiring): Crew {
  const waiting: Waiting[] = [];
  const hired = new Map<Helper, { moves: number; isFree: boolean }>();
  let [isBusy, isOver, failedHires] = [false, false, 0];
  let timer: NodeJS.Timeout | undefined;

  async function makeHere(move: Waiting): Promise<void> {
    isBusy = true;
    await own.run(move.assignment, move.sharing).then(move.resolve, move.reject);
    isBusy = false;
    handOut();
  }

  async function makeThere(helper: Helper, place: { moves: number; isFree: boolean }, move: Waiting) {
    place.isFree = false;
    try {
      const answer = await helper.ask(folder.put({ ...move.assignment, problem: undefined }));
      if (answer === undefined) throw new Error("it has left");
      move.resolve(folder.get(answer, outcomeSchema));
      place.isFree = ++place.moves < movesOfOneHelper;
    } catch {
      waiting.unshift({ ...move, staysHere: true });
    }
    if (!place.isFree) helper.dismiss();
    handOut();
  }

  function hireMore(): void {
    timer = undefined;
    const wanted = failedHires < mostFailedHires ? Math.min(waiting.length, most - hired.size) : 0;
    for (let count = 0; count < wanted; count++) {
      const [helper, place] = [hire(), { moves: 0, isFree: false }];
      hired.set(helper, place);
      void helper.arrival.then((arrival) => {
        place.isFree = arrival === "ready";
        if (arrival === "failed") failedHires++;
        handOut();
      });
      void helper.ended.then(() => {
        hired.delete(helper);
        handOut();
      });
    }
  }

  function handOut(): void {
    if (isOver) return;
    const first = isBusy ? undefined : waiting.shift();
    if (first) void makeHere(first);
    for (const [helper, place] of hired) {
      const at = place.isFree ? waiting.findIndex(({ staysHere }) => !staysHere) : -1;
      if (at >= 0) void makeThere(helper, place, waiting.splice(at, 1)[0] as Waiting);
    }
    if (waiting.length > 0) timer ??= setTimeout(hireMore, hireAfterMs);
  }

  return {
    run(assignment, sharing) {
      if (isModelMove(assignment.move)) return own.run(assignment, sharing);
      const move = { ...Promise.withResolvers<Outcome>(), assignment, sharing };
      waiting.push(move);
      handOut();
      return move.promise;
    },
    async [Symbol.asyncDispose]() {
      isOver = true;
      clearTimeout(timer);
      const helpers = [...hired.keys()];
      for (const helper of helpers) helper.dismiss();
      await Promise.all(helpers.map(({ ended }) => ended));
    },
  };
}
