/** A project's folder, from its making to its removal. */
import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type ProjectPlaces, projectsFolderOf } from "../places.ts";
import { discard } from "./disk.ts";

/** No project's name begins with a dot. */
const deleted = ".deleted-";
const incomingOf = ({ folder }: ProjectPlaces) => join(folder, "incoming");
const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);

export const checkpointOf = ({ state }: ProjectPlaces): string => join(state, "checkpoint.db");

/** Makes what is missing. */
export function layOut({ files, state }: ProjectPlaces): void {
  for (const folder of [files, state]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const keys = join(state, "keys");
  if (!lstatSync(keys, { throwIfNoEntry: false })) symlinkSync("../../../keys", keys);
}

/** Frees the name at once. What is `unlisted` had no row, and is kept for the operator to look at. */
export function setAside(root: string, { folder }: ProjectPlaces, why: "deleted" | "unlisted"): string {
  const aside = join(projectsFolderOf(root), `.${why}-${randomUUID()}`);
  if (existsSync(folder)) renameSync(folder, aside);
  return aside;
}

export type Scratch = ReturnType<typeof scratchIn>;

/** A folder on the project's own file system that no agent sees. */
export function scratchIn(places: ProjectPlaces) {
  const folder = join(incomingOf(places), randomUUID());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return { folder, [Symbol.asyncDispose]: () => discard(folder) };
}

/** What a server that was killed left half done. */
export function leftovers(root: string, projects: ProjectPlaces[]): string[] {
  const below = (folder: string, prefix = "") =>
    namesIn(folder).flatMap((name) => (name.startsWith(prefix) ? join(folder, name) : []));
  return [...below(projectsFolderOf(root), deleted), ...projects.flatMap((one) => below(incomingOf(one)))];
}
