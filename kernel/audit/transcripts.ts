/** One hash-chained JSONL file for each process. */
import { Buffer } from "node:buffer";
import { closeSync, mkdirSync, openSync, readSync, writeSync } from "node:fs";
import { dirname, join } from "node:path";
import { withPath } from "../../sdk/disk.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { createIsoFormatter } from "../../sdk/iso-time.ts";
import { sha256 } from "./payload.ts";
import type { AuditRecord, Entry } from "./records.ts";

/** How far a transcript has been written. */
export interface Extent {
  path: string;
  lines: number;
  bytes: number;
  lastHash: string;
}

interface Transcript extends Extent {
  unwritten: string;
  /** The last line, until `lastHash` has been brought up to it. */
  unhashed?: string;
  /** Shared by the transcripts of one process tree. */
  tree: { bytes: number };
}

/** The `prev` of a first line. */
export const noHash = "0".repeat(64);
const maxOpenFiles = 256;
const pageBytes = 1 << 20;

function lastHashOf(transcript: Transcript): string {
  if (transcript.unhashed !== undefined) transcript.lastHash = sha256(transcript.unhashed);
  transcript.unhashed = undefined;
  return transcript.lastHash;
}

export type Transcripts = ReturnType<typeof createTranscripts>;

export function createTranscripts(folder: string) {
  const transcripts = new Map<string, Transcript>();
  const dirty = new Set<Transcript>();
  const unsynced = new Set<string>();
  const descriptors = new Map<Transcript, number>();
  const unhashed: Transcript[] = [];
  let writing = false;
  let seq = 0;
  const iso = createIsoFormatter();

  function hashAhead(): void {
    for (const transcript of unhashed) lastHashOf(transcript);
    unhashed.length = 0;
  }

  function release(transcript: Transcript): void {
    const descriptor = descriptors.get(transcript);
    if (descriptor !== undefined) closeSync(descriptor);
    descriptors.delete(transcript);
  }

  function descriptorOf(transcript: Transcript): number {
    let descriptor = descriptors.get(transcript);
    if (descriptor !== undefined) return descriptor;
    const [oldest] = descriptors.keys();
    if (oldest && descriptors.size >= maxOpenFiles) release(oldest);
    const file = join(folder, transcript.path);
    const isNew = transcript.bytes === 0;
    if (isNew) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    descriptor = openSync(file, isNew ? "ax+" : "a+", 0o600);
    descriptors.set(transcript, descriptor);
    return descriptor;
  }

  return {
    /** Nothing reaches the disk until `flush`. Gives what makes the record as an object. */
    append([process, body, ready]: Entry, now: number): () => AuditRecord {
      let transcript = transcripts.get(process);
      if (!transcript) {
        const path = `${process}/transcript.jsonl`;
        const tree = transcripts.get(dirname(process))?.tree ?? { bytes: 0 };
        transcript = { tree, path, lines: 0, bytes: 0, lastHash: noHash, unwritten: "" };
        transcripts.set(process, transcript);
      }
      const [own, at, prev] = [++seq, iso(now), lastHashOf(transcript)];
      // A process's path needs no escapes.
      const fields = `${JSON.stringify(body).slice(1, -1)}${ready ? `,"value":${ready.json}` : ""}`;
      const line = `{"v":1,"seq":${own},"at":"${at}","process":"${process}",${fields},"prev":"${prev}"}`;
      transcript.unhashed = line;
      unhashed.push(transcript);
      transcript.lines++;
      transcript.unwritten += `${line}\n`;
      dirty.add(transcript);
      return () =>
        Object.assign({ v: 1 as const, seq: own, at, process, prev }, body, ready && { value: ready.value });
    },

    /** One write for each transcript. If this throws, nothing that it was to record may happen. */
    flush(): void {
      // A write that failed may have left half a line, which nothing may follow.
      if (writing) throw new Error("an earlier record could not be written");
      if (dirty.size === 0) return;
      writing = true;
      for (const transcript of dirty) {
        const bytes = Buffer.byteLength(transcript.unwritten);
        try {
          if (writeSync(descriptorOf(transcript), transcript.unwritten) < bytes)
            throw new Error(`the disk has no room for ${join(folder, transcript.path)}`);
        } catch (error) {
          throw withPath(error, join(folder, transcript.path));
        }
        transcript.bytes += bytes;
        transcript.tree.bytes += bytes;
        transcript.unwritten = "";
        unsynced.add(transcript.path);
      }
      dirty.clear();
      writing = false;
    },

    /** A line's hash is first needed by the next line, so it can be made while the guests are busy. */
    hashAhead,

    isOver(process: string, ownBytes: number, treeBytes: number): boolean {
      const transcript = transcripts.get(process);
      return transcript !== undefined && (transcript.bytes > ownBytes || transcript.tree.bytes > treeBytes);
    },

    /** What a seal covers, and the files written since the last one. Throws if a record is still unwritten. */
    snapshot(): { seq: number; extents: Extent[]; unsynced: string[] } {
      if (dirty.size > 0) throw new Error("some records could not be written");
      hashAhead();
      const extents = [...transcripts.values()].map(({ path, lines, bytes, lastHash }) => ({
        path,
        lines,
        bytes,
        lastHash,
      }));
      const changed = [...unsynced];
      unsynced.clear();
      return { seq, extents, unsynced: changed };
    },

    /** Whole records from a byte offset: about 1 MiB of them, and at least one. */
    readPage(process: string, offset: number): { records: unknown[]; next: number; more: boolean } {
      const transcript = transcripts.get(process);
      if (!transcript || offset > transcript.bytes)
        throw new NucleusError("invalid", "the offset is past the end");
      // One byte early, to see that a line ends there.
      const from = Math.max(offset - 1, 0);
      for (let length = pageBytes; ; length *= 2) {
        const bytes = Buffer.alloc(Math.min(length, transcript.bytes - from));
        readSync(descriptorOf(transcript), bytes, 0, bytes.length, from);
        if (offset > 0 && bytes[0] !== 10) throw new NucleusError("invalid", "the offset is inside a record");
        const next = from + bytes.lastIndexOf(10) + 1;
        if (next <= offset && length < transcript.bytes - from) continue;
        const lines = bytes
          .toString("utf8", offset - from, next - from)
          .split("\n")
          .slice(0, -1);
        return { records: lines.map((line) => JSON.parse(line)), next, more: next < transcript.bytes };
      }
    },

    close(): void {
      for (const transcript of descriptors.keys()) release(transcript);
    },
  };
}
