/** Puts files back as they were. Like a snapshot, it follows no link, so it cannot be led out of the project. */
import { randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  fchmodSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { inFolder } from "../folders.ts";
import { type Camera, type Change, type Entry, isSame, type Snapshot } from "./snapshot.ts";

function putBack(folder: string, name: string, { kind, mode }: Entry, content: Buffer): void {
  const draft = `${folder}/.nucleus-${randomUUID()}.tmp`;
  try {
    if (kind === "link") symlinkSync(content, draft);
    else {
      const descriptor = openSync(draft, "wx", 0o600);
      try {
        writeFileSync(descriptor, content);
        fchmodSync(descriptor, mode);
      } finally {
        closeSync(descriptor);
      }
    }
    renameSync(draft, `${folder}/${name}`);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** What has changed again since is left alone, as it may be the person's own work. */
export function restore(changes: Change[], now: Snapshot, { root, contentOf }: Camera) {
  const isKept = (entry?: Entry) => !entry || entry.kind === "folder" || contentOf(entry) !== undefined;
  // What cannot be put back may only have been renamed, and then the new name has its only copy.
  const isAnyLost = changes.some(({ before }) => !isKept(before));
  const left = new Set(
    changes.filter(
      ({ path, before, after, unseen }) =>
        unseen || !isSame(now.get(path), after) || !isKept(before) || (isAnyLost && !isKept(after)),
    ),
  );

  function attempt(change: Change, act: (folder: string, name: string) => void): void {
    const path = join(root, change.path);
    try {
      if (!left.has(change)) inFolder(dirname(path), (folder) => act(folder, basename(path)));
    } catch {
      left.add(change);
    }
  }

  for (const change of changes.toReversed()) {
    const { before, after } = change;
    if (after && after.kind !== before?.kind)
      attempt(change, (folder, name) =>
        (after.kind === "folder" ? rmdirSync : unlinkSync)(`${folder}/${name}`),
      );
  }
  for (const change of changes) {
    const { path, before, after } = change;
    if (!before) continue;
    attempt(change, (folder, name) => {
      if (before.kind !== "folder")
        return putBack(folder, name, before, contentOf(before) ?? Buffer.alloc(0));
      if (after?.kind !== "folder") mkdirSync(`${folder}/${name}`);
      inFolder(join(root, path), (itself) => chmodSync(itself, before.mode));
    });
  }

  // A folder is named only if it stayed: otherwise its files speak for it.
  const isFile = ({ before, after }: Change) =>
    [before, after].some((entry) => entry && entry.kind !== "folder");
  return {
    restored: changes.filter((change) => !left.has(change) && isFile(change)).map(({ path }) => path),
    left: [...left].map(({ path }) => path),
  };
}
