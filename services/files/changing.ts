/** A reader sees a file's old content or its new content, never a part. */
import { Buffer } from "node:buffer";
import {
  closeSync,
  constants,
  fchmodSync,
  fsyncSync,
  ftruncateSync,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { NucleusError } from "../../sdk/errors.ts";
import { type Content, fileLimits } from "./interface.ts";
import type { Place } from "./locate.ts";
import type { Noting } from "./note.ts";
import { readBytes, requireExisting, withFile } from "./reading.ts";
import { replaceOnce } from "./replace.ts";

export const bytesOf = ({ text, base64 }: Content): Buffer =>
  base64 === undefined ? Buffer.from(text ?? "") : Buffer.from(base64, "base64");

function viaDraft(
  noting: Noting,
  place: Place,
  bytes: Buffer,
  publish: (draft: string) => void,
  replaced?: Stats,
): { size: number } {
  // The name need not be secret, as the open fails if it is taken.
  const name = `.nucleus-${Math.random().toString(36).slice(2)}.tmp`;
  const draft = `${place.folder}/${name}`;
  return noting({ made: "draft", path: join(dirname(place.real), name) }, () => {
    const descriptor = openSync(draft, "wx", replaced ? 0o600 : 0o666);
    try {
      writeFileSync(descriptor, bytes);
      if (replaced) fchmodSync(descriptor, replaced.mode & 0o777);
      fsyncSync(descriptor);
      publish(draft);
      return { size: bytes.length };
    } finally {
      closeSync(descriptor);
      rmSync(draft, { force: true });
    }
  });
}

const replace = (noting: Noting, place: Place, bytes: Buffer, stats: Stats) =>
  viaDraft(noting, place, bytes, (draft) => renameSync(draft, place.entry), stats);

export function create(noting: Noting, place: Place, bytes: Buffer) {
  if (place.stats) throw new NucleusError("exists", "it already exists");
  // Unlike a rename, a link fails if the name has been taken since.
  return viaDraft(noting, place, bytes, (draft) => linkSync(draft, place.entry));
}

/** The file is opened for writing only to honour its mode, which a rename would not. */
export const write = (noting: Noting, place: Place, bytes: Buffer) =>
  withFile(place, constants.O_WRONLY, (_, stats) => replace(noting, place, bytes, stats));

export const edit = (noting: Noting, place: Place, old: string, replacement: string) =>
  withFile(place, constants.O_RDWR, (descriptor, stats) => {
    if (stats.size > fileLimits.editBytes) {
      throw new NucleusError(
        "limit",
        `it has ${stats.size} bytes, and edit takes at most ${fileLimits.editBytes}`,
      );
    }
    return replace(noting, place, replaceOnce(readBytes(descriptor, 0, stats.size), old, replacement), stats);
  });

export const append = (noting: Noting, place: Place, bytes: Buffer) =>
  withFile(place, constants.O_WRONLY | constants.O_APPEND, (descriptor, { size, nlink, ino }) => {
    if (nlink > 1) {
      throw new NucleusError(
        "denied",
        "it has another hard link, which may lie outside the grant: use write",
      );
    }
    const to = size + bytes.length;
    return noting({ made: "tail", path: place.real, inode: ino, from: size, to }, () => {
      try {
        writeFileSync(descriptor, bytes);
      } catch (error) {
        ftruncateSync(descriptor, size);
        throw error;
      }
      return { size: to };
    });
  });

function requireNotRoot({ real }: Place): void {
  if (real === ".") throw new NucleusError("denied", "it is the service's root");
}

const removeEntry = (entry: string, stats: Stats) =>
  stats.isDirectory() ? rmdirSync(entry) : unlinkSync(entry);

export function remove(place: Place): void {
  requireNotRoot(place);
  removeEntry(place.entry, requireExisting(place));
}

/** Node cannot rename without replacing, so the new name is first taken with an empty stand-in. */
export function rename(noting: Noting, from: Place, to: Place): void {
  requireNotRoot(from);
  const stats = requireExisting(from);
  if (to.stats) throw new NucleusError("exists", `${to.real} already exists`);
  noting({ made: "stand-in", path: to.real, inode: stats.ino, source: from.real }, () => {
    if (stats.isDirectory()) mkdirSync(to.entry);
    else closeSync(openSync(to.entry, "wx"));
    try {
      renameSync(from.entry, to.entry);
    } catch (error) {
      removeEntry(to.entry, stats);
      throw error;
    }
  });
}
