/** Lays the core's plan over the disk as it is now. */
import { openSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { ifPossible, NucleusError } from "../../../sdk/errors.ts";
import { contains } from "../../../sdk/targets/path.ts";
import type { PlannedMount } from "../../core/mounts.ts";
import { createView, type Mount, type System, type View } from "../view.ts";
import type { CommandProxy } from "./proxy.ts";
import { walk } from "./walk.ts";

/** A path that has less access than the mount around it, and so must be watched. */
export interface Guard {
  path: string;
  around: PlannedMount;
  /** It is covered by a mount of its own. Otherwise it is absent, or leads through a link. */
  covered: boolean;
  /** A protected name, which the command may use for as long as it runs. */
  onlyAtEnd: boolean;
  /** What the walk to it found. */
  found: { path: string; stats: Stats; link?: string };
}

export interface Surroundings {
  system: System;
  toolchains: Mount[];
  /** A folder with the passwd, group and hosts that commands see. */
  etc: string;
}

const ranks = { none: 0, read: 1, write: 2 };
const maxFoldersSearched = 500;
const ownPaths = /^\/(proc|dev(?!\/shm(\/|$)))(\/|$)/;

/** None if it has gone, or is a file, or is closed to us and so to git. */
const entriesOf = (folder: string) => ifPossible(() => readdirSync(folder, { withFileTypes: true })) ?? [];

/** Those at the top, whether or not they exist, and those that a search of the nearest folders finds. */
function protectedPaths({ path: top, protect = [] }: PlannedMount, plan: PlannedMount[]): string[] {
  const found = new Set(protect.map((name) => join(top, name)));
  const folders = protect.length > 0 ? [top] : [];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const isProtected = protect.includes(entry.name);
      const isSearched =
        folders.length < maxFoldersSearched && entry.isDirectory() && entry.name !== "node_modules";
      if (!isProtected && !isSearched) continue;
      const path = join(folder, entry.name);
      if (isProtected) found.add(path);
      else if (!plan.some((mount) => mount.path === path) && !ownPaths.test(path)) folders.push(path);
    }
  }
  return [...found].filter((path) => !plan.some((mount) => mount.path === path));
}

function applyPlan(view: View, plan: PlannedMount[], afterRoot: () => void, toolchains: Mount[]) {
  const guards: Guard[] = [];
  const placed: PlannedMount[] = [];
  const folders: string[] = [];
  const pinned = new Set<string>();

  /** A mount point cannot be renamed, so no folder above a mask can carry what it hides to another path. */
  function pinAncestors(path: string, around: PlannedMount): void {
    const parent = dirname(path);
    if (around.access !== "write" || parent === around.path || pinned.has(parent)) return;
    pinAncestors(parent, around);
    pinned.add(parent);
    walk(parent, ({ pin, complete, stats }) => {
      if (!complete || !stats.isDirectory())
        throw new Error(`${parent} changed while the command was starting`);
      view.bind(pin(), parent, true);
    });
  }

  function place(mount: PlannedMount, onlyAtEnd: boolean): void {
    const { path, access } = mount;
    const around = placed.findLast((outer) => contains(outer.path, path));
    walk(path, ({ complete, stats, entry, pin, path: reached }) => {
      const covered = complete && !stats.isSymbolicLink();
      if (around && ranks[access] < ranks[around.access]) {
        const link = stats.isSymbolicLink() ? readlinkSync(entry) : undefined;
        guards.push({ path, around, covered, onlyAtEnd, found: { path: reached, stats, link } });
      }
      if (!covered || (access === "none" && !around)) return;
      if (around) pinAncestors(path, around);
      if (access !== "none") view.bind(pin(), path, access === "write");
      else if (stats.isDirectory()) view.emptyFolder(path);
      // Not /dev/null, which git cannot read as a tracked file.
      else view.add("--ro-bind-data", view.pass(openSync("/dev/null", "r")), path);
      placed.push(mount);
      if (stats.isDirectory() && access !== "none") folders.push(path);
    });
  }

  const guarded = plan.flatMap((mount) => protectedPaths(mount, plan));
  const steps = [
    ...plan.map((mount) => ({ path: mount.path, run: () => place(mount, false) })),
    ...guarded.map((path) => ({ path, run: () => place({ path, access: "read" }, true) })),
    { path: "/", run: afterRoot },
    ...toolchains.map((mount) => ({ path: mount.at, run: () => view.mount(mount) })),
  ];
  for (const { run } of steps.sort((a, b) => a.path.length - b.path.length)) run();
  return { guards, folders };
}

/** Throws if the plan cannot be applied as it stands. */
export function layOut(
  plan: PlannedMount[],
  cwd: string | undefined,
  scratchMb: number,
  surroundings: Surroundings,
  proxy?: CommandProxy,
) {
  const { system, etc } = surroundings;
  const own = plan.find(({ path, access }) => access !== "none" && ownPaths.test(path));
  if (own)
    throw new NucleusError("invalid", `${own.path} cannot be mounted: a command has its own /proc and /dev`);

  const granted = (path: string) =>
    (plan.findLast((mount) => contains(mount.path, path))?.access ?? "none") !== "none";
  const node = proxy ? system.node.map((path) => ({ source: path, at: path })) : [];
  // Where a handle shows a toolchain already, a mount would only uncover what the plan masks there.
  const toolchains = [
    ...surroundings.toolchains,
    ...node.filter(({ at }) => !surroundings.toolchains.some((tools) => contains(tools.at, at))),
  ].filter(({ at }) => !granted(at));
  const view = createView();

  function addSystem(): void {
    if (!granted("/")) {
      system.addFolders(view);
      if (proxy) system.addAuthorities(view);
      for (const name of ["passwd", "group", "hosts"]) {
        view.add("--file", view.pass(openSync(join(etc, name), "r")), `/etc/${name}`);
      }
    }
    system.addScratch(view, scratchMb, granted("/tmp") ? ["/dev/shm"] : undefined);
    proxy?.addTo(view);
    // The folders that lead to a mount under /tmp must not take writes that would then be lost.
    const underTmp = [...plan, ...toolchains.map(({ at }) => ({ path: at }))].flatMap(
      ({ path }) => /^\/tmp\/[^/]+(?=\/)/.exec(path) ?? [],
    );
    for (const path of new Set(underTmp)) if (!granted(path)) view.emptyFolder(path);
  }

  try {
    const { guards, folders } = applyPlan(view, plan, addSystem, toolchains);
    view.add("--chdir", cwd ?? folders[0] ?? "/tmp");
    // Where a handle shows the host's /tmp, a command still needs somewhere of its own to write.
    const env: Record<string, string> = granted("/tmp") ? { TMPDIR: "/dev/shm", HOME: "/dev/shm" } : {};
    return { view, guards, env };
  } catch (error) {
    view.close();
    throw error;
  }
}
