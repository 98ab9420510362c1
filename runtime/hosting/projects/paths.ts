/** The paths that an operator may show to a project's runs. A run's own kernel guards only that project's state. */
import { resolve } from "node:path";
import { cacheFolder, contains, inPackage, namesOf, realPath } from "../../places.ts";
import { fromHome } from "../../settings/file.ts";
import { linksOnTheWay } from "../../settings/links.ts";
import { reachesOf } from "../../settings/paths.ts";
import type { Settings } from "../../settings/schema.ts";

export interface Shown {
  written: string;
  write: boolean;
}

export interface Guarded {
  /** The server's state folder. */
  root: string;
  /** Keys, and the files that configure the server. */
  privateFiles: string[];
}

/** Stands for the name of a project where a check is of them all. None can have it. */
export const anyProject = "*";

/** Every path by which these settings give anything of the disk. */
export function shownBy(settings: Settings): Shown[] {
  const { toolchains = [], skills = [], tools = {} } = settings;
  const as = (write: boolean) => (written: string) => ({ written, write });
  return [
    ...reachesOf(settings).flatMap(({ read = [], write = [] }) => [
      ...read.map(as(false)),
      ...write.map(as(true)),
    ]),
    ...[...toolchains, ...skills].map(as(false)),
    ...Object.values(tools)
      .flatMap((tool) => Object.values((typeof tool === "object" && tool.folders) || {}))
      .map(({ path, write = false }) => as(write)(path)),
  ];
}

const absolute = (files: string, { written }: Shown) =>
  resolve(files, fromHome(written.replace(/^\$\{workspaceFolder\}/, ".")));
const overlap = (one: string, other: string) => contains(one, other) || contains(other, one);

/** The real paths, outside the project, that these let agents change. */
export const writableOutside = (shown: Shown[], files: string): string[] =>
  shown
    .flatMap((one) => (one.write ? absolute(files, one) : []))
    .filter((path) => !contains(files, path))
    .map(realPath);

/**
 * Why a run whose project is at `files` may not be shown this, if so. `writable` are the folders that any project's
 * agents may change, where they could put a link in the place of whatever lies below.
 */
export function faultOf(
  shown: Shown,
  files: string,
  guarded: Guarded,
  writable: string[],
): string | undefined {
  const path = absolute(files, shown);
  // A run refuses the links that its own agents could have made.
  if (contains(files, path)) return undefined;
  const names = namesOf(path);
  const touches = (places: string[]) =>
    places.flatMap(namesOf).some((place) => names.some((name) => overlap(name, place)));
  if (touches([guarded.root])) return "contains or lies in the server's state folder";
  if (touches(guarded.privateFiles)) return "is or contains a key file, or a file that configures the server";
  if (names.some((name) => /^\/(proc|dev|sys)(\/|$)/.test(name))) return "is the system's own";
  if (shown.write && touches([inPackage(""), cacheFolder(), process.execPath]))
    return "would let agents change programs that the server runs";
  const isBelow = (name: string) => writable.some((folder) => folder !== name && contains(folder, name));
  if ([...names, ...linksOnTheWay(path)].some(isBelow))
    return "lies in a folder that agents may change, so they could make it a link. Name that whole folder";
  return undefined;
}
