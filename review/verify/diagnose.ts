/** A broken link shows only that something is wrong near it. This reads the file again to say what, and where. */
import type { Buffer } from "node:buffer";
import { sha256 } from "../../kernel/audit/payload.ts";
import { type Extent, noHash } from "../../kernel/audit/transcripts.ts";
import { Malformed } from "../formats.ts";
import { Lines } from "../lines.ts";
import type { Fault } from "./fault.ts";

const prevOf = (line: Buffer) => /"prev": ?"([0-9a-f]{64})"/.exec(line.subarray(-200).toString())?.[1];

function* linesOf(path: string): Generator<[number: number, line: Buffer]> {
  const lines = new Lines(path);
  try {
    for (const line of lines) yield [lines.count, line];
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
  }
}

function resaving(line: Buffer): string | undefined {
  if (line.toString("utf8", 0, 3) === "\ufeff") return "a byte-order mark";
  if (line.includes(0)) return "NUL bytes, as UTF-16 does";
  if (line.at(-1) === 13) return "a CRLF line end";
  return line.toString().trim() === "" ? "no text" : undefined;
}

/** `at` is the first line that is malformed, or whose `prev` is wrong. The seal counts as the line after the last. */
export function diagnose(
  path: string,
  at: number,
  extent: Extent | undefined,
  malformed?: string,
): { kind: Fault["kind"]; line: number; message: string } {
  const near = new Map<number, { hash: string; prev?: string }>([[0, { hash: noHash }]]);
  let count = 0;
  for (const [number, line] of linesOf(path)) {
    count = number;
    if (Math.abs(number - at) > 2) continue;
    const mark = number <= at && resaving(line);
    if (mark) {
      const message = `this line has ${mark}, so the file was saved again. Copy it byte for byte`;
      return { kind: "resaved", line: number, message };
    }
    near.set(number, { hash: sha256(line), prev: prevOf(line) });
  }
  const hash = (number: number) => near.get(number)?.hash;
  const prev = (number: number) =>
    number === count + 1 ? extent?.lastHash : (near.get(number)?.prev ?? "none");
  const sealed = extent?.lines ?? count;
  const added = (line: number) => ({ kind: "added" as const, line, message: "this line was added" });
  const changed = (line: number) => ({ kind: "changed" as const, line, message: "this line was changed" });

  if (malformed) return { ...(count > sealed ? added(at) : changed(at)), message: `this line ${malformed}` };
  if (extent && at > sealed && hash(sealed) === extent.lastHash && count === at) return added(at);
  if (at === sealed + 1 && (count === sealed || prev(at) === hash(at - 1))) {
    const message =
      "the chain holds, but does not end as sealed: it was computed again after a change at or before this line";
    return { kind: "rechained", line: sealed, message };
  }
  for (const [number, line] of linesOf(path)) {
    if (number <= at || prevOf(line) !== hash(at - 1)) continue;
    if (count > sealed) return added(at);
    return { kind: "reordered", line: at, message: `the lines were reordered: line ${number} belongs here` };
  }
  if (count > sealed && prev(at) === hash(at - 2)) return added(hash(at) === hash(at - 1) ? at : at - 1);
  if (count < sealed) return { kind: "dropped", line: at, message: "one or more lines were dropped here" };
  // A change to `prev` itself breaks the next link too.
  return changed(at === 1 || prev(at + 1) !== hash(at) ? at : at - 1);
}
