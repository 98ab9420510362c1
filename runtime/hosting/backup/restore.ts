/** `nucleus restore`. Nothing takes its place until the whole backup has been read and checked. */

import { execFileSync } from "node:child_process";
import {
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  futimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { throughDescriptor } from "../../../kernel/sandbox/command/walk.ts";
import { makePrivateFolder } from "../../disk.ts";
import { SetupError } from "../../errors.ts";
import { removeFolder } from "../../folders.ts";
import { lock } from "../../lock.ts";
import { shown } from "../../places.ts";
import { loadSealKey, sealKeyFile } from "../../seal-key.ts";
import { serverStoreName } from "../places.ts";
import { openServerStore } from "../store.ts";
import { bytesOf, type Item, unpack } from "./format.ts";
import type { BackupOptions } from "./write.ts";

/** Inside the state folder, which may be a mount point, or lie in a folder that only root may write. */
const stagingName = ".restoring";

/** Each item is made anew in a folder that was itself just made and is still open, so no link is ever followed. */
function createBuilder(folder: string) {
  const open: { path: string; descriptor: number; item?: Item }[] = [
    { path: "", descriptor: openSync(folder, "r") },
  ];
  function finish(descriptor: number, item?: Item): void {
    if (item) fchmodSync(descriptor, item.mode & 0o777);
    if (item) futimesSync(descriptor, item.mtime, item.mtime);
    closeSync(descriptor);
  }
  function leaveUntil(path?: string) {
    for (let last = open.at(-1); last; last = open.at(-1)) {
      if (last.path === path) return last;
      open.pop();
      finish(last.descriptor, last.item);
    }
    return undefined;
  }

  async function add(item: Item): Promise<void> {
    const [, above = "", name = ""] = /^(?:(.+)\/)?([^/]+)$/s.exec(item.path) ?? [];
    const parent = leaveUntil(above);
    if (!parent || ["", ".", ".."].includes(name)) throw new Error("an entry lies in no folder of its own");
    const entry = bytesOf(`${throughDescriptor(parent.descriptor)}/${name}`);
    if (item.type === "SymbolicLink") return symlinkSync(bytesOf(item.link ?? ""), entry);
    if (item.type === "Directory") {
      mkdirSync(entry, 0o700);
      open.push({
        path: item.path,
        item,
        descriptor: openSync(entry, constants.O_DIRECTORY | constants.O_NOFOLLOW),
      });
      return;
    }
    const descriptor = openSync(entry, "wx", 0o600);
    try {
      for await (const piece of item.body ?? []) writeFileSync(descriptor, piece);
    } finally {
      finish(descriptor, item);
    }
  }
  return { add, [Symbol.dispose]: () => void leaveUntil() };
}

export async function restoreBackup(file: string, root: string, { signal, onProgress }: BackupOptions) {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw new SetupError(`${shown(file)} ${stats ? "is not a plain file" : "does not exist"}.`);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(
    await lock(
      `${root}/server`,
      `a server is using ${shown(root)}. Name a new or empty folder with --state-dir.`,
    ),
  );
  if (existsSync(root) && readdirSync(root).some((name) => ![stagingName, "lost+found"].includes(name)))
    throw new SetupError(
      `${shown(root)} is not empty, and a restore replaces nothing. Move it aside, or name another with --state-dir.`,
    );

  const made = makePrivateFolder(root);
  await using undo = new AsyncDisposableStack();
  const staging = join(root, stagingName);
  undo.defer(() => removeFolder(made ?? staging));
  await removeFolder(staging);
  mkdirSync(staging, 0o700);
  using builder = createBuilder(staging);
  const onRead = (read: number) => onProgress(`${Math.floor((100 * read) / stats.size)}% restored`);
  const manifest = await unpack(file, builder.add, { signal, onRead });
  builder[Symbol.dispose]();

  if (![join(staging, serverStoreName), sealKeyFile(staging)].every(existsSync))
    throw new SetupError(`${shown(file)} lacks the server's database or its key.`);
  loadSealKey(staging);
  // This refuses a later release's.
  openServerStore(staging).close();
  execFileSync("/bin/sync", ["--file-system", "--", staging]);
  // The database goes last, as it is what makes a folder a server's.
  const names = readdirSync(staging).filter((name) => name !== serverStoreName);
  for (const name of [...names, serverStoreName]) renameSync(join(staging, name), join(root, name));
  undo.move();
  rmdirSync(staging);
  return manifest;
}
