import { readFileSync } from "node:fs";
import { childrenOf } from "../kernel/sandbox/watchdog.ts";
import { errnoOf } from "../sdk/errors.ts";

/** Resident megabytes that no file backs. */
export const memoryOf = (pid: number): number =>
  Number(/^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;

export const memoryOfTree = (pid: number): number =>
  childrenOf(pid).reduce((sum, child) => sum + memoryOfTree(child), memoryOf(pid));

/** Megabytes, with each shared page divided among the processes that share it. One that has ended has none. */
export function proportionalMemoryOf(pid: number): number {
  try {
    return Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0) / 1024;
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ESRCH") return 0;
    throw error;
  }
}

export const treeOf = (pid: number): number[] => [pid, ...childrenOf(pid).flatMap(treeOf)];
