/**
 * Agents change a project's folder while it is served. So each name is opened through its open folder, a link is never
 * followed, and what was looked at is what is used, whatever has since taken its name.
 */
import { chmodSync, closeSync, constants, fstatSync, mkdirSync, openSync, type Stats } from "node:fs";
import { throughDescriptor } from "../../../kernel/sandbox/command/walk.ts";
import { O_PATH } from "../../../kernel/sandbox/view.ts";
import { errnoOf } from "../../../sdk/errors.ts";
import { snapshotLimits } from "../../changes/snapshot.ts";
import { clipped, inert } from "../../text.ts";
import { Refusal } from "../refusal.ts";

export interface Pinned extends Disposable {
  /** Names this very file, for as long as it is pinned. */
  path: string;
  stats: Stats;
}

export const quoted = (path: string | string[]): string =>
  `"${inert(clipped([path].flat().join("/") || ".", 200))}"`;

/** Refuses a path that is absolute or has `..`. The top of the project has no segments. */
export function segmentsOf(path: string): string[] {
  const segments = path.split("/").filter((name) => name !== "" && name !== ".");
  const fault =
    ((path.startsWith("/") || segments.includes("..")) && "leads out of the project") ||
    (path.includes("\0") && "holds a NUL character") ||
    (segments.some((name) => Buffer.byteLength(name) > 255) && "has a name of over 255 bytes") ||
    ((Buffer.byteLength(path) > 3000 || segments.length > snapshotLimits.depth) && "is too long");
  if (fault) throw new Refusal("invalid", `the path ${quoted(path)} ${fault}.`);
  return segments;
}

/** A name need not be UTF-8. */
export const below = ({ path }: Pick<Pinned, "path">, name: string | Buffer): Buffer =>
  Buffer.concat([Buffer.from(`${path}/`), Buffer.from(name)]);

/** Nothing if there is no such entry. Pinning a FIFO does not open it. */
export function pin(entry: string | Buffer): Pinned | undefined {
  try {
    const descriptor = openSync(entry, O_PATH | constants.O_NOFOLLOW);
    const path = throughDescriptor(descriptor);
    return { path, stats: fstatSync(descriptor), [Symbol.dispose]: () => closeSync(descriptor) };
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** A command may have closed a file or a folder to its owner, and that must not keep it from the project's members. */
export function allow(pinned: Pinned, access: "read" | "change"): Pinned {
  const { path, stats } = pinned;
  const bits = stats.isDirectory() ? (access === "read" ? 0o500 : 0o700) : stats.isFile() ? 0o400 : 0;
  if ((stats.mode & bits) !== bits) chmodSync(path, (stats.mode & 0o777) | bits);
  return pinned;
}

export function kindOf(stats: Stats): "file" | "folder" | "link" | "other" {
  if (stats.isSymbolicLink()) return "link";
  return stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
}

export const missing = (path: string[]) => new Refusal("not_found", `the project has no ${quoted(path)}.`);

export function notA(wanted: "file" | "folder", path: string[], stats: Stats): Refusal {
  const is = {
    file: "a file",
    folder: "a folder",
    link: "a link, and links are not followed",
    other: "a FIFO, socket or device",
  };
  return new Refusal("conflict", `${quoted(path)} is not a ${wanted}: it is ${is[kindOf(stats)]}.`);
}

function enter(above: Pinned, path: string[], create: boolean): Pinned {
  const entry = below(above, path.at(-1) ?? "");
  let found = pin(entry);
  if (!found && create) {
    allow(above, "change");
    try {
      mkdirSync(entry);
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    }
    found = pin(entry);
  }
  if (!found) throw missing(path);
  if (found.stats.isDirectory()) return allow(found, "read");
  found[Symbol.dispose]();
  throw notA("folder", path, found.stats);
}

/** `files` is the project's folder, which no agent can replace. */
export function pinFolder(files: string, path: string[], create = false): Pinned {
  let reached = pin(files);
  if (!reached) throw missing([]);
  allow(reached, "read");
  for (let depth = 1; depth <= path.length; depth++) {
    using above: Pinned = reached;
    reached = enter(above, path.slice(0, depth), create);
  }
  return reached;
}

/** The system's own words would name a path of the host. */
export function asRefusal(error: unknown): never {
  if (/^(ENOENT|ENOTDIR|EISDIR|EEXIST|ENOTEMPTY|ELOOP|EBUSY|EACCES)$/.test(errnoOf(error) ?? ""))
    throw new Refusal("conflict", "the project's files were changed meanwhile. Try again.");
  throw error;
}
