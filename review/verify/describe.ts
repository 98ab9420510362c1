/** A verification in sentences, for the terminal and the report. */
import { join } from "node:path";
import { counted } from "../../runtime/text.ts";
import type { Verification } from "./index.ts";
import type { JobVerification } from "./job.ts";

const maxListed = 20;
const firstOf = (lines: string[]) =>
  lines.length > maxListed ? [...lines.slice(0, maxListed), `and ${lines.length - maxListed} more`] : lines;

function describeSigner(
  { fingerprint, pinned, own }: NonNullable<Verification["signer"]>,
  pin = "the key that you pinned",
): string {
  if (pinned) return `signed by ${fingerprint}, ${pin}`;
  if (own) return `signed by ${fingerprint}, your own key; not pinned`;
  return `signed by ${fingerprint}; not pinned, and anyone can make a key. Get the signer's, and pass it with --key`;
}

function describeUnsealed({ checkpoint, records, inFlight }: Verification): string[] {
  if (!checkpoint) return [];
  const { at, seq, lostFrom } = checkpoint;
  const calls = inFlight.map(
    ({ id, process, op, target, waiting }) =>
      `in flight: ${id}, ${op} ${target} by ${process}, which ${waiting ? "was waiting for approval" : "may have taken effect"}`,
  );
  return [
    `it was killed or is still running: its last checkpoint, at ${at}, covers ${counted(seq, "record")}`,
    `nothing after that is signed: the files hold ${counted(records - seq, "more record")}, and may have held others`,
    ...(lostFrom ? [`record ${lostFrom} was never written, so those after it were not replayed`] : []),
    ...(calls.length > 0 ? firstOf(calls) : ["no call was in flight"]),
  ];
}

function describeLog({ file, services, matched, unrecorded }: Verification["accessLogs"][number]): string {
  if (services.length === 0) return `${file} is not a log of this run`;
  const later = unrecorded > 0 ? `, and ${unrecorded} more after the records end` : "";
  return `${file}: ${services.join(" and ")} saw exactly the ${counted(matched, "call")} that the kernel handed over${later}`;
}

/** `pinName` is for a key that the reader did not pin. */
export function describeVerification(result: Verification, pinName?: string): string[] {
  const { folder, run, state, signer, faults } = result;
  const sound = faults.length === 0;
  const details = [
    ...firstOf(
      faults.map(
        ({ kind, file, line, message }) =>
          `${kind === "access" ? file : join(folder, file)}${line ? `:${line}` : ""}: ${message}`,
      ),
    ),
    sound &&
      `run ${run}, ${state}: ${counted(result.records, "record")} in ${counted(result.transcripts, "transcript")}`,
    sound &&
      `the kernel's core gives the same decision for ${counted(result.calls, "call")}, and every other record`,
    signer && describeSigner(signer, pinName),
    ...(sound ? [...result.accessLogs.map(describeLog), ...describeUnsealed(result)] : []),
    ...firstOf(result.uncovered.map((path) => `the seal says nothing of ${join(folder, path)}`)),
  ];
  return details.flatMap((detail) => detail || []);
}

export function describeJob(result: JobVerification): string[] {
  const { folder, job, kind, tasks, results, stopped, signer, workers, lost, faults, status } = result;
  if (faults.length > 0)
    return firstOf(faults.map(({ file, message }) => `${join(folder, file)}: ${message}`));
  if (status === "unsealed" && !signer)
    return [
      `the ${kind} job ${job} is still open, so nothing vouches for it whole. Its command collects and closes it`,
    ];
  return [
    `${kind} job ${job}: ${counted(tasks, "task")}, ${results} with one result, in ${counted(result.runs, "run")}`,
    ...(stopped ? [`it ended early: ${stopped}`] : []),
    "each task's input, output and seals are as its receipt lists them, and each receipt as the closing does",
    ...(signer ? [`closed and ${describeSigner(signer)}`] : []),
    ...firstOf(
      workers.map(
        ({ name, fingerprint, attempts }) =>
          `${name} signed ${counted(attempts, "attempt")} with ${fingerprint}`,
      ),
    ),
    ...firstOf(
      lost.map(
        ({ task, worker }) => `an attempt at task ${task} never came back: its records are on ${worker}`,
      ),
    ),
  ];
}
