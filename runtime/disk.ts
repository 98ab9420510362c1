/** Tells a disk's fault from ours, and says what a person can do about it. */
import { accessSync, constants, existsSync, mkdirSync, statfsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { errnoOf, messageOf } from "../sdk/errors.ts";
import { SetupError } from "./errors.ts";

const makeRoom = "Make room there, and try again.";
const allow = "Correct its owner or its mode, or name another place.";
const cures: Record<string, string> = {
  ENOSPC: makeRoom,
  EDQUOT: `Your disk quota is used up. ${makeRoom}`,
  EROFS: "Mount it writable, or name another place.",
  EACCES: allow,
  EPERM: allow,
  EIO: "Check that disk.",
};

export const cureFor = (error: unknown): string | undefined => cures[errnoOf(error) ?? ""];

/** A `SetupError` for a disk's fault. Of a fault and those of the clean-up after it, it takes the first. */
export function explained(error: unknown): unknown {
  if (error instanceof SuppressedError) return explained(error.suppressed);
  const cure = cureFor(error);
  return cure ? new SetupError(`${messageOf(error)}. ${cure}`) : error;
}

/** With those above it. Gives the first that it made. */
export function makeFolder(folder: string, mode?: number): string | undefined {
  try {
    return mkdirSync(folder, { recursive: true, mode });
  } catch (error) {
    // For a read-only disk or a quota, Node says ENOENT. Asked for one folder alone, it throws the true cause.
    let first = resolve(folder);
    while (!existsSync(dirname(first))) first = dirname(first);
    if (errnoOf(error) === "ENOENT") mkdirSync(first, mode);
    throw error;
  }
}

export const makePrivateFolder = (folder: string): string | undefined => makeFolder(folder, 0o700);

/** A write that fails mostly gives back what it took, so a disk that has just refused one is seldom quite full. */
export function isNearlyFull(folder: string): boolean {
  const { bavail, bsize, blocks, ffree, files } = statfsSync(folder);
  // Some file systems have no count of either, and give 0.
  return (blocks > 0 && bavail * bsize < 16 << 20) || (files > 0 && ffree < 64);
}

/** As Node would report it. */
export const noSpaceIn = (path: string): Error =>
  Object.assign(new Error(`ENOSPC: no space left on device, write '${path}'`), {
    ...{ errno: -28, code: "ENOSPC", path },
  });

/** The system's reason, for a library that gives none of its own. */
export function whyNotWritable(file: string): unknown {
  try {
    for (const path of [dirname(file), file, `${file}-wal`, `${file}-shm`].filter(existsSync))
      accessSync(path, constants.R_OK | constants.W_OK);
    return isNearlyFull(dirname(file)) ? noSpaceIn(file) : undefined;
  } catch (error) {
    return error;
  }
}
