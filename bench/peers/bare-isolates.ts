/** isolated-vm with nothing around it: an isolate, a context, and one evaluation. */
import { setTimeout as sleep } from "node:timers/promises";
import ivm from "isolated-vm";
import { memoryOf } from "../memory.ts";
import { mustBe, time, type Workload } from "../timing.ts";

function start() {
  const isolate = new ivm.Isolate({ memoryLimit: 128 });
  const context = isolate.createContextSync();
  mustBe(context.evalSync("1 + 1"), 2);
  return { isolate, context };
}

export default async function measure(
  task: { workload: Workload } | { steps: number[] },
): Promise<number | number[]> {
  if ("workload" in task) return time(task.workload, async () => start().isolate.dispose());
  const live: ReturnType<typeof start>[] = [];
  const megabytes: number[] = [];
  for (const step of task.steps) {
    while (live.length < step) live.push(start());
    await sleep(50);
    megabytes.push(memoryOf(process.pid));
  }
  for (const { isolate } of live) isolate.dispose();
  return megabytes;
}
