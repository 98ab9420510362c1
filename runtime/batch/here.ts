/** Runs samples on this host, a few at a time. */

import { join } from "node:path";
import { messageOf } from "../../sdk/errors.ts";
import { makeFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { openCommands } from "./commands.ts";
import type { BatchPlan } from "./plan.ts";
import { runSample, type SampleContext } from "./sample.ts";
import type { Task } from "./tasks.ts";
import type { BatchEvent, SampleResult } from "./types.ts";
import { createWorkspaces } from "./workspaces.ts";

/** Tasks are counted apart, as a server may refuse every sample of one. */
const outage = { tasks: 3, samples: 10 };

export interface Pending {
  id: string;
  sample: number;
  task: Task;
}

export interface Caller {
  stopped?: AbortSignal;
  emit(event: BatchEvent): void;
  onResult(result: SampleResult): void;
}

/** Says why to stop, once the agents' runs keep failing. A bad workspace or `setup` says nothing of the server. */
export function watchForOutage() {
  let inRow: string[] = [];
  return ({ id, status, stop, error }: SampleResult): string | undefined => {
    if (stop !== undefined) inRow = status === "error" && stop === "failed" ? [...inRow, id] : [];
    const isOut = new Set(inRow).size >= outage.tasks || inRow.length >= outage.samples;
    return isOut ? `${inRow.length} samples in a row ended in an error, such as: ${error}` : undefined;
  };
}

/** A host that cannot confine, or a missing key, is then one `SetupError` and not an error in every sample. */
export async function requireFitHost({
  scratch,
  surroundings,
  agentOptions,
}: SampleContext["plan"]): Promise<void> {
  const empty = join(scratch, "empty");
  makeFolder(empty);
  await using commands = openCommands(surroundings(empty), agentOptions, new AbortController().signal);
  await commands.run("check", "true", 60_000).catch((error) => {
    throw error instanceof SetupError ? error : new SetupError(`no command can run: ${messageOf(error)}`);
  });
}

/** Gives why it ended early. If `onResult` throws, it seals what is running, and then throws that. */
export async function runHere(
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
        ...{ plan, workspaces, signal },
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
