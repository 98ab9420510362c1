/** Runs what a batch has not finished yet, and keeps its results. */
import { messageOf } from "../../sdk/errors.ts";
import { addUsage, noUsage } from "../chat/meter.ts";
import { removeFolder } from "../folders.ts";
import { listenerOf } from "../listener.ts";
import { lock } from "../lock.ts";
import { hasOpenJob } from "../open-job.ts";
import { shown } from "../places.ts";
import { counted, inert } from "../text.ts";
import { type Caller, type Pending, requireFitHost, runHere } from "./here.ts";
import { type BatchPlan, planBatch } from "./plan.ts";
import { keyOf, openResults, type Stored } from "./results.ts";
import type { BatchOptions, BatchSummary, BatchTask, SampleResult } from "./types.ts";

export interface Runner {
  /** Throws a `SetupError` if they cannot run. */
  prepare(pending: Pending[]): Promise<void>;
  /** Gives why it ended early. */
  run(pending: Pending[], plan: BatchPlan, caller: Caller): Promise<string | undefined>;
}

export async function conductBatch(
  plan: BatchPlan,
  options: BatchOptions,
  runner: Runner,
): Promise<BatchSummary> {
  await using undo = new AsyncDisposableStack();
  undo.defer(await lock(plan.out, `another batch is using ${shown(plan.out)}. Wait, or name another --out.`));
  const results = await openResults(plan);
  const [changed] = results.changed;
  if (changed !== undefined)
    options.onWarning?.(
      `${counted(results.changed.size, "task")} changed since the last batch and will run again, such as ${inert(changed)}`,
    );

  const counts = { passed: 0, failed: 0, answered: 0, unfinished: 0, error: 0, interrupted: 0 };
  let usage = noUsage;
  function count(result: Pick<Stored, "status" | "usage">): void {
    counts[result.status]++;
    usage = addUsage(usage, result.usage);
  }
  const [fresh, retried]: [Pending[], Pending[]] = [[], []];
  for (const task of plan.tasks) {
    for (let sample = 1; sample <= plan.samples; sample++) {
      const entry = { id: task.id, sample, task };
      const earlier = results.finished.get(keyOf(entry));
      if (earlier) count(earlier);
      else (results.faulty.has(keyOf(entry)) ? retried : fresh).push(entry);
    }
  }
  // Errors go last, or a few that always come back would stop every batch at its start.
  const pending = [...fresh, ...retried];
  const total = plan.tasks.length * plan.samples;

  await removeFolder(plan.scratch);
  undo.defer(() =>
    removeFolder(plan.scratch).catch((error) =>
      options.onWarning?.(`${shown(plan.scratch)} remains: ${messageOf(error)}`),
    ),
  );
  await runner.prepare(pending);
  const emit = listenerOf(options);
  emit({ type: "planned", total, skipped: { ...counts } });
  let notRun = pending.length;
  function onResult(result: SampleResult): void {
    results.add(result);
    count(result);
    notRun--;
  }
  const error = await runner.run(pending, plan, { stopped: options.signal, emit, onResult });
  const ok = counts.passed + counts.answered === total;
  const skipped = total - pending.length;
  return { ok, error: ok ? undefined : error, total, skipped, notRun, counts, usage, results: results.file };
}

export async function runBatch(
  tasks: string | readonly BatchTask[],
  options: BatchOptions = {},
): Promise<BatchSummary> {
  const plan = await planBatch(tasks, options);
  async function prepare(pending: Pending[]): Promise<void> {
    if (pending.length === 0) return;
    if (hasOpenJob({ stateFolder: plan.stateFolder, about: plan.out }))
      options.onWarning?.("a job on Temporal may be running these samples too. --temporal collects it");
    await requireFitHost(plan);
  }
  return conductBatch(plan, options, { prepare, run: runHere });
}
