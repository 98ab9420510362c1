/** The layout of a server's state folder. Each project has a state folder of its own, so no database holds two. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { errnoOf } from "../../sdk/errors.ts";

export const serverStoreName = "server.db";
export const configFileOf = (root: string): string => join(root, "server.json");
export const projectsFolderOf = (root: string): string => join(root, "projects");

/** What `setAside` has moved for deletion. No project's name begins with a dot. */
export const isDeleted = (name: string): boolean => name.startsWith(".deleted-");

/** None if there is no such folder. */
export function namesInFolder(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

export interface ProjectPlaces {
  folder: string;
  /** What agents and members work on. */
  files: string;
  /** The `stateDir` of its runs. Its `keys` is a link to the server's, so that one key signs every seal. */
  state: string;
}

export function placesOf(root: string, project: string): ProjectPlaces {
  const folder = join(projectsFolderOf(root), project);
  return { folder, files: join(folder, "files"), state: join(folder, "state") };
}

/** What a run's next attempt needs, and its temporary files. Both can go once the run is deleted. */
export const keptFolderOf = ({ state }: ProjectPlaces, run: string): string => join(state, "kept", run);
export const scratchFolderOf = ({ folder }: ProjectPlaces, run: string): string =>
  join(folder, "scratch", run);

/** `records` is the id of one run of the kernel. */
export const recordsFolderOf = (root: string, project: string, records: string): string =>
  join(placesOf(root, project).state, "runs", records);
