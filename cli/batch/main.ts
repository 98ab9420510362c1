/** `nucleus batch`: results go to standard output, and progress to standard error. */
import { runBatch } from "../../runtime/batch/index.ts";
import { batchComposition } from "../../runtime/batch/plan.ts";
import type { BatchEvent, BatchOptions, BatchSummary, SampleResult } from "../../runtime/batch/types.ts";
import { shown } from "../../runtime/places.ts";
import { type AgentFlags, agentOptions } from "../chat/options.ts";
import { usageLine } from "../chat/view.ts";
import { endingSignals, type SubmitFlags, splitSubmitFlags } from "../cluster/submitting.ts";
import { clipped, counted, inert, paint, print, printJson, say } from "../text.ts";
import { createProgress, tally } from "./progress.ts";

interface BatchFlags
  extends AgentFlags,
    SubmitFlags,
    Pick<BatchOptions, "out" | "samples" | "concurrency" | "keep" | "shareMemory"> {
  timeout?: number;
  setupTimeout?: number;
  checkTimeout?: number;
}

const colours = {
  passed: "green",
  answered: "green",
  failed: "red",
  unfinished: "red",
  error: "yellow",
  interrupted: "yellow",
} as const;

const inMs = (seconds?: number) => seconds && seconds * 1000;

function lineOf({ id, sample, status, error, check, seconds }: SampleResult, numbered: boolean): string {
  const ofCheck = check?.stopped ? `passed its ${check.stopped} limit` : `ended with status ${check?.status}`;
  const why = [error, status === "failed" && `the check ${ofCheck}`].filter(Boolean).join("; ");
  const name = `${inert(id)}${numbered ? ` #${sample}` : ""} (${seconds.toFixed(1)} s)`;
  const label = paint(colours[status], status.padEnd(11), process.stdout);
  return `${label} ${name}${why && `: ${inert(clipped(why, 300))}`}`;
}

function summaryLines({ total, counts, notRun, skipped, usage, results }: BatchSummary): string[] {
  const parts = [...tally(counts), ...(notRun > 0 ? [`${notRun} not run`] : [])].join(", ");
  const earlier = skipped > 0 ? ` (${skipped} from an earlier batch)` : "";
  return [
    `${counted(total, "sample")}: ${parts}${earlier}`,
    usageLine(usage),
    `results: ${inert(shown(results))}`,
  ];
}

export async function batchCommand(file: string, flags: BatchFlags): Promise<number> {
  const [submitting, others] = splitSubmitFlags(flags);
  const { json, quiet, printConfig, timeout, setupTimeout, checkTimeout, ...rest } = others;
  const options = {
    ...agentOptions(rest),
    timeoutMs: inMs(timeout),
    setupTimeoutMs: inMs(setupTimeout),
    checkTimeoutMs: inMs(checkTimeout),
  };
  if (printConfig) {
    printJson(await batchComposition(file, options));
    return 0;
  }
  const progress = createProgress(process.stderr, quiet);
  const onWarning = (message: string) => progress.above(() => say(message));
  function onEvent(event: BatchEvent): void {
    if (event.type === "finished" && !json)
      progress.above(() => print(lineOf(event.result, (flags.samples ?? 1) > 1)));
    if (event.type === "agent" && event.event.type === "retry" && !quiet)
      onWarning(`${inert(event.id)}: ${inert(event.event.reason)}. Trying again`);
    progress.onEvent(event);
  }
  const { stop, leave } = endingSignals(submitting, () =>
    onWarning("stopping: the running samples are being sealed"),
  );
  const all = { ...options, signal: stop, onEvent, onWarning };
  async function run(): Promise<BatchSummary & { jobs?: string[] }> {
    if (!submitting) return runBatch(file, all);
    await using cluster = await (await import("../../cluster/dispatcher.ts")).openCluster(submitting);
    return await (await import("../../runtime/jobs/batch/index.ts")).runBatchOn(cluster, file, all, leave);
  }

  const summary = await run().finally(progress.close);
  if (json) printJson(summary);
  else print(...summaryLines(summary), ...(summary.jobs ?? []).map((job) => `records: ${inert(shown(job))}`));
  if (summary.error) say(`the batch ended early: ${inert(summary.error)}`);
  const left = summary.notRun + summary.counts.error + summary.counts.interrupted;
  if (left > 0 && !leave.aborted)
    say(`the same command will run the ${counted(left, "sample")} without a verdict`);
  return summary.ok ? 0 : 1;
}
