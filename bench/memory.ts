/** What processes take, by /proc. One that has ended takes nothing. */
import { readFileSync } from "node:fs";
import { childrenOf } from "../kernel/sandbox/watchdog.ts";
import { errnoOf } from "../sdk/errors.ts";

function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ESRCH") return "";
    throw error;
  }
}

const megabytes = (line: RegExp, text: string) => Number(line.exec(text)?.[1] ?? 0) / 1024;
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export const treeOf = (pid: number): number[] => [pid, ...childrenOf(pid).flatMap(treeOf)];

/** Resident megabytes that no file backs. */
export const memoryOf = (pid: number): number => megabytes(/^RssAnon:\s+(\d+)/m, procFile(pid, "status"));

export const memoryOfTree = (pid: number): number => sum(treeOf(pid).map(memoryOf));

/** Megabytes, with each shared page divided among the processes that share it. */
export const proportionalMemoryOf = (pid: number): number =>
  megabytes(/^Pss:\s+(\d+)/m, procFile(pid, "smaps_rollup"));

/** User and system time. With `children`, also that of those that it has waited for. */
export function cpuSecondsOf(pid: number, children = true): number {
  const fields = procFile(pid, "stat").replace(/.*\) /s, "").split(" ");
  return sum(fields.slice(11, children ? 15 : 13).map(Number)) / 100;
}
