/** One attempt at a task, on a worker. Temporal may ask for several, and the first to finish is the one that counts. */
import { join } from "node:path";
import { sha256 } from "../../kernel/audit/payload.ts";
import { messageOf } from "../../sdk/errors.ts";
import { SetupError } from "../errors.ts";
import { copyFolder } from "../folders.ts";
import { newRunId } from "../run.ts";
import { hashOfSeal } from "../seals.ts";
import type { Settings } from "../settings/schema.ts";
import { Damaged, describeFault, type Job, jobFolder, places, readJob } from "./folder.ts";
import { type Receipt, receiptSchema, signed } from "./format.ts";
import { type Host, namesIn } from "./host.ts";
import { settingsWithin } from "./needs.ts";
import type { TaskName } from "./transport.ts";

export interface Attempt {
  host: Host;
  job: Job;
  task: number;
  /** What the job has named, within the worker's ceiling. */
  settings: Settings;
  state: string;
  /** For files that agents may see. */
  work: string;
  /** What is put here goes back to the submitter. */
  back: string;
  signal: AbortSignal;
}

export interface Calling {
  signal: AbortSignal;
  /** Whether the signal was for the whole job. Any other reason leaves the task to another attempt. */
  isCancelled(): boolean;
}

/** Throws a `SetupError` if this host's shared folder does not hold it. */
export function findJob({ shared }: Host, { job, digest }: TaskName): Job {
  try {
    return readJob(jobFolder(join(shared, job)), digest);
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    throw new SetupError(
      `it cannot read the job in ${shared} (${describeFault(error)}). Give each host the same folder with --shared.`,
    );
  }
}

export const sealsIn = (runs: string): Record<string, string> =>
  Object.fromEntries(
    namesIn(runs).flatMap((run) => {
      const hash = hashOfSeal(join(runs, run));
      return hash ? [[run, hash]] : [];
    }),
  );

function begin({ name: worker, key }: Host, { folder, digest }: Job, task: number, role: Receipt["role"]) {
  const attempt = newRunId();
  const path = `${places.attempts(task)}/${attempt}`;
  const about = { v: 1, worker, role } as const;
  folder.write(`${path}/started.json`, JSON.stringify(about));
  return {
    ...{ attempt, path },
    end(ending: Pick<Receipt, "output" | "fault" | "runs">, counts: boolean): void {
      const receipt = { ...about, type: "receipt", job: digest, task, attempt, ...ending } as const;
      folder.write(`${path}/receipt.json`, signed(receiptSchema, receipt, key));
      if (counts) folder.write(places.result(task), JSON.stringify(attempt), true);
    },
  };
}

/** Its records go back however it ends. A `SetupError` means that this worker cannot run the job at all. */
export async function makeAttempt(
  host: Host,
  job: Job,
  { task, role }: { task: number; role: Receipt["role"] },
  { signal, isCancelled }: Calling,
  work: (attempt: Attempt) => Promise<unknown>,
): Promise<void> {
  const { folder } = job;
  if (folder.has(places.result(task))) return;
  const settings = settingsWithin(host, job.terms.needs);
  const { attempt, path, end } = begin(host, job, task, role);
  await using own = host.openAttempt(attempt);

  const [done] = await Promise.allSettled([
    work({ host, job, task, settings, state: own.state, work: own.work, back: folder.at(path), signal }),
  ]);
  const isWanted = !signal.aborted || isCancelled();
  const runs = sealsIn(join(own.state, "runs"));
  for (const run of Object.keys(runs)) {
    const to = join(folder.makeFolder(`${path}/runs`), run);
    await copyFolder(join(own.state, "runs", run), to);
  }
  if (done.status === "rejected" || !isWanted) {
    const error = done.status === "rejected" ? done.reason : new Error(`the worker ${host.name} stopped`);
    end({ runs, fault: describeFault(error) }, false);
    throw error instanceof Damaged ? new SetupError(describeFault(error)) : error;
  }
  const output = JSON.stringify(done.value ?? null);
  folder.write(`${path}/output.json`, output);
  end({ runs, output: sha256(output) }, role === "task");
}

/** So that a task which no worker can finish has a result too. */
export function giveUp(host: Host, name: TaskName, why: unknown): void {
  const job = findJob(host, name);
  if (job.folder.has(places.result(name.task))) return;
  begin(host, job, name.task, "task").end({ runs: {}, fault: messageOf(why) }, true);
}
