/** Copies, removes and writes in folders that an agent can reach. Nothing here follows a link. */
import { execFile } from "node:child_process";
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { promisify } from "node:util";
import { throughDescriptor, walk } from "../kernel/sandbox/command/walk.ts";
import { breathing, smallFileBytes } from "./breath.ts";

/** A batch's own folder holds this, so that no later workspace takes its patches along. */
export const outMarker = ".nucleus-batch";

/** `leftOut` are relative to `from`. Sockets, pipes and devices are left out too. */
export async function copyFolder(
  from: string,
  to: string,
  leftOut: ReadonlySet<string> = new Set(),
  signal?: AbortSignal,
) {
  // Paths are bytes, as a name need not be UTF-8.
  const below = (folder: Buffer, name: Buffer) => Buffer.concat([folder, Buffer.from("/"), name]);
  const breathe = breathing(signal);
  const flags = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE;

  async function copy(path: string, source: Buffer, target: Buffer): Promise<void> {
    await breathe();
    if (leftOut.has(path)) return;
    const stats = lstatSync(source);
    if (stats.isSymbolicLink()) return symlinkSync(readlinkSync(source, "buffer"), target);
    if (stats.isDirectory()) {
      const names = readdirSync(source, "buffer");
      if (path && names.map(String).includes(outMarker)) return;
      mkdirSync(target, (stats.mode & 0o777) | 0o700);
      for (const name of names)
        await copy(path ? `${path}/${name}` : String(name), below(source, name), below(target, name));
    } else if (stats.isFile()) {
      if (stats.size > smallFileBytes) await copyFile(source, target, flags);
      else copyFileSync(source, target, flags);
      if (stats.mode & 0o7000) chmodSync(target, stats.mode & 0o777);
      // Build tools go by these.
      utimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    }
  }
  await copy("", Buffer.from(from), Buffer.from(to));
}

export async function removeFolder(folder: string): Promise<void> {
  try {
    await rm(folder, { recursive: true, force: true });
  } catch {
    // A command may leave folders that are closed, or deeper than a path can name.
    const run = promisify(execFile);
    await run("/bin/chmod", ["-R", "u+rwX", "--", folder]).catch(() => {});
    await run("/bin/rm", ["-rf", "--", folder]);
  }
}

/** `use` gets a path through the open folder, so no link that appears on the way meanwhile is followed. */
export function inFolder(folder: string, use: (opened: string) => void): void {
  const descriptor = walk(folder, ({ complete, stats, pin }) => {
    if (!complete || !stats.isDirectory())
      throw new Error(`${folder} is not a folder, or lies behind a link`);
    return pin();
  });
  try {
    use(throughDescriptor(descriptor));
  } finally {
    closeSync(descriptor);
  }
}
