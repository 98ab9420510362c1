/** Runs of every kind: starting them, keeping what they report, and going on after a restart. */
import type { Base } from "../base.ts";
import type { Ledger } from "../ledger/index.ts";
import type { Projects } from "../projects/index.ts";
import { Refusal } from "../refusal.ts";
import type { Caller } from "../shapes.ts";
import type { Kind, Run } from "./shapes.ts";

export type Runs = Awaited<ReturnType<typeof openRuns>>;

export async function openRuns(_base: Base, _projects: Projects, _ledger: Ledger) {
  return {
    /** One that the caller does not reach is refused in the same words as one that does not exist. */
    get(_caller: Caller, id: string): Run {
      throw new Refusal("not_found", `you have no run "${id}".`);
    },
    /** Runs that are not live, oldest first, with the runner's latest bookmark. */
    ended: (_filter: { project?: string; updatedBefore?: string }): (Run & { bookmark?: unknown })[] => [],
    /** Removes its rows, in the caller's transaction. It refuses a live one. */
    forget(_id: string): void {},
    /** For the metrics. */
    counts: (): { live: Partial<Record<Kind, number>>; waitingApprovals: number } => ({
      live: {},
      waitingApprovals: 0,
    }),
    /** Interrupts every live run, and waits for its seal. */
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}
