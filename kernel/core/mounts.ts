/** A command's view of the disk, computed from the file handles that it is lent. */
import { NucleusError } from "../../sdk/errors.ts";
import { everything, findCover } from "../../sdk/targets/index.ts";
import type { Draft, Terms } from "./state.ts";

/** It holds for `path`, which is absolute, and for all below it that has no entry of its own. */
export interface PlannedMount {
  path: string;
  access: "none" | "read" | "write";
  /** In a writable mount: names, such as `.git`, that stay read-only. */
  protect?: string[];
}

const maxMounts = 256;
const [none, read, guardedWrite, write] = [0, 1, 2, 3];

/** A mount is readable with all of `readOps`, and writable with every `changing` op as well. */
export function mountAccess({ service, ops }: Terms, readOps: string[]) {
  const changing = [...service.ops].filter(([, op]) => !op.readOnly).map(([op]) => op);
  const canRead = readOps.every((op) => ops.includes(op));
  return { changing, canRead, canWrite: canRead && changing.every((op) => ops.includes(op)) };
}

function sourceOf({ name, terms }: Draft) {
  const { service, ask } = terms;
  const mount = service.policy?.mount;
  if (!mount)
    throw new NucleusError("invalid", `"${name}" is not a handle on files, so it cannot be mounted`);
  const { changing, canRead, canWrite } = mountAccess(terms, mount.readOps);
  // Without the leading slash, so that these are path targets like any other.
  const onHost = (target: string) =>
    `${mount.root}/${target === everything ? "" : target}`.replace(/^\/+|\/$/g, "") || everything;
  const [scope, except] = [terms.scope.map(onHost), terms.except.map(onHost)];

  function levelAt(path: string): number {
    if (!canRead || !findCover("path", scope, path) || findCover("path", except, path)) return none;
    const below = `/${path}`.slice(mount?.root.length).toLowerCase().split("/");
    if (!canWrite || protect.some((guarded) => below.includes(guarded))) return read;
    return protect.length > 0 ? guardedWrite : write;
  }
  const { protect } = mount;
  const asks = canRead && ask.some((op) => canWrite || !changing.includes(op));
  return { points: [...scope, ...except], levelAt, protect, asks };
}

/**
 * Each path gets the best access that any single handle gives. Parents come before their children.
 * `asks` is true if a handle wants approval for any op that its mount would confer.
 */
export function planMounts(loans: Draft[]): { mounts: PlannedMount[]; asks: boolean } {
  const sources = loans.map(sourceOf);
  const points = [...new Set(sources.flatMap((source) => source.points))];
  if (points.length > maxMounts) {
    throw new NucleusError("limit", `a command's handles name at most ${maxMounts} paths in all`);
  }

  const planned: { point: string; level: number; mount: PlannedMount }[] = [];
  const depthOf = (point: string) => (point === everything ? 0 : point.length);
  for (const point of points.sort((a, b) => depthOf(a) - depthOf(b) || (a < b ? -1 : 1))) {
    const level = Math.max(...sources.map(({ levelAt }) => levelAt(point)));
    const around = planned.findLast((outer) => findCover("path", [outer.point], point));
    if (level === (around?.level ?? none)) continue;
    const mount: PlannedMount = {
      path: point === everything ? "/" : `/${point}`,
      access: level === none ? "none" : level === read ? "read" : "write",
    };
    if (level === guardedWrite) mount.protect = [...new Set(sources.flatMap(({ protect }) => protect))];
    planned.push({ point, level, mount });
  }
  return { mounts: planned.map(({ mount }) => mount), asks: sources.some(({ asks }) => asks) };
}
