/** The service through which workers take assignments, share plans and submit. No op of it marks a goal. */
import { type Assignment, type Outcome, outcomeSchema, planSchema } from "../../agents/prover/interface.ts";
import { NucleusError } from "../../sdk/errors.ts";
import type { CallContext, Handle, ProgramContext } from "../../sdk/types.ts";

/** One worker's place. What it may touch follows from who it is, and never from an argument. */
export interface Seat {
  /** Gives nothing once the search is over. */
  take(): Promise<Assignment | undefined>;
  plans(): string[];
  announce(plan: string): void;
  submit(outcome: Outcome): void;
}

export interface Board {
  handle: Handle;
  /** By the worker's path. */
  seats: Map<string, Seat>;
}

export async function serveBoard(context: ProgramContext): Promise<Board> {
  const seats = new Map<string, Seat>();
  function seatOf({ caller }: CallContext): Seat {
    const seat = seats.get(caller);
    if (!seat) throw new NucleusError("not_found", `${caller} has no place in a search`);
    return seat;
  }
  const handle = await context.serve("board", {
    targets: "name",
    ops: {
      take: { run: async (_, call) => ({ assignment: await seatOf(call).take() }) },
      plans: { readOnly: true, run: (_, call) => ({ plans: seatOf(call).plans() }) },
      announce: { input: planSchema, run: ({ plan }, call) => seatOf(call).announce(plan) },
      submit: { input: outcomeSchema, run: (outcome, call) => seatOf(call).submit(outcome) },
    },
  });
  return { handle, seats };
}
