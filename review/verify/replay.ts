/** Runs a run's events through the kernel's core again, and compares the records that it gives with those written. */
import { type AuditRecord, type Entry, type RecordBody, recordsOf } from "../../kernel/audit/records.ts";
import type { Seal } from "../../kernel/audit/seal.ts";
import { advance, type Event, initialState } from "../../kernel/core/index.ts";
import type { Call, Fact, Process } from "../../kernel/core/state.ts";
import { Divergence, eventOf } from "./events.ts";

/** One event of the replay. `record` is the first record that it led to. */
export interface Step {
  record: AuditRecord;
  event: Event;
  facts: Fact[];
  now: number;
}

/** What the core does not decide: payloads, what the transport saw, and wording, which a later release may change. */
const undecided = new Set([
  "args",
  "value",
  "request",
  "lend",
  "abridged",
  "delivered",
  "streams",
  "reached",
  "reason",
]);
/** A call that ended with one of these may still be with its service, which may yet report a cost. */
const abandoned = new Set(["cancelled", "timeout", "limit"]);
const abandonedKept = 4096;

/** Equality as JSON, in which a key with no value is absent. */
function same(expected: unknown, actual: unknown): boolean {
  if (expected === actual) return true;
  if (typeof expected !== "object" || typeof actual !== "object" || !expected || !actual) return false;
  const [left, right] = [expected as Record<string, unknown>, actual as Record<string, unknown>];
  for (const key in left) if (!same(left[key], right[key])) return false;
  for (const key in right) if (left[key] === undefined) return false;
  return true;
}

function compareField(key: string, ours: Record<string, unknown>, theirs: Record<string, unknown>): void {
  if (ours[key] === theirs[key] || undecided.has(key) || same(ours[key], theirs[key])) return;
  const [derived, written] = [ours, theirs].map((body) => JSON.stringify(body[key]) ?? "nothing");
  const why = key === "decision" && "reason" in ours ? ` (${ours.reason})` : "";
  throw new Divergence(`its ${key} is ${written}, and the kernel's core gives ${derived}${why}`);
}

/** A later release may add fields. But readers take `decision` and `code` from any record, so neither may be added. */
function compare(expected: RecordBody, record: AuditRecord): void {
  compareField("decision", expected, record);
  for (const key in expected) compareField(key, expected, record);
  compareField("code", expected, record);
}

const subjectOf = (body: RecordBody) =>
  "id" in body ? body.id : body.type === "revoke" ? body.capability : "";
const isEnding = ({ type }: AuditRecord) => type === "result" || type === "exit" || type === "revoke";
const describe = ([process, body]: Entry) =>
  `the ${body.type} record ${subjectOf(body)} of ${process}`.replace("  ", " ");

export function createReplay({ run, policy }: Pick<Seal, "run" | "policy">, onStep?: (step: Step) => void) {
  const state = initialState(policy);
  const processes = new Map<string, Process>();
  const open = new Map<string, Call>();
  const [budgeted, recent] = [new Map<string, Call>(), new Map<string, Call>()];
  const known = {
    state,
    processes,
    callOf: (id: string) => open.get(id) ?? budgeted.get(id) ?? recent.get(id),
  };
  /** Records that the core has given, and that have not been met yet. */
  const due: Entry[] = [];
  let at = "";
  let now = 0;

  function keepAbandoned(call: Call): void {
    const matters = call.capability?.terms.accounts.some(({ counter }) => counter !== "calls");
    (matters ? budgeted : recent).set(call.id, call);
    if (recent.size > abandonedKept) recent.delete(recent.keys().next().value ?? "");
  }

  function track(fact: Fact): void {
    if (fact.type === "call" && fact.decision !== "deny") open.set(fact.call.id, fact.call);
    else if (fact.type === "result") {
      open.delete(fact.call.id);
      if (!fact.outcome.ok && fact.call.answerer && abandoned.has(fact.outcome.code))
        keepAbandoned(fact.call);
    } else if (fact.type === "start") processes.set(fact.process.path, fact.process);
    else if (fact.type === "exit") processes.delete(fact.process.path);
  }

  function meet(record: AuditRecord): boolean {
    const subject = subjectOf(record);
    const index = due.findIndex(
      ([process, body]) =>
        process === record.process && body.type === record.type && subjectOf(body) === subject,
    );
    const entry = due[index];
    if (!entry) return false;
    compare(entry[1], record);
    if (index === 0) due.shift();
    else due.splice(index, 1);
    return true;
  }

  const wasMade = (id: string) => Number(/^call-(\d+)$/.exec(id)?.[1]) < state.nextCall;

  return {
    state,
    open,
    wasMade,

    /** Throws a `Divergence` if the kernel would not have written this record next. */
    feed(record: AuditRecord): void {
      if (record.at < at) throw new Divergence("its time is before that of the record ahead of it");
      if (record.at !== at) [at, now] = [record.at, Date.parse(record.at)];
      if (due.length > 0 && meet(record)) return;
      // A process's end is replayed a piece at a time, so endings may come in another order.
      if (due[0] && !isEnding(record)) throw new Divergence(`${describe(due[0])} should come first`);
      if (record.type === "mask" || (record.type === "spend" && !known.callOf(record.id))) {
        if (!wasMade(record.id)) throw new Divergence(`there has been no ${record.id}`);
        return;
      }

      const event = eventOf(known, record, now);
      const { facts, outcome } = advance(state, event, now);
      for (const fact of facts) {
        track(fact);
        for (const entry of recordsOf(run, fact)) due.push(entry);
      }
      if (!meet(record)) {
        const instead = due[0]
          ? describe(due[0])
          : outcome.ok
            ? "no record"
            : `a refusal: ${outcome.message}`;
        throw new Divergence(`in its place the kernel's core gives ${instead}`);
      }
      onStep?.({ record, event, facts, now });
    },

    /** For a run that claims to have ended. */
    requireEnded(): void {
      if (due[0]) throw new Divergence(`${describe(due[0])} should follow`);
      const [running] = processes.keys();
      if (running) throw new Divergence(`the run is sealed, but ${running} has not ended`);
    },
  };
}

export type Replay = ReturnType<typeof createReplay>;
