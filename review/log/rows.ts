/** A record, with what a reader needs beside it to take it alone. */
import type { AuditRecord } from "../../kernel/audit/records.ts";
import type { RecordOf } from "../formats.ts";
import type { Exposure } from "./exposure.ts";

export interface Row {
  run: string;
  record: AuditRecord;
  /** The call that it is, or belongs to. */
  call?: RecordOf<"call">;
  /** For a service's or a proxy's call that uses a loan: the process that first lent it. */
  for?: string;
  /** Set by a filter on a target that a command or a service had mounted. */
  could?: Exposure;
}

export function createRowMaker(run: string) {
  const open = new Map<string, Pick<Row, "call" | "for">>();
  /** For each live proxy, the call of its command. */
  const commands = new Map<string, string | undefined>();

  /** A loan's id begins with that of the call that it was lent for. */
  function lenderOf({ process, capability, lent }: RecordOf<"call">): string | undefined {
    const ids = [commands.get(process), capability, ...lent.map(({ parent }) => parent)];
    const lending = ids.map((id) => open.get(id?.split(".")[0] ?? "")).find(Boolean);
    return lending?.for ?? lending?.call?.process;
  }

  return function rowOf(record: AuditRecord): Row {
    if (record.type === "start" && record.isolation === "command") commands.set(record.process, record.call);
    else if (record.type === "exit") commands.delete(record.process);
    if (record.type !== "call") {
      const about = "id" in record ? open.get(record.id) : undefined;
      if (record.type === "result") open.delete(record.id);
      return { run, record, ...about };
    }
    const about = { call: record, for: lenderOf(record) };
    if (record.decision !== "deny") open.set(record.id, about);
    return { run, record, ...about };
  };
}

/** A person's answer and a service's own refusal are decisions too, as is following a link. */
export function decisionOf(record: AuditRecord): "allow" | "deny" | "ask" | undefined {
  if (record.type === "approval") return record.approved ? "allow" : "deny";
  if (record.type !== "result") return "decision" in record ? record.decision : undefined;
  if (!record.ok && ["denied", "exhausted"].includes(record.code)) return "deny";
  return record.reached && "allow";
}

const amountsText = (amounts: Record<string, number>) =>
  Object.entries(amounts)
    .map(([counter, amount]) => `${amount} ${counter}`)
    .join(", ");
const namesOf = (grants: { name: string }[]) =>
  grants.map(({ name }) => `"${name}"`).join(", ") || "no handles";

/** The arguments of a command, after its executable. */
export function commandLineOf({ service, op, args }: RecordOf<"call">): string | undefined {
  const words: unknown = service === "kernel" && op === "exec" ? Object(args).args : undefined;
  if (!Array.isArray(words)) return undefined;
  return words
    .map((word) => (typeof word === "string" && /^[\w./=:@-]+$/.test(word) ? word : JSON.stringify(word)))
    .join(" ");
}

/** The call of a command that ran is `ok`, however that ended. A preview of its result begins with the status. */
function statusOf({ value }: { value?: unknown }, call?: RecordOf<"call">): number {
  if (call?.service !== "kernel" || call.op !== "exec") return 0;
  const { status, preview } = Object(value);
  return Number(status ?? /^\{"status":(\d+)/.exec(preview)?.[1] ?? 0);
}

export function detailOf({ record, call }: Pick<Row, "record" | "call">): string {
  if ("code" in record)
    return [record.type === "call" && commandLineOf(record), record.reason].filter(Boolean).join(": ");
  switch (record.type) {
    case "start":
      return `${record.program} (${record.isolation}), holding ${namesOf(record.grants)}`;
    case "call": {
      const others = Object.entries(record.otherTargets ?? {}).map((pair) => pair.join(" "));
      return commandLineOf(record) ?? others.join(", ");
    }
    case "result":
      if (statusOf(record, call) !== 0) return `it ran, and ended with status ${statusOf(record, call)}`;
      return record.reached ? `ok, and reached ${record.reached.join(", ")}` : "ok";
    case "approval":
      return `${record.approved ? "approved" : "rejected"} by ${record.by}`;
    case "reserve":
    case "spend":
      return amountsText(record.amounts);
    case "grant":
      return `${namesOf(record.grants)} from ${record.by} to ${record.holder}`;
    case "revoke":
      return record.reason;
    case "detach":
      return `from ${record.by} to ${record.to}`;
    case "mask":
      return `${record.path}: ${record.movedTo ? `moved to ${record.movedTo}` : record.reason}`;
    case "exit":
      return "ok";
  }
}

export const columns = [
  ...["run", "seq", "at", "process", "type", "id", "service", "op"],
  ...["target", "decision", "code", "could", "for", "detail"],
] as const;

/** The columns of a table, a CSV file and the index. */
export function cellsOf({ run, record, call, could, for: lender }: Row) {
  const { seq, at, process, type } = record;
  return {
    ...{ run, seq, at, process, type },
    id: "id" in record ? record.id : null,
    service: call?.service ?? null,
    op: call?.op ?? null,
    target: call?.target ?? null,
    decision: decisionOf(record) ?? null,
    code: "code" in record ? record.code : null,
    could: could ?? null,
    for: lender ?? null,
    detail: detailOf({ record, call }),
  };
}

/** The record, and where it has none of its own, its call's service, op and target. */
export function jsonOf({ run, record, call, could, for: lender }: Row): object {
  return {
    run,
    ...record,
    ...(call && { service: call.service, op: call.op, target: call.target }),
    could,
    for: lender,
  };
}
