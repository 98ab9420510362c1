/** The process tree of a finished run, and where its records are. */
import { join } from "node:path";
import type { AuditRecord } from "../kernel/audit/records.ts";
import { shown } from "../runtime/places.ts";
import { clipped, inert } from "./text.ts";

interface Tally {
  process: string;
  isolation: string;
  allow: number;
  deny: number;
  ask: number;
  ending: string;
  transcript: string;
}

const maxRows = 60;

export function createSummary(out: string) {
  const tallies = new Map<string, Tally>();

  function onRecord(record: AuditRecord): void {
    const { process } = record;
    const tally = tallies.get(process);
    if (record.type === "start" && !tally) {
      const transcript = join(out, process, "transcript.jsonl");
      tallies.set(process, {
        process,
        isolation: record.isolation,
        allow: 0,
        deny: 0,
        ask: 0,
        ending: "",
        transcript,
      });
    } else if (tally && record.type === "call") tally[record.decision]++;
    else if (tally && record.type === "exit")
      tally.ending = record.ok ? "ok" : `${record.code}: ${record.reason}`;
  }

  /** Parents before their children, and services last. */
  function rows(): { tally: Tally; label: string }[] {
    const parentOf = ({ process }: Tally) => process.slice(0, Math.max(process.lastIndexOf("/"), 0));
    const children = Map.groupBy(tallies.values(), parentOf);
    const below = (parent: string, indent: string): { tally: Tally; label: string }[] =>
      (children.get(parent) ?? []).flatMap((tally, index, siblings) => {
        const last = index === siblings.length - 1;
        const label = `${indent}${last ? "└─ " : "├─ "}${tally.process.slice(parent.length + 1)}`;
        return [{ tally, label }, ...below(tally.process, indent + (last ? "   " : "│  "))];
      });
    const roots = [...(children.get("") ?? []), ...(children.get("_services") ?? [])];
    return roots.flatMap((tally) => [{ tally, label: tally.process }, ...below(tally.process, "")]);
  }

  function lines(otherFiles: string[]): string[] {
    const all = rows();
    const some = all.slice(0, maxRows);
    const rest = all.length > some.length ? [`  and ${all.length - some.length} more`] : [];
    const width = Math.max(...some.map(({ label }) => label.length));
    const tree = some.map(({ label, tally: { isolation, allow, deny, ask, ending } }) => {
      const calls =
        allow + deny + ask > 0 ? ` (${allow} allowed, ${deny} denied${ask ? `, ${ask} asked` : ""})` : "";
      return `  ${label.padEnd(width)}  ${isolation}  ${inert(clipped(ending, 500))}${calls}`;
    });
    const file = (path: string) => `  ${inert(shown(path))}`;
    const transcripts = some.map(({ tally }) => file(tally.transcript));
    return ["Processes", ...tree, ...rest, "", "Records", ...transcripts, ...rest, ...otherFiles.map(file)];
  }

  return { onRecord, lines, processes: () => rows().map(({ tally }) => tally) };
}
