/** Searches the problems, here or on workers, and shows how far that has come. Each gives the folder of its records. */
import type { SubmitOptions } from "../../cluster/dispatcher.ts";
import { shown } from "../../runtime/places.ts";
import type { ProblemFile } from "../../runtime/prove/files.ts";
import { openProver } from "../../runtime/prove/prover.ts";
import type { ProofResult, ProveOptions } from "../../runtime/prove/types.ts";
import { counted, say } from "../text.ts";
import { createProgress } from "./progress.ts";

interface Searching {
  path: string;
  problems: ProblemFile[];
  isFolder: boolean;
  theorem?: string;
  options: ProveOptions;
  quiet?: boolean;
  stop: AbortSignal;
  leave: AbortSignal;
  onResult(place: number, result: ProofResult): void;
}

export async function searchHere({ problems, isFolder, theorem, options, quiet, stop, onResult }: Searching) {
  await using prover = await openProver(
    options,
    problems.map(({ text }) => ({ text, theorem })),
  );
  for (const [index, { file, text }] of problems.entries()) {
    if (stop.aborted && index > 0) break;
    const label = `${isFolder ? `${index + 1}/${problems.length} ` : ""}${shown(file)}`;
    const progress = createProgress(process.stderr, label, quiet);
    onResult(index, await prover.prove({ text, theorem }, progress.onEvent, stop).finally(progress.close));
  }
  return prover.out;
}

export async function searchOnCluster(searching: Searching, submitting: SubmitOptions): Promise<string> {
  const { path, problems, theorem, options, quiet, stop, leave, onResult } = searching;
  await using cluster = await (await import("../../cluster/dispatcher.ts")).openCluster(submitting);
  const { proveOn } = await import("../../runtime/jobs/prove/index.ts");
  const [only, other] = problems;
  const label = only && !other ? shown(only.file) : counted(problems.length, "problem");
  const progress = createProgress(process.stderr, label, quiet);
  const onWarning = (message: string) => progress.above(() => say(message));
  const results: Parameters<typeof onResult>[] = [];
  progress.show("waiting for a worker");

  const { out, stopped } = await proveOn(
    cluster,
    problems,
    { ...options, onWarning },
    {
      ...{ path, theorem, stop, leave, onEvent: progress.onEvent },
      onCounts: ({ done, running }) => progress.show(`${done} done, ${running} running`),
      // The only one waits, as it may be refused as no problem, and the job must be closed first.
      onResult: (...result) => (other ? progress.above(() => onResult(...result)) : results.push(result)),
    },
  ).finally(progress.close);
  for (const result of results) onResult(...result);
  if (stopped) say(`the search ended early: ${stopped}`);
  return out;
}
