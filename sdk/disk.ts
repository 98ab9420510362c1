/** Writes that say which file the disk refused, and leave no half of one. */
import { randomBytes } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { errnoOf } from "./errors.ts";

/** Node names the file when it cannot open one, but not when it cannot write to one. */
export function withPath(error: unknown, path: string): unknown {
  if (errnoOf(error) && error instanceof Error && !("path" in error))
    Object.assign(error, { path, message: `${error.message} '${path}'` });
  return error;
}

export function writing<Result>(path: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw withPath(error, path);
  }
}

interface Replacing {
  mode?: number;
  /** The caller holds a lock. The draft then has one name, so that what a kill has left is not kept for ever. */
  isAlone?: boolean;
  /** Asked once the new text is on the disk. If it is false, the file is left as it is. */
  isStillWanted?(): boolean;
}

/** Whole or not at all, and a link in its place is not followed. Gives whether it was done. */
export function replaceFile(
  file: string,
  text: string,
  { mode, isAlone, isStillWanted }: Replacing = {},
): boolean {
  const draft = isAlone ? `${file}.new` : `${file}.${randomBytes(4).toString("hex")}.new`;
  try {
    if (isAlone) rmSync(draft, { force: true });
    writing(file, () => writeFileSync(draft, text, { mode, flag: "wx", flush: true }));
    if (isStillWanted && !isStillWanted()) return false;
    renameSync(draft, file);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}
