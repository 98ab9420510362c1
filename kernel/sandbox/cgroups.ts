/** Exact limits on memory and tasks, where the host lets this process make version 1 cgroups below its own. */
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
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export interface Cgroup {
  /** A process joins by writing 0 to each of these. */
  entrances: string[];
  setMemory(megabytes: number): void;
  ranOutOfMemory(): boolean;
  remove(): Promise<void>;
}

const prefix = "nucleus-";
const staleAfterMs = 10_000;

function ownFolder(controller: string): string | undefined {
  const membership = new RegExp(`^\\d+:(?:[^:]*,)?${controller}(?:,[^:]*)?:(.*)$`, "m");
  const own = membership.exec(readFileSync("/proc/self/cgroup", "utf8"))?.[1];
  const mounted = new RegExp(`^\\S+ \\S+ \\S+ (\\S+) (\\S+) .* - cgroup \\S+ \\S*\\b${controller}\\b`, "m");
  const [, root, mountPoint] = mounted.exec(readFileSync("/proc/self/mountinfo", "utf8")) ?? [];
  if (!own || !root || !mountPoint) return undefined;
  const folder = join(mountPoint, relative(root, own));
  try {
    accessSync(folder, constants.W_OK);
    return folder;
  } catch {
    return undefined;
  }
}

/** False while the cgroup still has a process in it. */
function tryRemove(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return !existsSync(folder);
  }
}

/** A kernel that was killed leaves its empty cgroups behind. */
function sweep(parent: string): void {
  for (const name of readdirSync(parent).filter((entry) => entry.startsWith(prefix))) {
    const madeAt = statSync(join(parent, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - madeAt > staleAfterMs) tryRemove(join(parent, name));
  }
}

/** Gives nothing where cgroups cannot be used. */
export function findCgroups(): ((memoryMb: number, tasks: number) => Cgroup) | undefined {
  const memoryParent = ownFolder("memory");
  const tasksParent = ownFolder("pids");
  if (!memoryParent || !tasksParent) return undefined;
  sweep(memoryParent);
  sweep(tasksParent);

  return (memoryMb, tasks) => {
    const name = prefix + randomBytes(8).toString("hex");
    const memory = join(memoryParent, name);
    const pids = join(tasksParent, name);
    const folders = [...new Set([memory, pids])];
    for (const folder of folders) mkdirSync(folder);

    const limits = ["memory.limit_in_bytes", "memory.memsw.limit_in_bytes"]
      .map((file) => join(memory, file))
      .filter(existsSync);
    writeFileSync(join(pids, "pids.max"), String(tasks));
    for (const file of limits) writeFileSync(file, `${memoryMb}M`);

    return {
      entrances: folders.map((folder) => join(folder, "tasks")),
      setMemory(megabytes) {
        // Memory plus swap may never be below memory, so it is raised first.
        for (const file of limits.toReversed()) writeFileSync(file, `${megabytes}M`);
      },
      ranOutOfMemory: () =>
        existsSync(memory) &&
        /^oom_kill [1-9]/m.test(readFileSync(join(memory, "memory.oom_control"), "utf8")),
      async remove() {
        for (let tries = 0; tries < 200 && !folders.every(tryRemove); tries++) await sleep(1 + tries);
      },
    };
  };
}
