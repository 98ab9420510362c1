/** Where things are: in the package, and in the user's own folders. */
import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { errnoOf } from "../sdk/errors.ts";
import { contains } from "../sdk/targets/path.ts";

export { contains };

/** This file is one level below the package's root, both as source and when built. */
export const inPackage = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** The XDG specification says to ignore a relative path. */
function userFolder(variable: string, fallback: string): string {
  const given = process.env[variable];
  return join(given && isAbsolute(given) ? given : join(homedir(), fallback), "nucleus");
}

export const defaultStateFolder = (): string => userFolder("XDG_STATE_HOME", ".local/state");
export const cacheFolder = (): string => userFolder("XDG_CACHE_HOME", ".cache");
export const configFolder = (): string => userFolder("XDG_CONFIG_HOME", ".config");
export const historyOf = (out: string): string => `${out}.history`;

/** The real path of something that may not exist yet. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!errnoOf(error) || dirname(path) === path) throw error;
    return join(realPath(dirname(path)), basename(path));
  }
}

/** Throws for one in a folder that may not be entered, which `existsSync` would call absent. */
export const isAbsent = (path: string): boolean => !statSync(path, { throwIfNoEntry: false });

/** Where a path leads, and the link itself if it is one. */
export function namesOf(written: string): [real: string, link: string] {
  const path = resolve(written);
  return [realPath(path), join(realPath(dirname(path)), basename(path))];
}

/** For a message: relative if it is below the working folder, unless that is the root, as a service's is. */
export const shown = (path: string): string =>
  process.cwd() !== "/" && contains(process.cwd(), path) ? relative(process.cwd(), path) || "." : path;

export const stateFolderOf = ({ stateDir }: { stateDir?: string }): string =>
  realPath(resolve(stateDir ?? defaultStateFolder()));
