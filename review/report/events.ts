/** From the masked timeline: the report's events and processes, packed so that 100,000 calls load quickly. */
import { clipped } from "../../runtime/text.ts";
import type { RecordOf } from "../formats.ts";
import { cellsOf, decisionOf, detailOf, type Row } from "../log/rows.ts";
import { type ProcessNode, type ReportEvent, textFields } from "./data.ts";

const payloadLength = 200;

function payloadText(payload: unknown, whole = false): string {
  const json = JSON.stringify(payload) ?? "";
  if (json === "{}" || json === "null") return "";
  return whole ? json : clipped(json, payloadLength);
}

export function createEvents() {
  const strings = new Map<string, number>();
  const events: number[][] = [];
  const open = new Map<string, [place: number, event: ReportEvent]>();
  const processes = new Map<string, ProcessNode>();
  const spent = new Map<string, number>();
  let began: number | undefined;

  function put(place: number, event: ReportEvent): void {
    const numberOf = (text: string) => strings.get(text) ?? strings.set(text, strings.size).size - 1;
    events[place] = [event.at, event.ms, ...textFields.map((field) => numberOf(event[field]))];
  }

  function addSpent(amounts: Record<string, number>): void {
    for (const [counter, amount] of Object.entries(amounts))
      spent.set(counter, (spent.get(counter) ?? 0) + amount);
  }

  function ended(record: RecordOf<"result">, call: Row["call"], at: number): boolean {
    addSpent(record.spent);
    const [place, event] = open.get(record.id) ?? [];
    if (place === undefined || !event) return false;
    open.delete(record.id);
    const detail = detailOf({ record, call }).replace(/^ok$/, "");
    put(place, {
      ...event,
      ms: at - event.at,
      decision: decisionOf(record) === "deny" && event.decision === "allow" ? "deny" : event.decision,
      outcome: record.ok ? "ok" : record.code,
      detail: [event.detail, detail].filter(Boolean).join("; "),
      value: record.ok ? payloadText(record.value) : "",
    });
    return true;
  }

  function add(row: Row): void {
    const { record } = row;
    began ??= Date.parse(record.at);
    const at = Date.parse(record.at) - began;
    const { process: path } = record;
    if (record.type === "start") {
      const first = processes.get(path) ?? { path, isolation: record.isolation, from: at, denied: 0 };
      processes.set(path, { ...first, to: undefined, ending: undefined });
    }
    const process = processes.get(path);
    if (process && decisionOf(record) === "deny") process.denied++;
    if (process && record.type === "exit")
      Object.assign(process, { to: at, ending: record.ok ? "ok" : record.code });

    if (record.type === "spend" && !open.has(record.id)) addSpent(record.amounts);
    if (record.type === "result" && ended(record, row.call, at)) return;
    const asked = record.type === "approval" && open.get(record.id);
    if (asked) {
      asked[1].detail = [asked[1].detail, detailOf(row)].filter(Boolean).join("; ");
      return put(...asked);
    }

    const { id, service, op, target, decision, code, detail } = cellsOf(row);
    const call = record.type === "call" ? record : undefined;
    const inFlight = call && call.decision !== "deny";
    const event: ReportEvent = {
      ...{ at, ms: -1, process: path, type: record.type, id: id ?? "", service: service ?? "", op: op ?? "" },
      ...{
        target: target ?? "",
        decision: decision ?? "",
        outcome: code ?? (inFlight ? "no result" : ""),
        detail,
      },
      // What a person approved, or a shell was told to run, is shown whole.
      args: payloadText(
        "args" in record ? record.args : undefined,
        decision === "ask" || !!call?.lent.length,
      ),
      value: payloadText("value" in record ? record.value : undefined),
      lender: row.for ?? "",
      mounts: call?.mounts ? JSON.stringify(call.mounts) : "",
    };
    if (inFlight) open.set(call.id, [events.length, event]);
    put(events.length, event);
  }

  return {
    add,
    result: () => ({
      ...{ began: began ?? 0, events, strings: [...strings.keys()] },
      ...{ processes: [...processes.values()], spent: [...spent] },
    }),
  };
}
