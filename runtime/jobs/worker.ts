/** What a worker does when it is handed a task. It knows nothing of who hands it. */
import { clipped } from "../text.ts";
import { type Attempt, type Calling, findJob, makeAttempt } from "./attempt.ts";
import { workOnSample } from "./batch/work.ts";
import type { Job } from "./folder.ts";
import type { Host } from "./host.ts";
import { helpSearch, leadSearch } from "./prove/work.ts";
import type { Helper, Take, TaskName } from "./transport.ts";

export function createWorker(host: Host, say: (progress: string) => void) {
  /** The latest batch of which a sample has started here. */
  let fitFor = "";

  async function told(job: Job, task: number, what: string, work: () => Promise<unknown>): Promise<unknown> {
    const { name, sample } = job.entry(task);
    const label = `${what} ${task} of ${job.id} (${clipped(name, 200)}${sample ? ` #${sample}` : ""})`;
    const began = performance.now();
    say(`started ${label}`);
    return work().finally(() =>
      say(`ended ${label} after ${((performance.now() - began) / 1000).toFixed(1)} s`),
    );
  }

  return {
    /** Throws a `SetupError` if this worker will not, or cannot, run the job. */
    async run(name: TaskName, calling: Calling, hire: () => Helper): Promise<void> {
      const job = findJob(host, name);
      const { terms } = job;
      async function work(attempt: Attempt): Promise<unknown> {
        if (terms.kind === "prove") return leadSearch(attempt, terms, hire);
        const output = await workOnSample(attempt, terms, fitFor !== job.id);
        fitFor = job.id;
        return output;
      }
      await makeAttempt(host, job, { task: name.task, role: "task" }, calling, (attempt) =>
        told(job, name.task, "task", () => work(attempt)),
      );
    },
    async help(name: TaskName, calling: Calling, take: Take): Promise<void> {
      const job = findJob(host, name);
      const { terms } = job;
      if (terms.kind !== "prove") throw new Error("only a search has helpers");
      await makeAttempt(host, job, { task: name.task, role: "helper" }, calling, (attempt) =>
        told(job, name.task, "helping task", () => helpSearch(attempt, terms, take)),
      );
    },
  };
}
