/** Shows each decision as it is recorded, indented by its process's place in the tree. */
import type { AuditRecord, GrantRecord } from "../kernel/audit/records.ts";
import { listed } from "../kernel/core/terms.ts";
import { clipped, inert, paint } from "./text.ts";

/** A process gets a burst of lines and then a trickle, so that a flood cannot bury the others. */
const [burstLines, linesPerSecond] = [300, 10];

const colours = { allow: "green", deny: "red", ask: "yellow", error: "red", revoke: "yellow" } as const;
type Label = keyof typeof colours | "start" | "grant" | "exit" | "says" | "";

interface Shown {
  grants: Map<string, GrantRecord>;
  allowance: number;
  countedAt: number;
  hidden: number;
}

const summarise = ({ name, ops, scope, service, loan }: GrantRecord) =>
  `"${name}" (${loan ? "lent: " : ""}${listed(ops)} on ${service} ${listed(scope)})`;

/** The first column fits `expected`, the names that are known beforehand, and widens for any other. */
export function createProgress(stream: NodeJS.WriteStream, expected: string[] = []) {
  let width = Math.max(13, ...expected.map(({ length }) => length));
  const processes = new Map<string, Shown>();
  let held: string[] | undefined;

  function shownOf(path: string): Shown {
    const known = processes.get(path) ?? {
      grants: new Map(),
      allowance: burstLines,
      countedAt: Date.now(),
      hidden: 0,
    };
    processes.set(path, known);
    return known;
  }

  function write(path: string, label: Label, text: string): void {
    const names = path.split("/");
    const who = names[0] === "_services" ? path : `${"  ".repeat(names.length - 1)}${names.at(-1)}`;
    width = Math.max(width, who.length);
    const tag = paint(
      label in colours ? colours[label as keyof typeof colours] : "dim",
      label.padEnd(6),
      stream,
    );
    const body = inert(clipped(text, 2000));
    const line = `${who.padEnd(width)} ${tag} ${label === "says" ? paint("dim", body, stream) : body}\n`;
    if (!held) stream.write(line);
    else if (held.length < 10_000) held.push(line);
  }

  function mayShow(path: string): boolean {
    const shown = shownOf(path);
    const now = Date.now();
    shown.allowance = Math.min(
      burstLines,
      shown.allowance + ((now - shown.countedAt) * linesPerSecond) / 1000,
    );
    shown.countedAt = now;
    if (shown.allowance < 1) shown.hidden++;
    return shown.allowance >= 1 && shown.allowance-- > 0;
  }

  function lineFor(record: AuditRecord): [Label, string] | undefined {
    if ("decision" in record && record.decision === "deny")
      return ["deny", `${record.reason} [${record.code}]`];
    switch (record.type) {
      case "call": {
        const grant = shownOf(record.process).grants.get(record.capability ?? "");
        const why = grant
          ? `its grant "${grant.name}" allows ${record.op} on ${listed(grant.scope)}`
          : "by a loan";
        return [record.decision, `${record.op} ${record.target}: ${why}`];
      }
      case "result":
        return record.ok ? undefined : ["error", `${record.reason} [${record.code}]`];
      case "approval":
        return [
          record.approved ? "allow" : "deny",
          `${record.id} was ${record.approved ? "approved" : "rejected"} by ${record.by}`,
        ];
      case "grant":
        return record.holder === record.process
          ? ["grant", `from ${record.by}: ${record.grants.map(summarise).join(", ")}`]
          : undefined;
      case "detach":
        return record.to === record.process
          ? ["grant", `${record.by} has detached ${record.id} to it`]
          : undefined;
      case "mask":
        return [
          "deny",
          `${record.id}: ${record.path} ${record.movedTo ? `was created, and is now ${record.movedTo}` : `could not be kept hidden: ${record.reason}`}`,
        ];
      case "revoke":
        return record.holder === record.process ? ["revoke", record.reason] : undefined;
      default:
        return undefined;
    }
  }

  function onRecord(record: AuditRecord): void {
    const path = record.process;
    const shown = shownOf(path);
    if (record.type === "start" || (record.type === "grant" && record.holder === path)) {
      for (const grant of record.grants) shown.grants.set(grant.id ?? "", grant);
    } else if (record.type === "revoke") shown.grants.delete(record.capability);

    if (record.type === "start") {
      const where = record.isolation === "isolate" ? "in an isolate" : "in a sandbox";
      write(path, "start", `${where}, holding ${record.grants.map(summarise).join(", ") || "no handles"}`);
    } else if (record.type === "exit") {
      if (shown.hidden > 0)
        write(path, "", `${shown.hidden} lines were not shown. Its transcript has every decision`);
      write(path, record.ok ? "exit" : "error", record.ok ? "ok" : `${record.code}: ${record.reason}`);
      processes.delete(path);
    } else if (record.type !== "result" || !record.ok) {
      const line = mayShow(path) && lineFor(record);
      if (line) write(path, ...line);
    }
  }

  return {
    onRecord,
    onLog(path: string, text: string): void {
      for (const line of text.split("\n")) if (mayShow(path)) write(path, "says", line);
    },
    /** Keeps the screen still while a person reads a question. Returns what lets it go on. */
    hold(): () => void {
      held ??= [];
      return () => {
        stream.write(held?.join("") ?? "");
        held = undefined;
      };
    },
  };
}
