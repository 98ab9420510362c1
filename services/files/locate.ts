/**
 * Finds a target one segment at a time, each opened relative to the folder before it and never through
 * a link. Links are read and checked here, so swapping one in during the walk leads nowhere.
 */
import { closeSync, constants, lstatSync, openSync, readlinkSync, type Stats } from "node:fs";
import { isAbsolute, join } from "node:path";
import { errnoOf, NucleusError } from "../../sdk/errors.ts";
import { covers, everything, findCover } from "../../sdk/targets/index.ts";

export interface Bounds {
  /** The root's mount point, which nothing can swap, and its path on the host, which absolute links name. */
  root: string;
  hostRoot: string;
  scope: readonly string[];
  except: readonly string[];
  /** Told each name that the target goes by: at every link on the way, and where it really is. */
  onName(path: string): void;
}

export interface Place {
  /** Where the target really is, relative to the root. */
  real: string;
  /** Names the entry through its open folder. Valid only during `use`. */
  entry: string;
  folder: string;
  /** Of the entry itself, if there is one. */
  stats?: Stats;
}

const O_PATH = 0o10000000;
const maxLinks = 40;

export const openFolder = (path: string): number =>
  openSync(path, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW);

export const pathOfDescriptor = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

const segmentsOf = (path: string) => path.split("/").filter((segment) => segment !== "" && segment !== ".");

// The same words for every way out, so that a refusal says nothing of what lies there.
const leadsOut = () => new NucleusError("denied", "a link on the way leads outside the grant");

/** A walk may pass through the folders above its scope, but may end only inside it. */
function requireInside({ scope, except }: Bounds, path: string, passing: boolean): void {
  const inside =
    findCover("path", scope, path) || (passing && scope.some((entry) => covers("path", path, entry)));
  if (!inside || findCover("path", except, path)) throw leadsOut();
}

/** The rest of a walk that has left the root, if by its text alone it comes back in. */
function reenter({ hostRoot }: Bounds, from: string, rest: string[]): string[] {
  const wanted = segmentsOf(hostRoot);
  const reached = segmentsOf(from);
  for (const [index, segment] of ["", ...rest].entries()) {
    if (segment === "..") reached.pop();
    else if (segment) reached.push(segment);
    if (reached.some((part, depth) => part !== wanted[depth])) break;
    if (reached.length === wanted.length) return rest.slice(index);
  }
  throw leadsOut();
}

function linkText(entry: string): string {
  try {
    return readlinkSync(entry);
  } catch (error) {
    if (errnoOf(error) === "EINVAL")
      throw new NucleusError("failed", "the path changed while it was being opened");
    throw error;
  }
}

/** With `follow` false, a link in the last segment is the target itself. */
export function locate<Result>(
  bounds: Bounds,
  target: string,
  follow: boolean,
  use: (place: Place) => Result,
): Result {
  const trail: { real: string; descriptor: number }[] = [];
  const leave = (depth: number) => {
    for (const { descriptor } of trail.splice(depth)) closeSync(descriptor);
  };

  try {
    let pending = segmentsOf(target);
    for (let links = 0; ; ) {
      const name = pending.shift();
      if (name === "..") {
        if (trail.length === 0) pending = reenter(bounds, join(bounds.hostRoot, ".."), pending);
        else leave(trail.length - 1);
        continue;
      }

      const above = trail.at(-1);
      const last = pending.length === 0;
      const folder = above ? pathOfDescriptor(above.descriptor) : bounds.root;
      const entry = `${folder}/${name ?? "."}`;
      const real = above && name ? `${above.real}/${name}` : (name ?? above?.real ?? everything);
      requireInside(bounds, real, !last);
      const stats = lstatSync(entry, { throwIfNoEntry: false });

      if (stats?.isSymbolicLink() && (follow || !last)) {
        if (++links > maxLinks) throw new NucleusError("invalid", "its links form a loop");
        bounds.onName(pending.includes("..") ? real : [real, ...pending].join("/"));
        const text = linkText(entry);
        pending = [...segmentsOf(text), ...pending];
        if (!isAbsolute(text)) continue;
        pending = reenter(bounds, "/", pending);
        leave(0);
      } else if (last || name === undefined) {
        bounds.onName(real);
        return use({ real, entry, folder, stats });
      } else trail.push({ real, descriptor: openFolder(entry) });
    }
  } finally {
    leave(0);
  }
}
