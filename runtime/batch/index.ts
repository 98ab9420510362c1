/** Runs what a batch has not finished yet, a few samples at a time. */

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../sdk/errors.ts";
import { addUsage, noUsage } from "../chat/meter.ts";
import { SetupError } from "../errors.ts";
import { listenerOf } from "../listener.ts";
import { lock } from "../lock.ts";
import { shown } from "../places.ts";
import { counted, inert } from "../text.ts";
import { openCommands } from "./commands.ts";
import { removeFolder } from "./folders.ts";
import { type BatchPlan, planBatch } from "./plan.ts";
import { keyOf, openResults, type Stored } from "./results.ts";
import { runSample } from "./sample.ts";
import type { Task } from "./tasks.ts";
import type { BatchEvent, BatchOptions, BatchSummary, BatchTask, SampleResult } from "./types.ts";
import { createWorkspaces } from "./workspaces.ts";

/** Tasks are counted apart, as a server may refuse every sample of one. */
const outage = { tasks: 3, samples: 10 };

interface Pending {
  id: string;
  sample: number;
  task: Task;
}

interface Caller {
  stopped?: AbortSignal;
  emit(event: BatchEvent): void;
  onResult(result: SampleResult): void;
}

/** Says why to stop, once the agents' runs keep failing. A bad workspace or `setup` says nothing of the server. */
function watchForOutage() {
  let inRow: string[] = [];
  return ({ id, status, stop, error }: SampleResult): string | undefined => {
    if (stop !== undefined) inRow = status === "error" && stop === "failed" ? [...inRow, id] : [];
    const isOut = new Set(inRow).size >= outage.tasks || inRow.length >= outage.samples;
    return isOut ? `${inRow.length} samples in a row ended in an error, such as: ${error}` : undefined;
  };
}

/** A host that cannot confine, or a missing key, is then one `SetupError` and not an error in every sample. */
async function requireFitHost({ scratch, surroundings, agentOptions }: BatchPlan): Promise<void> {
  const empty = join(scratch, "empty");
  mkdirSync(empty, { recursive: true });
  await using commands = openCommands(surroundings(empty), agentOptions, new AbortController().signal);
  await commands.run("check", "true", 60_000).catch((error) => {
    throw error instanceof SetupError ? error : new SetupError(`no command can run: ${messageOf(error)}`);
  });
}

/** Gives why it ended early. If `onResult` throws, it seals what is running, and then throws that. */
async function runAll(
  pending: Pending[],
  plan: BatchPlan,
  { stopped, emit, onResult }: Caller,
): Promise<string | undefined> {
  const broken = new AbortController();
  const signal = AbortSignal.any([broken.signal, stopped ?? broken.signal]);
  const sources = pending.map(({ task }) => task.source);
  const workspaces = createWorkspaces(plan.scratch, sources, plan.hiddenIn);
  const outageAfter = watchForOutage();
  const queue = pending.values();
  let why: string | undefined;

  async function worker(): Promise<void> {
    for (const { id, sample, task } of queue) {
      if (signal.aborted || why) return;
      emit({ type: "started", id, sample });
      const result = await runSample(task, sample, {
        // A signal for each, as Node warns of more than ten listeners on one.
        ...{ plan, workspaces, signal: AbortSignal.any([signal]) },
        onEvent: (event) => emit({ type: "agent", id, sample, event }),
      });
      try {
        onResult(result);
      } catch (error) {
        return broken.abort(error);
      }
      emit({ type: "finished", id, sample, result });
      why ??= outageAfter(result);
    }
  }
  await Promise.all(Array.from({ length: plan.concurrency }, worker));
  broken.signal.throwIfAborted();
  return signal.aborted ? "it was stopped" : why;
}

/** Hours of work must not end for a listener's fault. */

export async function runBatch(
  tasks: string | readonly BatchTask[],
  options: BatchOptions = {},
): Promise<BatchSummary> {
  const plan = await planBatch(tasks, options);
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
  if (pending.length > 0) await requireFitHost(plan);
  const emit = listenerOf(options);
  emit({ type: "planned", total, skipped: { ...counts } });
  let notRun = pending.length;
  function onResult(result: SampleResult): void {
    results.add(result);
    count(result);
    notRun--;
  }
  const error = await runAll(pending, plan, { stopped: options.signal, emit, onResult });
  const ok = counts.passed + counts.answered === total;
  const skipped = total - pending.length;
  return { ok, error: ok ? undefined : error, total, skipped, notRun, counts, usage, results: results.file };
}
