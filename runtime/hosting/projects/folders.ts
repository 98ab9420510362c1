/** A project's folder, from its making to its removal. */

import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, renameSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { makePrivateFolder } from "../../disk.ts";
import { placeOf } from "../../memory/place.ts";
import {
  isDeleted,
  namesInFolder,
  type ProjectPlaces,
  projectsFolderOf,
  scratchFolderOf,
} from "../places.ts";
import { discard } from "./disk.ts";

const incomingOf = ({ folder }: ProjectPlaces) => join(folder, "incoming");

export const checkpointOf = ({ state }: ProjectPlaces): string => join(state, "checkpoint.db");

/** What counts against its quota: its files, its records and memory, and its runs' temporary files. */
export const countedIn = (places: ProjectPlaces): string[] => [
  places.files,
  places.state,
  scratchFolderOf(places, ""),
];

/** A memory is named after its project's real path, which a restore or a move changes. This state has only the one. */
function adoptMemory({ files, state }: ProjectPlaces): void {
  const { folder } = placeOf({ project: files, stateFolder: state, settings: {} });
  const [only, other] = namesInFolder(dirname(folder));
  if (only && !other && !existsSync(folder)) renameSync(join(dirname(folder), only), folder);
}

/** Makes what is missing. */
export function layOut(places: ProjectPlaces): void {
  for (const folder of countedIn(places)) makePrivateFolder(folder);
  adoptMemory(places);
  const keys = join(places.state, "keys");
  if (!lstatSync(keys, { throwIfNoEntry: false })) symlinkSync("../../../keys", keys);
}

/** Frees the name at once. What is `unlisted` had no row, and is kept for the operator to look at. */
export function setAside(root: string, { folder }: ProjectPlaces, why: "deleted" | "unlisted"): string {
  const aside = join(projectsFolderOf(root), `.${why}-${randomUUID()}`);
  if (existsSync(folder)) renameSync(folder, aside);
  return aside;
}

/** A folder on the project's own file system that no agent sees. */
export function scratchIn(places: ProjectPlaces) {
  const folder = join(incomingOf(places), randomUUID());
  makePrivateFolder(folder);
  return { folder, [Symbol.asyncDispose]: () => discard(folder) };
}

/** Moves what a killed server left half done out of the way of new work, and gives all that is to be discarded. */
export function sweep(root: string, projects: ProjectPlaces[]): string[] {
  const below = (folder: string) => namesInFolder(folder).map((name) => join(folder, name));
  for (const places of projects)
    for (const left of below(scratchFolderOf(places, "")))
      renameSync(left, join(scratchIn(places).folder, "left"));
  return [
    ...below(projectsFolderOf(root)).filter((path) => isDeleted(basename(path))),
    ...projects.map(incomingOf).flatMap(below),
  ];
}
