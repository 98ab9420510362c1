/** The event that led to a record. Only what a process or a person chose is taken from it, never a decision. */
import { basename } from "node:path";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import type { Event } from "../../kernel/core/index.ts";
import type { Call, CallRequest, Process, State } from "../../kernel/core/state.ts";
import { failure, type Outcome } from "../../sdk/errors.ts";
import type { RecordOf } from "../formats.ts";

/** The replay's objects, by the names that records use. */
export interface Known {
  state: State;
  processes: Map<string, Process>;
  callOf(id: string): Call | undefined;
}

/** A record that no event could have led to. */
export class Divergence extends Error {}

function found<Thing>(thing: Thing | undefined, what: string, state: string): Thing {
  if (thing === undefined) throw new Divergence(`${what} is not ${state} at this point`);
  return thing;
}

/** A digest stands only for payload, so any payload leads to the same decision. */
function argumentsOf({ abridged, args, otherTargets }: RecordOf<"call">): unknown {
  if (abridged?.includes("args.stdin")) return { ...Object(args), stdin: "" };
  return (abridged?.includes("args") && otherTargets) || args;
}

function requestOf(record: RecordOf<"call">): CallRequest {
  const { handle, op, lend, timeoutMs, input } = record;
  // The load on a channel is not recorded, so a refusal for it is taken as given.
  const congestion = record.decision === "deny" && record.code === "limit" ? record.reason : undefined;
  const target = record.rawTarget ?? record.target;
  return { handle, op, target, args: argumentsOf(record), lend, timeoutMs, input, congestion };
}

const success = { ok: true } as const;
const outcomeOf = (record: RecordOf<"result" | "exit">): Outcome =>
  record.ok ? success : failure(record.code, record.reason);

function finishOf(call: Call, record: RecordOf<"result">): Event {
  if (record.ok && (call.phase !== "dispatched" || record.delivered === false))
    throw new Divergence(`${call.id} succeeded without having been let through`);
  // Only an answer releases what is left of a reservation.
  const answered = call.spent?.entries().every(([counter, amount]) => record.spent[counter] === amount);
  return { type: "finish", call, outcome: outcomeOf(record), answered };
}

function revocationOf({ state, processes }: Known, record: RecordOf<"revoke">, now: number): Event {
  const capability = found(state.capabilities.get(record.capability), record.capability, "live");
  // A process's revocation is first written to its own transcript, and a front's only to the holder's.
  const process = record.process === record.by ? processes.get(record.by) : undefined;
  const outlived = capability.parent?.holder === process ? capability.outlived?.at(-1) : undefined;
  if (process && (outlived || process !== capability.holder)) {
    const [path = "", name = ""] = outlived?.split(".") ?? [record.holder, record.name];
    return { type: "revoke", process, child: basename(path), name };
  }
  if (record.by === "kernel" && now >= capability.terms.expiresAt) return { type: "expire", capability };
  return { type: "withdraw", capability: capability.id, by: record.by };
}

export function eventOf(known: Known, record: AuditRecord, now: number): Event {
  const process = () => found(known.processes.get(record.process), record.process, "running");
  const call = (id: string) => found(known.callOf(id), id, "in flight");
  switch (record.type) {
    case "call":
      return { type: "call", process: process(), request: requestOf(record) };
    case "result":
      return finishOf(call(record.id), record);
    case "approval": {
      const { approved, by, reason } = record;
      return { type: "decide", call: call(record.id), verdict: { approved, by, reason } };
    }
    case "reserve":
    case "spend":
      return { type: record.type, call: call(record.id), amounts: record.amounts };
    case "grant": {
      const child = record.holder.slice(record.process.length + 1);
      return { type: "grant", process: process(), child, grants: record.request };
    }
    case "revoke":
      return revocationOf(known, record, now);
    case "exit":
      return { type: "end", process: process(), outcome: outcomeOf(record), by: record.by };
    default:
      if (record.type === "start" && record.seq === 1) return { type: "boot" };
      throw new Divergence(`no call led to this ${record.type}`);
  }
}
