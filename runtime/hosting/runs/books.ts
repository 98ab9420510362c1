/** What is stored as an attempt begins, changes and ends. Each step is one commit: rows, budget, ledger and events. */
import { hashOfSeal } from "../../seals.ts";
import type { Base } from "../base.ts";
import type { Ledger } from "../ledger/index.ts";
import { recordsFolderOf } from "../places.ts";
import type { Caller } from "../shapes.ts";
import type { Events } from "./events.ts";
import type { Inbox } from "./inbox.ts";
import type { Messages } from "./messages.ts";
import type { RunResult, RunStatus } from "./shapes.ts";
import { type AttemptRow, msOf, type Store } from "./store.ts";

export interface Tables {
  store: Store;
  events: Events;
  messages: Messages;
  inbox: Inbox;
}

export interface Ending {
  status: Exclude<RunStatus, "running" | "idle">;
  by?: string;
  error?: string;
  ok?: boolean;
  result?: RunResult;
  /** The server goes on with it. */
  resumes?: boolean;
  /** It was cut off at work, which the work itself may have caused. */
  crashed?: boolean;
}

/** A run is resumed after this many crashes in a row, and no more. A turn, or `steadyMs` of work, ends a row. */
const [maxCrashes, steadyMs] = [3, 600_000];

export type Books = ReturnType<typeof openBooks>;

export function openBooks(base: Base, ledger: Ledger, { store, events, messages, inbox }: Tables) {
  const { root, tokens, log } = base;

  /** Only inside a commit. `at` is when the change came about. */
  function setStatus(attempt: AttemptRow, status: RunStatus, more: Partial<Ending> = {}, at = Date.now()) {
    const { run, number } = attempt;
    const { by, error, ok } = more;
    store.change(run, {
      ...{ status, ms: msOf(store.row(run), at), since: status === "running" ? at : null },
      ...{ error: error ?? null, ok: ok === undefined ? null : Number(ok) },
      resumes: Number(more.resumes ?? false),
    });
    if (!attempt.ended) store.changeAttempt(attempt, { status });
    events.add(run, [{ type: "status", status, run, attempt: number, by, error }]);
  }

  function sealOf(project: string, records: string): string | null {
    try {
      return hashOfSeal(recordsFolderOf(root, project, records));
    } catch {
      return null;
    }
  }

  function closeRecords(run: string, records: string): void {
    if (!store.closeRecords(run, records)) return;
    const { project } = store.row(run);
    ledger.append({ type: "sealed", project, run, records, seal: sealOf(project, records) });
  }

  return {
    setStatus,
    /** Only inside a commit. */
    begin(run: string, { id: token, person }: Caller, allowance: number): AttemptRow {
      const { project, kind } = store.row(run);
      const number = store.attempts(run).length + 1;
      const attempt: AttemptRow = {
        ...{ run, number, token, person, allowance, status: "running", began: new Date().toISOString() },
        ...{ ended: null, spent: 0, process: null },
      };
      store.addAttempt(attempt);
      tokens.charge(token, allowance);
      ledger.append({ type: "started", project, run, kind, attempt: number, by: person, token });
      // The records would name the wrong person for them.
      messages.drop(run, person);
      setStatus(attempt, "running", { by: person });
      return attempt;
    },
    openRecords: (attempt: AttemptRow, records: string): void =>
      events.commit(() => {
        const { run } = attempt;
        store.addRecords(attempt, records);
        ledger.append({ type: "records", project: store.row(run).project, run, records });
      }),
    closeRecords: (run: string, records: string): void => events.commit(() => closeRecords(run, records)),

    /** Only once its runner has gone. `at` is the last time at which it is known to have run. */
    end(attempt: AttemptRow, given: Ending, at: number): void {
      const { run, number, token, allowance, spent } = attempt;
      const row = store.row(run);
      const steady = row.since !== null && at - row.since > steadyMs;
      const crashes = (steady ? 0 : row.crashes) + Number(given.crashed ?? false);
      const givesUp = crashes > maxCrashes;
      const ending: Ending = givesUp
        ? {
            status: "failed",
            error: `it was cut off ${crashes} times in a row. The last time, ${given.error}`,
          }
        : // An attempt with no allowance only took a confirmation, and nobody asked for the work to go on.
          { ...given, resumes: given.resumes && allowance > 0 };
      const { status, by, result } = ending;
      events.commit(() => {
        inbox.withdrawAll(run);
        for (const { id, open } of store.records(run)) if (open) closeRecords(run, id);
        if (givesUp || status === "cancelled" || (status === "finished" && row.kind !== "chat"))
          messages.drop(run);
        if (result) {
          store.setPart(run, "result", result);
          events.add(run, [{ type: "result", result }]);
        }
        setStatus(attempt, status, ending, at);
        store.change(run, { crashes: ending.resumes ? crashes : 0 });
        store.changeAttempt(attempt, { ended: new Date(at).toISOString(), spent, process: null });
        tokens.charge(token, spent - allowance);
        ledger.append({ type: "ended", project: row.project, run, attempt: number, status, by });
      });
      log.info({ run, attempt: number, status, spent }, "an attempt ended");
    },
  };
}
