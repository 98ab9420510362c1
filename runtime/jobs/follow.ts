/** Starts a job, or finds it running, and hands on each task's result once. */
import { setTimeout as sleep } from "node:timers/promises";
import type * as z from "zod";
import { shown } from "../places.ts";
import { counted } from "../text.ts";
import { Damaged, describeFault, places } from "./folder.ts";
import { pageSize } from "./format.ts";
import type { Submitted } from "./submit.ts";
import type { Dispatcher, JobEnding } from "./transport.ts";

const pollMs = 100;
const quietMs = 5000;

/** `path` is the attempt's folder in the job. */
export type Returned<Output> = { output: Output; worker: string; path: string } | { fault: string };

export interface Following<Output> {
  dispatcher: Dispatcher;
  concurrency?: number;
  outputs: z.ZodType<Output>;
  /** Ends the job. A reason that is text is put on record. */
  stop: AbortSignal;
  /** Ends only the following. */
  leave: AbortSignal;
  onStarted(task: number): void;
  onResult(task: number, returned: Returned<Output>): Promise<void>;
  onPoll?(): void;
  say(text: string): void;
}

async function collect<Output>(job: Submitted, task: number, outputs: z.ZodType<Output>) {
  try {
    const attempt = job.resultOf(task);
    if (!attempt) throw new Damaged(places.result(task), "it names no attempt");
    await job.bringHome(task);
    const { output, fault = "it has no output", worker } = job.receipt(task, attempt);
    const path = `${places.attempts(task)}/${attempt}`;
    return output
      ? { output: job.folder.read(`${path}/output.json`, outputs, output), worker, path }
      : { fault };
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    return { fault: `its result is damaged: ${describeFault(error)}` };
  }
}

/** Gives nothing if it has left the job running. */
export async function follow<Output>(job: Submitted, how: Following<Output>): Promise<JobEnding | undefined> {
  const { dispatcher, stop, leave, say } = how;
  const name = { job: job.id, digest: job.digest };
  const [started, done] = [new Set<number>(), new Set<number>()];
  const doneIn = new Map<string, number>();
  const tasksIn = (path: string) =>
    job.shared
      .list(path)
      .map(Number)
      .filter((task) => Number.isInteger(task) && task >= 0 && task < job.total)
      .sort((a, b) => a - b);

  /** By listing, since a network file system may remember for a minute that one name was missing. */
  async function scan(): Promise<void> {
    for (const page of job.shared.list("attempts")) {
      if (doneIn.get(page) === pageSize) continue;
      const finished = tasksIn(`results/${page}`);
      for (const task of [...tasksIn(`attempts/${page}`), ...finished]) {
        if (!started.has(task)) how.onStarted(task);
        started.add(task);
      }
      for (const task of finished.filter((one) => !done.has(one))) {
        if (leave.aborted) return;
        done.add(task);
        await how.onResult(task, await collect(job, task, how.outputs));
      }
      doneIn.set(page, finished.length);
    }
  }

  const over = new AbortController();
  using _ = { [Symbol.dispose]: () => over.abort() };
  let hasEnded = false;
  const ending = dispatcher.run(name, job.total, how.concurrency, over.signal);
  const settled = Promise.allSettled([ending]).then(() => {
    hasEnded = true;
  });
  // At once, since one scan may spend minutes on verifying proofs.
  const cancel = () => void dispatcher.cancel(name, over.signal);
  if (stop.aborted) cancel();
  stop.addEventListener("abort", cancel, { signal: over.signal });
  let [asked, obstacle] = [Date.now() - quietMs / 2, ""];

  while (!leave.aborted) {
    const wasLast = hasEnded;
    await scan();
    how.onPoll?.();
    if (wasLast && !leave.aborted) {
      const ended = await ending;
      if (stop.aborted) return { stopped: typeof stop.reason === "string" ? stop.reason : "it was stopped" };
      if (ended.stopped || done.size === job.total) return ended;
      const missing = counted(job.total - done.size, "task");
      return {
        stopped: `Temporal is done with it, but ${shown(job.shared.root)} has no result of ${missing}`,
      };
    }
    if (Date.now() - asked > quietMs) {
      asked = Date.now();
      void dispatcher.obstacle().then((now = "") => {
        if (now && now !== obstacle && !over.signal.aborted && !stop.aborted) say(now);
        obstacle = now;
      });
    }
    await (hasEnded ? settled : sleep(pollMs));
  }
  return undefined;
}

export const leftRunning = ({ id }: Submitted): string =>
  `the job ${id} goes on without this command. The same command collects it`;
