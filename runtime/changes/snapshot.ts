/**
 * Pictures of a folder. An agent's job may be swapping links in it meanwhile, so every entry is opened through
 * its open folder, and no link is followed. The host's git is never run there, as a nested repository could make it run anything.
 */
import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
  unlinkSync,
  writeSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { sha256 } from "../../kernel/audit/payload.ts";
import { throughDescriptor, walk } from "../../kernel/sandbox/command/walk.ts";
import { errnoOf } from "../../sdk/errors.ts";
import { breathing } from "../breath.ts";
import { Refused } from "../errors.ts";

export const snapshotLimits = { entries: 200_000, depth: 200, fileBytes: 16 << 20, storeBytes: 2 ** 30 };

export interface Entry {
  kind: "file" | "link" | "folder";
  mode: number;
  /** Of its content, or of a link's target. What was too large to keep has its `stamp` here. */
  digest: string;
  /** While this is the same, so is the content. */
  stamp?: string;
  /** A folder that could not be read, so what it held is not known. */
  closed?: boolean;
}

/** By path below the root. */
export type Snapshot = ReadonlyMap<string, Entry>;

/** Tools make these again, and they are often most of a project. */
const skippedNames = [".git", "node_modules", "__pycache__"];
const skippedIfHolding = ["CACHEDIR.TAG", "pyvenv.cfg"];
/** A file's times move in ticks, so one that has just changed may change again under the same times. */
const tickMs = 50;

export const isSame = (a?: Entry, b?: Entry): boolean =>
  a?.kind === b?.kind && a?.digest === b?.digest && a?.mode === b?.mode;

interface Taking {
  onProgress?(entries: number): void;
  signal?: AbortSignal;
  /** For the second of a pair, or all in a folder that has lost its marker would seem new. */
  skipsTheSame?: boolean;
}

export type Camera = ReturnType<typeof createCamera>;

/** A file that has not changed since `earlier` is not read, so its content is not kept. */
export function createCamera(root: string, stateFolder: string, earlier: Snapshot = new Map()) {
  // Unlinked at once, so that not even a kill leaves copies behind.
  const name = join(stateFolder, `snapshots-${randomUUID()}`);
  const store = openSync(name, "wx+", 0o600);
  unlinkSync(name);
  const places = new Map<string, { at: number; length: number }>();
  let stored = 0;
  let latest = earlier;
  /** The folders that the latest picture has left out for what they held. */
  let skipped = new Set<string>();
  const statePath = relative(root, stateFolder);

  function keep(bytes: Buffer): string {
    const digest = sha256(bytes);
    if (places.has(digest) || stored + bytes.length > snapshotLimits.storeBytes) return digest;
    if (writeSync(store, bytes, 0, bytes.length, stored) === bytes.length)
      places.set(digest, { at: stored, length: bytes.length });
    stored += bytes.length;
    return digest;
  }

  function readAt(descriptor: number, at: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, at));
  }

  function fileEntry(entry: string, stats: Stats, known?: Entry): Entry | undefined {
    const stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    if (known?.stamp === stamp) return known;
    const mode = stats.mode & 0o777;
    const unread: Entry = { kind: "file", mode, digest: stamp, stamp };
    if (stats.size > snapshotLimits.fileBytes) return unread;
    let descriptor: number;
    try {
      descriptor = openSync(entry, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    } catch {
      return unread;
    }
    try {
      if (!fstatSync(descriptor).isFile()) return undefined;
      const isSettled = Date.now() - stats.ctimeMs > tickMs;
      return {
        kind: "file",
        mode,
        digest: keep(readAt(descriptor, 0, stats.size)),
        stamp: isSettled ? stamp : undefined,
      };
    } finally {
      closeSync(descriptor);
    }
  }

  async function take({ onProgress, signal, skipsTheSame }: Taking = {}): Promise<Snapshot> {
    const found = new Map<string, Entry>();
    const skipping = new Set(skipsTheSame ? skipped : []);
    const breathe = breathing(signal, () => onProgress?.(found.size));

    async function enter(folder: number, prefix: string, depth: number): Promise<void> {
      try {
        const through = throughDescriptor(folder);
        const names = readdirSync(through);
        // A folder that was covered stays so, or one new file could hide a turn's changes to it.
        const isNew = prefix !== "" && !latest.has(prefix.slice(0, -1));
        if (isNew && names.some((inner) => skippedIfHolding.includes(inner))) skipping.add(prefix);
        if (skipping.has(prefix)) return void found.delete(prefix.slice(0, -1));
        for (const inner of names) {
          if (found.size > snapshotLimits.entries || depth > snapshotLimits.depth)
            throw new Refused(
              `the project has over ${snapshotLimits.entries} files, or folders over ${snapshotLimits.depth} deep`,
            );
          await breathe();
          const path = prefix + inner;
          if (skippedNames.includes(inner) || path === statePath) continue;
          try {
            const below = visit(`${through}/${inner}`, path);
            if (below !== undefined) await enter(below, `${path}/`, depth + 1);
          } catch (error) {
            // It went, or was swapped, while we were looking. Or it is closed to us.
            if (!["ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "EACCES"].includes(errnoOf(error) ?? ""))
              throw error;
            const unread = errnoOf(error) === "EACCES" && (found.get(path) ?? found.get(dirname(path)));
            if (unread) unread.closed = true;
          }
        }
      } finally {
        closeSync(folder);
      }
    }

    /** Opens it, if it is a folder. */
    function visit(entry: string, path: string): number | undefined {
      const stats = lstatSync(entry);
      if (stats.isDirectory()) {
        found.set(path, { kind: "folder", mode: stats.mode & 0o777, digest: "" });
        return openSync(entry, constants.O_DIRECTORY | constants.O_NOFOLLOW);
      }
      if (stats.isSymbolicLink())
        found.set(path, { kind: "link", mode: 0, digest: keep(readlinkSync(entry, "buffer")) });
      const file = stats.isFile() && fileEntry(entry, stats, latest.get(path));
      if (file) found.set(path, file);
      return undefined;
    }

    await enter(
      walk(root, ({ complete, pin }) => {
        if (!complete) throw new Refused("the project's folder has gone");
        return pin();
      }),
      "",
      0,
    );
    [latest, skipped] = [found, skipping];
    return found;
  }

  return {
    root,
    take,
    /** Nothing if it was too large to keep. */
    contentOf({ digest }: Entry): Buffer | undefined {
      const place = places.get(digest);
      return place && readAt(store, place.at, place.length);
    },
    [Symbol.dispose]: () => closeSync(store),
  };
}

export interface Change {
  path: string;
  before?: Entry;
  after?: Entry;
  /** It lies in a folder that was closed, so it may have been there before. */
  unseen?: boolean;
}

const wasUnseen = (before: Snapshot, path: string): boolean =>
  path !== "." && (before.get(path)?.closed === true || wasUnseen(before, dirname(path)));

/** Sorted, so a folder comes before what it holds. */
export const changesBetween = (before: Snapshot, after: Snapshot): Change[] =>
  [
    ...before.keys().filter((path) => !isSame(before.get(path), after.get(path))),
    ...after.keys().filter((path) => !before.has(path)),
  ]
    .sort()
    .map((path) => ({
      path,
      before: before.get(path),
      after: after.get(path),
      unseen: !before.has(path) && wasUnseen(before, dirname(path)),
    }));
