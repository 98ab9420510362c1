/**
 * The tree that is verified: every byte that a check can see. A snapshot of a turn skips dependencies, large files and
 * whatever it cannot read. This skips only what is left out of the copies too, and fails on the rest.
 */
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { closeSync, constants, lstatSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";
import { sha256 } from "../../kernel/audit/payload.ts";
import { breathing } from "../breath.ts";
import type { Entry, Snapshot } from "../changes/snapshot.ts";
import { outMarker } from "../folders.ts";

/** Where the lead's files appear in a copy. Nothing of the project is copied there. */
export const checksFolder = ".nucleus-checks";
export const bytecodeFolder = "__pycache__";

export interface Tree {
  root: string;
  digest: string;
  entries: Snapshot;
  /** What was there, and is no part of it. */
  skipped: Set<string>;
  /** Folders of installed packages. */
  dependencies: string[];
  /** What a copy has otherwise, or lacks: folders that are closed to their owner, and pipes, sockets and devices. */
  altered: string[];
  /** When each file was modified, in milliseconds. Copies keep these, and the digest leaves them out. */
  times: Map<string, number>;
}

export interface Scanning {
  leftOut: ReadonlySet<string>;
  /** Only for the original tree, or one new marker could take the tests out of a copy. */
  skipsCaches?: boolean;
  signal?: AbortSignal;
}

/** No agent may be able to write below `root` meanwhile. It follows no link. */
export async function scanTree(root: string, { leftOut, skipsCaches, signal }: Scanning): Promise<Tree> {
  const entries = new Map<string, Entry>();
  const skipped = new Set<string>();
  const dependencies: string[] = [];
  const altered: string[] = [];
  const times = new Map<string, number>();
  const buffer = Buffer.allocUnsafe(1 << 20);
  const breathe = breathing(signal);

  async function digestOf(file: Buffer): Promise<string> {
    const descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const hash = createHash("sha256");
      for (let length = readSync(descriptor, buffer); length > 0; length = readSync(descriptor, buffer)) {
        hash.update(buffer.subarray(0, length));
        await breathe();
      }
      return hash.digest("hex");
    } finally {
      closeSync(descriptor);
    }
  }

  async function enter(folder: Buffer, names: Buffer[], prefix: string): Promise<void> {
    for (const name of names.sort(Buffer.compare)) {
      await breathe();
      // Two names that are not UTF-8 could otherwise read the same.
      const path = prefix + (isUtf8(name) ? name : `${name}\0${name.toString("hex")}`);
      if (leftOut.has(path) || path === checksFolder || [".git", bytecodeFolder].includes(String(name)))
        skipped.add(path);
      else await visit(Buffer.concat([folder, Buffer.from("/"), name]), path);
    }
  }

  async function visit(entry: Buffer, path: string): Promise<void> {
    const stats = lstatSync(entry);
    if (stats.isSymbolicLink())
      entries.set(path, { kind: "link", mode: 0, digest: sha256(readlinkSync(entry, "buffer")) });
    else if (stats.isFile()) {
      times.set(path, stats.mtimeMs);
      entries.set(path, { kind: "file", mode: stats.mode & 0o777, digest: await digestOf(entry) });
    } else if (stats.isDirectory()) {
      const names = readdirSync(entry, "buffer");
      const holds = (wanted: string) => names.some((name) => String(name) === wanted);
      const isInstalled = holds("pyvenv.cfg") || /(^|\/)node_modules$/.test(path);
      if (skipsCaches && (holds(outMarker) || (holds("CACHEDIR.TAG") && !isInstalled)))
        return void skipped.add(path);
      if (isInstalled && !dependencies.some((outer) => path.startsWith(`${outer}/`))) dependencies.push(path);
      if ((stats.mode & 0o700) !== 0o700) altered.push(path);
      entries.set(path, { kind: "folder", mode: 0, digest: "" });
      await enter(entry, names, `${path}/`);
    } else altered.push(path);
  }

  await enter(Buffer.from(root), readdirSync(root, "buffer"), "");
  return {
    root,
    digest: sha256(JSON.stringify([...entries])),
    entries,
    skipped,
    dependencies,
    altered,
    times,
  };
}
