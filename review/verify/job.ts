/** Whether a job is whole. Its closing vouches for each receipt, and a receipt for an output and the seals behind it. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { sealName } from "../../kernel/audit/seal.ts";
import { outMarker } from "../../runtime/folders.ts";
import { Damaged, type Job, jobFolder, places, readJob } from "../../runtime/jobs/folder.ts";
import { type Closing, closingSchema, idPattern, startedSchema } from "../../runtime/jobs/format.ts";
import { realPath, shown } from "../../runtime/places.ts";
import { hashOfSeal, keyThatSigned } from "../../runtime/seals.ts";
import { messageOf } from "../../sdk/errors.ts";
import { findRuns } from "../runs.ts";
import { type Verification, type VerifyOptions, verifyRun } from "./index.ts";
import { fingerprintOf } from "./keys.ts";

export interface JobVerification extends Pick<Verification, "folder" | "status" | "signer"> {
  job?: string;
  kind?: string;
  tasks: number;
  results: number;
  runs: number;
  stopped?: string;
  workers: { name: string; fingerprint: string; attempts: number }[];
  /** Attempts that were begun, and whose worker was lost. */
  lost: { task: number; attempt: string; worker: string }[];
  faults: { file: string; message: string }[];
}

const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();

/** By any two of its parts, or removing one would hide the job from `verify`. Other programs use these names too. */
function isJob(root: string): boolean {
  const folder = jobFolder(root);
  const isOurs = (file: string) =>
    /^\{"v":\d+,"type":"(job|closing)"/.test(String(folder.bytesOf(file).subarray(0, 40)));
  const holds = (path: string, name: RegExp) =>
    folder.list(path).some((below) => folder.list(join(path, below)).some((one) => name.test(one)));
  const signs = [
    () => isOurs(places.manifest),
    () => isOurs(places.closing),
    () => holds("blobs", /^[0-9a-f]{64}\.json$/),
    () => holds("attempts/0", idPattern),
  ];
  const shows = (sign: () => boolean) => {
    try {
      return sign();
    } catch {
      return false;
    }
  };
  return signs.filter(shows).length >= 2;
}

/** It counts even if it leads nowhere, or the other jobs of a batch would pass for all of it. */
const isBatchLink = (path: string) =>
  idPattern.test(basename(path)) &&
  basename(dirname(path)) === "jobs" &&
  existsSync(join(path, "../..", outMarker));

/** The folder itself if it is a job, and otherwise every job below it. A batch's folder has links to its jobs. */
export function findJobs(written: string): string[] {
  function jobsIn(folder: string): string[] {
    if (isJob(folder)) return [folder];
    if (existsSync(join(folder, sealName))) return [];
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) return isBatchLink(path) || isJob(path) ? [path] : [];
      return entry.isDirectory() && !["node_modules", ".git"].includes(entry.name) ? jobsIn(path) : [];
    });
  }
  const folder = resolve(written);
  const found = isFolder(folder) ? jobsIn(folder).sort() : [];
  return [...new Map(found.toReversed().map((path) => [realPath(path), path])).values()].sort();
}

function readClosing({ folder, digest, total }: Job, result: JobVerification, { pin, own }: VerifyOptions) {
  const closing = folder.read(places.closing, closingSchema);
  let fingerprint: string;
  try {
    fingerprint = fingerprintOf(keyThatSigned(closing));
  } catch (error) {
    throw new Damaged(places.closing, messageOf(error));
  }
  result.signer = { fingerprint, pinned: fingerprint === pin, own: fingerprint === own };
  if (pin && pin !== fingerprint)
    throw new Damaged(places.closing, `it was not signed by the pinned key ${pin}`);
  if (closing.job !== digest || closing.tasks.length !== total)
    throw new Damaged(places.manifest, "it is not the job that was closed");
  return { closing, fingerprint };
}

