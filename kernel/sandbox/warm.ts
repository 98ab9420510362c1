/**
 * A warm folder spares Node most of its start: it holds a snapshot of a Node that has run nothing, and the bytecode of
 * Nucleus's own bundles. Only `scripts/warm.ts` writes one, from `dist/`. Without one, all works but starts later.
 */
import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import type { Mount } from "./view.ts";

export const [snapshotName, preloadName] = ["node.blob", "preload.cjs"];
const snapshotFlag = "--snapshot-blob=";

/** V8 checks only the length of the source, so the name must say what was compiled. */
export const bytecodeName = (source: string): string => hash("sha256", source);

export const asFunction = (commonJs: string): string =>
  `(function (exports, require, module, __filename, __dirname) {${commonJs}\n})`;

/** The folder of the snapshot that this process started from. */
export function startedFrom(): string | undefined {
  const flag = process.execArgv.findLast((word) => word.startsWith(snapshotFlag));
  return flag && dirname(flag.slice(snapshotFlag.length));
}

/** Gives nothing unless this process's warm folder has the bytecode of `source`. */
export function precompiled(source: string, filename: string): Script | undefined {
  const folder = startedFrom();
  const file = folder && join(folder, bytecodeName(source));
  return file && existsSync(file)
    ? new Script(source, { filename, cachedData: readFileSync(file) })
    : undefined;
}

/** What a sandbox's Node needs to start from `folder`, which it sees read-only below `parent`. */
export function warmStart(folder: string | undefined, parent: string): { mounts: Mount[]; flags: string[] } {
  if (!folder) return { mounts: [], flags: [] };
  const at = join(parent, "warm");
  return {
    mounts: [{ source: folder, at }],
    flags: [snapshotFlag + join(at, snapshotName), `--require=${join(at, preloadName)}`],
  };
}
