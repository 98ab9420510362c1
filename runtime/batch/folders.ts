/** Copies and removes workspaces. Neither follows a link. */
import { execFile } from "node:child_process";
import { constants } from "node:fs";
import { chmod, copyFile, lstat, mkdir, readdir, readlink, rm, symlink, utimes } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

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

  async function copy(path: string, source: Buffer, target: Buffer): Promise<void> {
    signal?.throwIfAborted();
    if (leftOut.has(path)) return;
    const stats = await lstat(source);
    if (stats.isSymbolicLink()) return symlink(await readlink(source, "buffer"), target);
    if (stats.isDirectory()) {
      const names = await readdir(source, "buffer");
      if (path && names.map(String).includes(outMarker)) return;
      await mkdir(target, (stats.mode & 0o777) | 0o700);
      for (const name of names)
        await copy(join(path, String(name)), below(source, name), below(target, name));
    } else if (stats.isFile()) {
      await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      if (stats.mode & 0o7000) await chmod(target, stats.mode & 0o777);
      // Build tools go by these.
      await utimes(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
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
