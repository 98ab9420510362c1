import { readFileSync } from "node:fs";
import { childrenOf } from "../kernel/sandbox/watchdog.ts";

/** Resident megabytes that no file backs. */
export const memoryOf = (pid: number): number =>
  Number(/^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;

export const memoryOfTree = (pid: number): number =>
  childrenOf(pid).reduce((sum, child) => sum + memoryOfTree(child), memoryOf(pid));
