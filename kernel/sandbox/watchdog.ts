/** Limits on memory and tasks where there is no cgroup. It samples, so a guest can overshoot until the next look. */
import { readdirSync, readFileSync } from "node:fs";
import { ifPossible } from "../../sdk/errors.ts";

export type Excess = "memory" | "tasks";

/** A process can end at any moment of the walk, and then counts for nothing. */
const readProc = (path: string) => ifPossible(() => readFileSync(`/proc/${path}`, "latin1")) ?? "";
const threadsOf = (pid: number) => ifPossible(() => readdirSync(`/proc/${pid}/task`));

export const childrenOf = (pid: number, thread: number | string = pid): number[] =>
  readProc(`${pid}/task/${thread}/children`).split(" ").filter(Boolean).map(Number);

/** Of `root` and all its descendants. */
export function excessOf(root: number, limits: { memoryMb: number; tasks: number }): Excess | undefined {
  const pids = [root];
  let tasks = 0;
  let kilobytes = 0;
  for (const pid of pids) {
    const threads = threadsOf(pid) ?? [];
    tasks += threads.length;
    for (const [, amount] of readProc(`${pid}/status`).matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm)) {
      kilobytes += Number(amount);
    }
    if (tasks > limits.tasks) return "tasks";
    if (kilobytes > limits.memoryMb * 1024) return "memory";
    for (const thread of threads) pids.push(...childrenOf(pid, thread));
  }
  return undefined;
}

const mostSleepers = 64;

/** Nothing unless all of `root`'s tree is asleep. It gives the same text again only if none of it has run since. */
export function sleepOf(root: number): string | undefined {
  const pids = [root];
  const sleepers: string[] = [];
  for (const pid of pids) {
    for (const thread of threadsOf(pid) ?? [String(pid)]) {
      const status = readProc(`${pid}/task/${thread}/status`);
      const switches = status.match(/^\w+_ctxt_switches:.*/gm);
      if (!/^State:\tS/m.test(status) || !switches || sleepers.length === mostSleepers) return undefined;
      sleepers.push(`${thread} ${switches}`);
      pids.push(...childrenOf(pid, thread));
    }
  }
  // Without the kernel's lists of children, the tree cannot be seen.
  return pids.length > 1 ? sleepers.join() : undefined;
}
