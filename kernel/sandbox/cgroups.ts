/** Exact limits on memory and tasks, where the host lets this process make cgroups below its own. */
import { randomBytes } from "node:crypto";
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoOf, ifPossible } from "../../sdk/errors.ts";
import { childrenOf, type Excess } from "./watchdog.ts";

interface Cgroup {
  /** A process joins by writing 0 to each of these. */
  entrances: string[];
  setMemory(megabytes: number): void;
  /** The limit that it has run into, if any. */
  excess(): Excess | undefined;
  remove(): Promise<void>;
}

interface Parents {
  version: 1 | 2;
  memory: string;
  pids: string;
}

const prefix = "nucleus-";
const kernelLeaf = "nucleus.kernel";
const staleAfterMs = 10_000;
const read = (folder: string, file: string) => readFileSync(join(folder, file), "utf8");

/** This process's cgroup for a version 1 controller, or with none given, for version 2. */
export function ownFolder(controller?: string): string | undefined {
  const listed = controller ? `\\d+:(?:[^:]*,)?${controller}(?:,[^:]*)?` : "0:";
  const own = new RegExp(`^${listed}:(.*)$`, "m").exec(read("/proc/self", "cgroup"))?.[1];
  const type = controller ? `cgroup \\S+ \\S*\\b${controller}\\b` : "cgroup2 ";
  const mounted = new RegExp(`^\\S+ \\S+ \\S+ (\\S+) (\\S+) .* - ${type}`, "m");
  const [, root, mountPoint] = mounted.exec(read("/proc/self", "mountinfo")) ?? [];
  if (!own || !root || !mountPoint) return undefined;
  const folder = join(mountPoint, relative(root, own));
  accessSync(folder, constants.W_OK);
  return folder;
}

/** Version 2 limits the children only of a cgroup with no process in it. So we step down, if we are alone there. */
function claim(own: string): string | undefined {
  const folder = basename(own) === kernelLeaf ? dirname(own) : own;
  const hasBoth = (file: string) =>
    ["memory", "pids"].every((name) => read(folder, file).split(/\s/).includes(name));
  if (hasBoth("cgroup.subtree_control")) return folder;
  const members = read(folder, "cgroup.procs").split("\n").filter(Boolean).map(Number);
  const ours = [process.pid, ...childrenOf(process.pid)];
  if (!hasBoth("cgroup.controllers") || members.some((pid) => !ours.includes(pid))) return undefined;
  mkdirSync(join(folder, kernelLeaf), { recursive: true });
  for (const pid of members) writeFileSync(join(folder, kernelLeaf, "cgroup.procs"), String(pid));
  writeFileSync(join(folder, "cgroup.subtree_control"), "+memory +pids");
  return folder;
}

function findParents(): Parents | undefined {
  try {
    const [memory, pids] = [ownFolder("memory"), ownFolder("pids")];
    if (memory && pids) return { version: 1, memory, pids };
    const own = ownFolder();
    const folder = own && claim(own);
    return folder ? { version: 2, memory: folder, pids: folder } : undefined;
  } catch (error) {
    if (!errnoOf(error)) throw error;
    return undefined;
  }
}

/** False while the cgroup still has a process in it. */
function tryRemove(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch (error) {
    return errnoOf(error) === "ENOENT";
  }
}

/** A kernel that was killed leaves its empty cgroups behind. */
function sweep(parent: string): void {
  for (const name of readdirSync(parent).filter((entry) => entry.startsWith(prefix))) {
    const madeAt = statSync(join(parent, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - madeAt > staleAfterMs) tryRemove(join(parent, name));
  }
}

/** Another run's sweep may remove a cgroup as soon as it is empty. */
const counts = (folder: string, file: string, counter: RegExp) =>
  ifPossible(() => counter.test(read(folder, file)));

function make({ version, ...parents }: Parents, memoryMb: number, tasks: number): Cgroup {
  const name = prefix + randomBytes(8).toString("hex");
  const memory = join(parents.memory, name);
  const pids = join(parents.pids, name);
  const folders = [...new Set([memory, pids])];
  for (const folder of folders) mkdirSync(folder);

  const present = (...files: string[]) => files.map((file) => join(memory, file)).filter(existsSync);
  const limits =
    version === 1 ? present("memory.limit_in_bytes", "memory.memsw.limit_in_bytes") : present("memory.max");
  writeFileSync(join(pids, "pids.max"), String(tasks));
  for (const file of limits) writeFileSync(file, `${memoryMb}M`);
  if (version === 2) for (const file of present("memory.swap.max")) writeFileSync(file, "0");

  return {
    entrances: folders.map((folder) => join(folder, version === 1 ? "tasks" : "cgroup.procs")),
    setMemory(megabytes) {
      // Memory plus swap may never be below memory, so it is raised first.
      for (const file of limits.toReversed()) writeFileSync(file, `${megabytes}M`);
    },
    excess() {
      if (counts(memory, version === 1 ? "memory.oom_control" : "memory.events", /^oom_kill [1-9]/m))
        return "memory";
      return counts(pids, "pids.events", /^max [1-9]/m) ? "tasks" : undefined;
    },
    async remove() {
      for (let tries = 0; tries < 100 && !folders.every(tryRemove); tries++) await sleep(1 + tries);
    },
  };
}

/** Gives nothing where cgroups cannot be used. */
export function findCgroups():
  | (((memoryMb: number, tasks: number) => Cgroup) & { version: number })
  | undefined {
  const parents = findParents();
  if (!parents) return undefined;
  for (const folder of new Set([parents.memory, parents.pids])) sweep(folder);
  return Object.assign((memoryMb: number, tasks: number) => make(parents, memoryMb, tasks), {
    version: parents.version,
  });
}
