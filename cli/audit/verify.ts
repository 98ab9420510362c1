import { createPublicKey } from "node:crypto";
import { findRuns } from "../../review/runs.ts";
import { requireLog } from "../../review/verify/access-log.ts";
import { describeJob, describeVerification } from "../../review/verify/describe.ts";
import { type Verification, type VerifyOptions, verifyRun } from "../../review/verify/index.ts";
import { findJobs, type JobVerification, verifyJob } from "../../review/verify/job.ts";
import { fingerprintOf, ownFingerprint, readPin } from "../../review/verify/keys.ts";
import { contains, stateFolderOf } from "../../runtime/places.ts";
import { loadSealKey } from "../../runtime/seal-key.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { counted, inert, paint, print, printJson, say } from "../text.ts";
import { clearProgress, progress } from "./output.ts";

export interface VerifyFlags {
  json?: boolean;
  key?: string;
  accessLog?: string[];
  stateDir?: string;
}

export function verifyOptionsOf(flags: VerifyFlags): VerifyOptions {
  for (const file of flags.accessLog ?? []) requireLog(file);
  const pin = flags.key === undefined ? undefined : readPin(flags.key);
  return { pin, own: ownFingerprint(stateFolderOf(flags)), accessLogs: flags.accessLog };
}

type Verdict = Pick<Verification, "folder" | "status">;

function described({ folder, status }: Verdict, details: string[]): string[] {
  const colour = status === "intact" ? "green" : status === "unsealed" ? "yellow" : "red";
  return [
    `${inert(folder)}: ${paint(colour, status, process.stdout)}`,
    ...details.map((detail) => `  ${inert(detail)}`),
  ];
}

function tally(thing: string, all: Verdict[]): string[] {
  const groups = [...Map.groupBy(all, ({ status }) => status)].map(
    ([status, { length }]) => `${length} ${status}`,
  );
  return all.length > 0 ? [`${counted(all.length, thing)}: ${groups.join(", ")}`] : [];
}

export async function verifyCommand(dir: string, flags: VerifyFlags): Promise<number> {
  const jobFolders = findJobs(dir);
  const folders = findRuns(dir, jobFolders.length > 0).filter(
    (run) => !jobFolders.some((job) => contains(job, run)),
  );
  const options = verifyOptionsOf(flags);
  const mask = await createMasker();
  const [runs, jobs]: [Verification[], JobVerification[]] = [[], []];
  for (const folder of folders) {
    const result = await mask(verifyRun(folder, { ...options, onProgress: progress("verifying", folder) }));
    runs.push(result);
    clearProgress();
    if (!flags.json) print(...described(result, describeVerification(result)));
  }
  for (const folder of jobFolders) {
    const found = verifyJob(folder, { ...options, onProgress: progress("verifying", folder) });
    const job = await mask(found.job);
    jobs.push(job);
    clearProgress();
    for (const run of found.runs) {
      const result = await mask(run);
      runs.push(result);
      // A job may have thousands, so only those with something to say are shown.
      if (!flags.json && result.status !== "intact")
        print(...described(result, describeVerification(result)));
    }
    if (!flags.json) print(...described(job, describeJob(job)));
  }

  const ok = [...runs, ...jobs].every(({ status }) => status === "intact");
  if (flags.json) printJson({ ok, runs, ...(jobs.length > 0 && { jobs }) });
  else if (runs.length > 1) print("", ...tally("run", runs), ...tally("job", jobs));
  return ok ? 0 : 1;
}

export async function keyCommand(flags: VerifyFlags): Promise<number> {
  const key = createPublicKey(loadSealKey(stateFolderOf(flags)));
  const [publicKey, fingerprint] = [String(key.export({ type: "spki", format: "pem" })), fingerprintOf(key)];
  if (flags.json) printJson({ ok: true, publicKey, fingerprint });
  else {
    print(publicKey.trimEnd());
    say(`its fingerprint is ${fingerprint}`);
  }
  return 0;
}
