import { closeSync, constants, fstatSync, openSync, type Stats } from "node:fs";
import { errnoOf } from "../../../sdk/errors.ts";
import { O_PATH } from "../view.ts";

/** How far a path exists, with no link followed. */
export interface Reached {
  path: string;
  stats: Stats;
  /** The whole path exists, though its end may be a link. */
  complete: boolean;
  /** Names it through its open folder. Valid only during `use`. */
  entry: string;
  /** A new descriptor for it, which the caller closes. */
  pin(): number;
}

export const throughDescriptor = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

/**
 * Opens `path` a segment at a time. Only absence stops the walk quietly: a folder that cannot be searched
 * throws, since it may hide something that must be masked. `onFolder` sees each folder before it is entered.
 */
export function walk<Result>(
  path: string,
  use: (reached: Reached) => Result,
  onFolder?: (entry: string, stats: Stats) => void,
): Result {
  let current = openSync("/", O_PATH);
  const opened = [current];
  let reached = { path: "/", stats: fstatSync(current), entry: "/" };
  try {
    for (const name of path.split("/").filter(Boolean)) {
      if (!reached.stats.isDirectory()) break;
      onFolder?.(throughDescriptor(current), reached.stats);
      const entry = `${throughDescriptor(current)}/${name}`;
      try {
        current = openSync(entry, O_PATH | constants.O_NOFOLLOW);
      } catch (error) {
        if (errnoOf(error) === "ENOENT") break;
        throw new Error(`${reached.path} cannot be searched (${errnoOf(error)})`);
      }
      opened.push(current);
      reached = {
        path: `${reached.path === "/" ? "" : reached.path}/${name}`,
        stats: fstatSync(current),
        entry,
      };
    }
    return use({
      ...reached,
      complete: reached.path === path,
      pin: () => openSync(throughDescriptor(current), O_PATH),
    });
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}
