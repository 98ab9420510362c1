/** The submitter's side of a job's files: it writes them, finds them again after a kill, and closes them. */

import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { sha256 } from "../../kernel/audit/payload.ts";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { makePrivateFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { copyFolder, removeFolder } from "../folders.ts";
import { type Desk, hasOpenJob, jobsFolder, pointerOf } from "../open-job.ts";
import { shown } from "../places.ts";
import { newRunId } from "../run.ts";
import { loadSealKey } from "../seal-key.ts";
import { counted } from "../text.ts";
import { sealsIn } from "./attempt.ts";
import {
  Damaged,
  describeFault,
  type Job,
  type JobFolder,
  jobFolder,
  places,
  readJob,
  unlessDamaged,
} from "./folder.ts";
import {
  type Closing,
  closingSchema,
  type Entry,
  idSchema,
  mostTasks,
  pageSize,
  signed,
  type Terms,
  termsSchema,
} from "./format.ts";

const pointerSchema = z.strictObject({ v: z.literal(1), job: idSchema, shared: z.string() });
const jobsOf = (desk: Desk) => jobFolder(jobsFolder(desk));

export function requireFewTasks(count: number, thing: string): void {
  if (count > mostTasks) throw new SetupError(`a job has at most ${counted(mostTasks, thing)}. Split it.`);
}

export type Submitted = ReturnType<typeof submitted>;

function submitted(desk: Desk, job: Job, shared: JobFolder) {
  const home = job.folder;
  const attemptsIn = (folder: JobFolder, task: number) =>
    folder.list(places.attempts(task)).filter((name) => idSchema.safeParse(name).success);

  /** One that has no receipt yet may still be writing. It waits for the closing, which takes only who began it. */
  async function bringHome(task: number, closing = false): Promise<void> {
    for (const attempt of attemptsIn(shared, task)) {
      const path = `${places.attempts(task)}/${attempt}`;
      const isWhole = shared.has(`${path}/receipt.json`);
      if (home.has(`${path}/receipt.json`) || !(isWhole || closing)) continue;
      if (!isWhole) {
        const started = unlessDamaged(() => shared.bytesOf(`${path}/started.json`));
        home.makeFolder(path);
        if (started) home.write(`${path}/started.json`, started);
        continue;
      }
      const draft = join(home.makeFolder(places.attempts(task)), `.${attempt}`);
      await removeFolder(draft);
      await copyFolder(shared.at(path), draft, new Set(["copy"]));
      // A closing that was cut short may have taken it for lost.
      await removeFolder(home.at(path));
      renameSync(draft, home.at(path));
    }
  }

  const resultOf = (task: number) => unlessDamaged(() => shared.read(places.result(task), idSchema));

  return {
    ...{ ...job, shared, bringHome, resultOf },
    /** `ownRun` is moved into the job. */
    async close(stopped?: string, ownRun?: string): Promise<void> {
      if (ownRun) renameSync(ownRun, join(home.makeFolder("runs"), basename(ownRun)));
      const tasks: Closing["tasks"] = [];
      for (let task = 0; task < job.total; task++) {
        const result = resultOf(task);
        await bringHome(task, true);
        const attempts = attemptsIn(home, task).map((attempt) => {
          const receipt = unlessDamaged(() =>
            home.bytesOf(`${places.attempts(task)}/${attempt}/receipt.json`),
          );
          return [attempt, receipt ? sha256(receipt) : null];
        });
        tasks.push({ attempts: Object.fromEntries(attempts), result });
      }
      const closing = { v: 1, type: "closing", job: job.digest, at: new Date().toISOString() } as const;
      const body = { ...closing, stopped, tasks, runs: sealsIn(home.at("runs")) };
      home.write(places.closing, signed(closingSchema, body, loadSealKey(desk.stateFolder)));
      await forget(desk, shared);
    },
  };
}

async function forget(desk: Desk, shared: JobFolder): Promise<void> {
  await removeFolder(shared.root);
  rmSync(jobsOf(desk).at(pointerOf(desk)), { force: true });
}

/** The job that this command left running, if there is one. Throws a `SetupError` if it is on other terms. */
export async function findOpenJob(
  desk: Desk,
  termsFor: (tasks: number) => Terms,
): Promise<Submitted | undefined> {
  if (!hasOpenJob(desk)) return undefined;
  const [jobs, pointerFile] = [jobsOf(desk), shown(jobsOf(desk).at(pointerOf(desk)))];
  try {
    const pointer = jobs.read(pointerOf(desk), pointerSchema);
    const home = jobFolder(jobs.at(pointer.job));
    const shared = jobFolder(join(pointer.shared, pointer.job));
    // It was killed before it had submitted, or after it had closed.
    if (!home.has(places.manifest) || home.has(places.closing)) {
      if (!home.has(places.manifest)) await removeFolder(home.root);
      return void (await forget(desk, shared));
    }
    const job = readJob(home);
    if (!existsSync(shared.root)) throw new Damaged(shared.root, "it is missing. Mount the shared folder");
    if (JSON.stringify(job.terms) === JSON.stringify(termsSchema.parse(termsFor(job.total))))
      return submitted(desk, job, shared);
    throw new SetupError(
      `the job ${job.id} is still open, with other flags or settings. Run its command again to collect it, or to stop it with Ctrl-C. To abandon it, delete ${pointerFile}.`,
    );
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    throw new SetupError(
      `an open job cannot be read (${describeFault(error)}). To abandon it, delete ${pointerFile}.`,
    );
  }
}

/** `stage` puts the tasks' inputs in the shared folder. With no task, there is no job. */
export async function createJob(
  desk: Desk,
  sharedFolder: string,
  terms: Terms,
  stage: (shared: JobFolder) => Promise<Entry[]>,
): Promise<Submitted | undefined> {
  const [id, jobs] = [newRunId(), jobsOf(desk)];
  const [home, shared] = [jobFolder(jobs.at(id)), jobFolder(join(sharedFolder, id))];
  await using undo = new AsyncDisposableStack();
  undo.defer(() => removeFolder(home.root).then(() => forget(desk, shared)));
  try {
    makePrivateFolder(home.root);
    jobs.write(pointerOf(desk), JSON.stringify({ v: 1, job: id, shared: sharedFolder }));
    mkdirSync(shared.root, 0o700);
    const entries = await stage(shared);
    if (entries.length === 0) return undefined;
    const pages = Array.from({ length: Math.ceil(entries.length / pageSize) }, (_, page) =>
      shared.put(entries.slice(page * pageSize, (page + 1) * pageSize)),
    );
    await copyFolder(shared.at("blobs"), home.at("blobs"));
    const manifest = { v: 1, type: "job", id, terms, total: entries.length, pages };
    for (const folder of [shared, home]) folder.write(places.manifest, `${JSON.stringify(manifest)}\n`);
    const job = readJob(home);
    undo.move();
    return submitted(desk, job, shared);
  } catch (error) {
    throw errnoOf(error) ? new SetupError(`the job cannot be written: ${messageOf(error)}`) : error;
  }
}