/** What it gives is not masked yet. */
export function verifyJob(root: string, { onProgress, ...options }: VerifyOptions) {
  const result: JobVerification = {
    ...{ folder: shown(root), status: "intact", tasks: 0, results: 0, runs: 0 },
    ...{ workers: [], lost: [], faults: [] },
  };
  const folder = jobFolder(root);
  const runs = new Map<string, Verification>();
  // The pinned key is the submitter's, which vouches for the workers'.
  const ofRuns = { ...options, pin: undefined };

  function noting(check: () => void): void {
    try {
      check();
    } catch (error) {
      if (!(error instanceof Damaged)) throw error;
      result.faults.push({ file: error.file, message: error.message });
    }
  }

  function checkRuns(below: string, seals: Closing["runs"], signer: string): void {
    for (const [run, seal] of Object.entries(seals)) {
      const path = join(below, "runs", run);
      const fault = (message: string) => result.faults.push({ file: path, message });
      if (!isFolder(folder.at(path))) {
        fault("this run is listed, and it is missing");
        continue;
      }
      const found = verifyRun(folder.at(path), ofRuns);
      runs.set(folder.at(path), found);
      if (hashOfSeal(folder.at(path)) !== seal) fault("its seal is not the one that is listed");
      else if (found.signer?.fingerprint !== signer) fault("another key signed its seal");
      else if (found.status === "tampered" || found.status === "unreadable")
        fault(`this run is ${found.status}`);
    }
  }

  function checkAttempt(
    job: Job,
    task: number,
    attempt: string,
    listed: string | null,
    counts: boolean,
  ): void {
    const path = `${places.attempts(task)}/${attempt}`;
    if (listed === null) {
      if (counts) throw new Damaged(path, "it is the task's result, and has no receipt");
      if (!folder.has(path)) throw new Damaged(path, "this attempt is listed, and it is missing");
      if (folder.list(path).some((name) => name !== "started.json"))
        throw new Damaged(path, "it holds more than the closing lists");
      const started = `${path}/started.json`;
      const worker = folder.has(started) ? folder.read(started, startedSchema).worker : "an unknown worker";
      return void result.lost.push({ task, attempt, worker });
    }
    const { key, worker: name, role, output, runs: seals } = job.receipt(task, attempt, listed);
    if (counts && role !== "task") throw new Damaged(path, "a helper's receipt stands as the task's result");
    const fingerprint = fingerprintOf(key);
    const known = result.workers.find((one) => one.name === name && one.fingerprint === fingerprint);
    if (known) known.attempts++;
    else result.workers.push({ name, fingerprint, attempts: 1 });
    checkRuns(path, seals, fingerprint);
    if (output) folder.read(`${path}/output.json`, z.unknown(), output);
    else if (folder.has(`${path}/output.json`))
      throw new Damaged(path, "it holds an output that its receipt does not list");
  }

  function checkClosed(job: Job): void {
    const { closing, fingerprint } = readClosing(job, result, options);
    result.stopped = closing.stopped;
    checkRuns(".", closing.runs, fingerprint);
    const inputs = new Set<string>();
    for (const [task, { attempts, result: counted }] of closing.tasks.entries()) {
      onProgress?.(task, job.total);
      noting(() => {
        const { input } = job.entry(task);
        if (!inputs.has(input)) folder.get(input, z.unknown());
        inputs.add(input);
      });
      for (const [attempt, listed] of Object.entries(attempts))
        noting(() => checkAttempt(job, task, attempt, listed, attempt === counted));
      const fault = (message: string) => result.faults.push({ file: places.attempts(task), message });
      if (folder.list(places.attempts(task)).some((attempt) => !Object.hasOwn(attempts, attempt)))
        fault("it holds an attempt that the closing does not list");
      if (counted !== undefined && Object.hasOwn(attempts, counted)) result.results++;
      else if (counted !== undefined || !closing.stopped) fault("this task has no result");
    }
    for (const page of folder.list("attempts"))
      for (const name of folder.list(`attempts/${page}`)) {
        const [task, file] = [Number(name), `attempts/${page}/${name}`];
        if (!closing.tasks[task] || places.attempts(task) !== file)
          result.faults.push({ file, message: "the job has no such task" });
      }
  }

  const isClosed = folder.has(places.closing);
  noting(() => {
    const job = readJob(folder);
    Object.assign(result, { job: job.id, kind: job.terms.kind, tasks: job.total });
    if (isClosed) checkClosed(job);
  });
  const wasSound = result.faults.length === 0;
  for (const run of (isFolder(root) ? findRuns(root, true) : []).filter((one) => !runs.has(one))) {
    runs.set(run, verifyRun(run, ofRuns));
    if (isClosed && wasSound)
      result.faults.push({ file: run.slice(root.length + 1), message: "no receipt lists this run" });
  }

  result.runs = runs.size;
  if (result.faults.length > 0) result.status = "tampered";
  else if (!isClosed || runs.values().some(({ status }) => status !== "intact")) result.status = "unsealed";
  return { job: result, runs: [...runs.values()] };
}
