/** Compares a service's own log with the calls that the kernel handed it. Both are read in step. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import type { Seal } from "../../kernel/audit/seal.ts";
import { SetupError } from "../../runtime/errors.ts";
import { type AccessLine, Malformed, parseAccessLine, type RecordOf } from "../formats.ts";
import { Lines } from "../lines.ts";
import type { Fault } from "./fault.ts";
import type { Replay } from "./replay.ts";

type Seen = AccessLine & { line: number };

/** With one of these, the service may have logged the call either way, or not at all. */
const unanswered = new Set(["cancelled", "timeout", "limit", "unknown_outcome"]);
const maxAhead = 65_536;

export function requireLog(file: string): void {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new SetupError(`--access-log names ${file}, which is not a file.`);
}

/** One log serves many runs. It is not hashed, so it may have been saved again in any way. */
function* linesOfRun(file: string, run: string, onMalformed: (line: number, why: string) => void) {
  const lines = new Lines(file);
  try {
    for (let ended = false; !ended; ) {
      const whole = lines.next();
      ended = !whole;
      const text = (whole ?? lines.rest).toString().trim();
      if (text.includes("\0")) throw new Malformed("is not UTF-8 (it may be UTF-16)");
      const seen = text.includes(run) ? parseAccessLine(text) : undefined;
      if (seen?.run === run) yield Object.assign(seen, { line: lines.count + Number(ended) });
    }
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    onMalformed(lines.count, `this line ${error.message}`);
  }
}

function sharedEnding(a: string, b: string): number {
  const [left, right] = [a, b].map((path) => path.split("/").reverse());
  const differing = left?.findIndex((name, index) => name !== right?.[index]) ?? 0;
  return differing < 0 ? a.length : differing;
}

/**
 * Whose log each file is. Its lines say, if it has any of this run. An empty one may have been emptied, so it
 * stands for the log with the most similar path among those that were not given. So may one of two that say the same.
 */
function ownersOf(files: string[], { run, composition }: Seal): string[][] {
  const logs = new Map(
    Object.entries(composition.services).map(([name, { accessLog }]) => [name, accessLog]),
  );
  const claimed = files.map((file) => {
    const [first] = linesOfRun(file, run, () => {});
    return logs.get(first?.service ?? "");
  });
  const unclaimed = [...logs.values()].flatMap((path) => (path && !claimed.includes(path) ? path : []));
  return files.map((file, index) => {
    const likeness = (path: string) => sharedEnding(path, resolve(file));
    const said = claimed[index];
    const isSure = said && claimed.indexOf(said) === claimed.lastIndexOf(said);
    const [own] = isSure ? [said] : [said ?? [], unclaimed].flat().sort((a, b) => likeness(b) - likeness(a));
    return [...logs.keys()].filter((name) => own && logs.get(name) === own);
  });
}

export const createAccessChecks = (files: string[], seal: Seal, replay: Replay) =>
  ownersOf(files, seal).map((services, index) =>
    createAccessCheck(files[index] ?? "", services, seal, replay),
  );

function createAccessCheck(file: string, services: string[], seal: Seal, replay: Replay) {
  const summary = { file, services, matched: 0, unrecorded: 0 };
  const awaited = new Map<string, RecordOf<"call">>();
  const optional = new Map<string, RecordOf<"call">>();
  const ahead = new Map<string, Seen>();
  let fault: Fault | undefined;
  let lastLine = 0;
  const fail = (line: number, message: string) => {
    fault ??= { kind: "access", file, line, message };
  };
  const lines = linesOfRun(file, seal.run, fail);
  const told = ({ id, op, target }: AccessLine | RecordOf<"call">) => `${id} (${op} ${target})`;

  function match(seen: Seen, call: RecordOf<"call">, ok = seen.ok): void {
    const { service, caller, op, target } = seen;
    lastLine = seen.line;
    summary.matched++;
    if (service !== call.service || caller !== call.process || op !== call.op || target !== call.target)
      fail(
        seen.line,
        `the service saw ${told(seen)} from ${caller}, but the kernel allowed ${told(call)} from ${call.process}`,
      );
    else if (ok !== seen.ok)
      fail(seen.line, `the service and the kernel disagree on whether ${told(call)} succeeded`);
  }

  const stray = (seen: Seen) =>
    fail(seen.line, `the service saw ${told(seen)}, which the kernel did not hand it, or not twice`);

  function pull(): boolean {
    const { value: seen } = lines.next();
    if (!seen) return false;
    const late = optional.get(seen.id);
    if (late && optional.delete(seen.id)) match(seen, late);
    else if (ahead.has(seen.id) || (!awaited.has(seen.id) && replay.wasMade(seen.id))) stray(seen);
    else ahead.set(seen.id, seen);
    return true;
  }

  function ended(call: RecordOf<"call">, result: RecordOf<"result">): void {
    const certain = result.ok || !unanswered.has(result.code);
    while (certain && !fault && !ahead.has(call.id) && ahead.size < maxAhead && pull());
    const seen = ahead.get(call.id);
    ahead.delete(call.id);
    if (seen) match(seen, call, certain ? result.ok : undefined);
    else if (certain)
      fail(lastLine + 1, `the kernel handed over ${told(call)}, and the log has no line for it`);
    else optional.set(call.id, call);
  }

  return {
    /** After the replay has taken the record. */
    onRecord(record: AuditRecord): void {
      if (fault) return;
      if (record.type === "call" && record.decision !== "deny" && services.includes(record.service ?? ""))
        awaited.set(record.id, record);
      const call = record.type === "result" && awaited.get(record.id);
      if (!call) return;
      if (record.delivered !== false) ended(call, record);
      awaited.delete(call.id);
    },

    finish() {
      do {
        for (const seen of ahead.values()) {
          const call = replay.open.get(seen.id)?.phase === "dispatched" && awaited.get(seen.id);
          if (call && awaited.delete(seen.id)) match(seen, call);
          else if (seal.state === "running" && !replay.wasMade(seen.id)) summary.unrecorded++;
          else stray(seen);
        }
        ahead.clear();
      } while (!fault && pull());
      return { summary, fault };
    },
  };
}
