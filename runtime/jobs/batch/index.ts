/** `nucleus batch --temporal`: the same batch, whose samples are the tasks of a job. */

import { rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../../sdk/errors.ts";
import { type Caller, type Pending, watchForOutage } from "../../batch/here.ts";
import { conductBatch } from "../../batch/index.ts";
import { type BatchPlan, planBatch } from "../../batch/plan.ts";
import { keyOf } from "../../batch/results.ts";
import { blankResult } from "../../batch/sample.ts";
import type { Task } from "../../batch/tasks.ts";
import type { BatchOptions, SampleResult } from "../../batch/types.ts";
import { createWorkspaces, sourceKey } from "../../batch/workspaces.ts";
import { bareSurroundings, mainRole, type Surroundings } from "../../chat/plan.ts";
import { makeFolder } from "../../disk.ts";
import { SetupError } from "../../errors.ts";
import { removeFolder } from "../../folders.ts";
import { digestOfFolder } from "../digest.ts";
import { type JobFolder, places } from "../folder.ts";
import { follow, leftRunning, type Returned } from "../follow.ts";
import type { BatchTerms, Entry } from "../format.ts";
import { requireUnseen } from "../host.ts";
import { modelNameOf, needsOf } from "../needs.ts";
import { createJob, findOpenJob, requireFewTasks, type Submitted } from "../submit.ts";
import type { Cluster } from "../transport.ts";
import { type SampleInput, type SampleOutput, sampleOutputSchema } from "./shapes.ts";
import { passCopyOn } from "./work.ts";

const sayEveryMs = 5000;

/** A task whose line has changed is another task. */
const keyFor = (one: Pending) => `${one.task.digest} ${keyOf(one)}`;

function termsFor(around: Surroundings, plan: BatchPlan, model: string | undefined): BatchTerms {
  const { agent, timeoutMs, setupTimeoutMs, checkTimeoutMs, keep } = plan;
  const { baseUrl, maxTokens, systemPrompt, readOnly, thinking, maxTurns, contextWindow } = plan.agentOptions;
  const needs = needsOf(around, plan.hidden);
  return {
    ...{ kind: "batch", agent, timeoutMs, setupTimeoutMs, checkTimeoutMs, keep },
    needs: {
      ...needs,
      model,
      baseUrl,
      grants: { ...needs.grants, tokens: maxTokens ?? needs.grants?.tokens },
    },
    options: { role: agent.role, systemPrompt, readOnly, thinking, maxTurns, contextWindow },
  };
}

interface Staging {
  plan: BatchPlan;
  signal: AbortSignal;
  onFault(one: Pending, fault: string): void;
}

/** Repositories are cloned here, so that no task can spend a worker's git credentials. */
async function stage(pending: Pending[], shared: JobFolder, { plan, signal, onFault }: Staging) {
  const sources = new Map(pending.map(({ task }) => [sourceKey(task.source), task.source]));
  const workspaces = createWorkspaces(plan.scratch, [...sources.values()], plan.hiddenIn);
  const staged = new Map<string, SampleInput["workspace"] | string>();
  makeFolder(plan.scratch);
  shared.makeFolder("workspaces");
  let said = Date.now();
  for (const [key, source] of sources) {
    const number = staged.size;
    const to = shared.at(places.workspace(number));
    if (Date.now() - said > sayEveryMs) {
      said = Date.now();
      plan.agentOptions.onWarning?.(
        `copying workspace ${number + 1} of ${sources.size} to the shared folder`,
      );
    }
    try {
      const commit = await workspaces.copy(source, to, signal);
      staged.set(key, {
        number,
        commit,
        digest: await digestOfFolder(to, signal),
        hidden: plan.hiddenIn(source),
      });
    } catch (error) {
      if (signal.aborted) return [];
      staged.set(key, messageOf(error));
    }
  }
  const inputs = new Map<Task, string>();
  return pending.flatMap((one): Entry[] => {
    const { source, ...given } = one.task;
    const workspace = staged.get(sourceKey(source)) ?? "";
    if (typeof workspace === "string") {
      onFault(one, workspace);
      return [];
    }
    const input = inputs.get(one.task) ?? shared.put({ ...given, workspace } satisfies SampleInput);
    inputs.set(one.task, input);
    return [{ name: one.id, sample: one.sample, key: keyFor(one), input }];
  });
}

async function resultFrom(returned: Returned<SampleOutput>, one: Pending, job: Submitted, plan: BatchPlan) {
  const blank = blankResult(one.task, one.sample, plan.agent);
  if ("fault" in returned) return { ...blank, error: returned.fault };
  const { path, worker } = returned;
  const { run, commandsRun, ...output } = returned.output;
  const [out, commandsOut] = [run, commandsRun].map((id) => id && job.folder.at(`${path}/runs/${id}`));
  const result: SampleResult = { ...blank, ...output, out, commandsOut, worker };
  if (job.folder.has(`${path}/track.jsonl`)) result.track = job.folder.at(`${path}/track.jsonl`);
  if (plan.keep && job.shared.has(`${path}/copy`)) {
    const [copy, { onWarning = () => {} }] = [plan.copyOf(one.task, one.sample), plan.agentOptions];
    await removeFolder(copy);
    makeFolder(dirname(copy));
    if (await passCopyOn(job.shared.at(`${path}/copy`), copy, onWarning)) result.copy = copy;
  }
  return result;
}

/** `options.signal` ends the job, and `leave` only this command. `jobs` are the folders of their records. */
export async function runBatchOn(cluster: Cluster, file: string, options: BatchOptions, leave: AbortSignal) {
  if (options.shareMemory)
    throw new SetupError(
      "a project's memory stays on its host, so --share-memory cannot go with --temporal.",
    );
  const around = bareSurroundings(options);
  requireUnseen(cluster.shared, around.settings, "Name another folder with --shared.");
  const model = modelNameOf(around.settings, options.model ?? mainRole(around, options).role.model);
  const hidden = [cluster.shared, ...cluster.keyFiles];
  const plan = await planBatch(file, options, { around, model: model ?? "default", hidden });
  const terms = termsFor(around, plan, model);
  const desk = { stateFolder: plan.stateFolder, about: plan.out };
  const say = options.onWarning ?? (() => {});
  const jobs: string[] = [];
  let earlier: Submitted | undefined;

  async function prepare(pending: Pending[]): Promise<void> {
    requireFewTasks(pending.length, "sample");
    earlier = await findOpenJob(desk, () => terms);
  }

  async function run(pending: Pending[], _: BatchPlan, { stopped, emit, onResult }: Caller) {
    const left = new Map(pending.map((one) => [keyFor(one), one]));
    const down = new AbortController();
    const stop = AbortSignal.any([down.signal, stopped ?? down.signal]);
    const outageAfter = watchForOutage();
    const begun = new Set<Pending>();

    function begin(one?: Pending): void {
      if (!one || begun.has(one)) return;
      begun.add(one);
      emit({ type: "started", id: one.id, sample: one.sample });
    }
    function finish(one: Pending, result: SampleResult): void {
      begin(one);
      left.delete(keyFor(one));
      onResult(result);
      emit({ type: "finished", id: one.id, sample: one.sample, result });
    }

    /** Gives why no further job may start. */
    async function carryOut(job: Submitted): Promise<string | undefined> {
      jobs.push(job.folder.root);
      // First, so that no kill leaves a result whose job `audit verify` would not find.
      const link = join(plan.out, "jobs", job.id);
      makeFolder(dirname(link));
      rmSync(link, { force: true });
      symlinkSync(job.folder.root, link);
      // Old errors say nothing of the server now, and the verdicts between them are passed over.
      let isCaughtUp = job !== earlier;
      // A sample that has a verdict is not among these, however often its job is collected.
      const sampleOf = (task: number) => left.get(job.entry(task).key);
      const isStale = Array.from({ length: job.total }).some(
        (_, task) => !sampleOf(task) && !job.resultOf(task),
      );
      if (isStale) say(`stopping the job ${job.id}, which has tasks that were since changed or removed`);
      const ending = await follow(job, {
        ...{
          dispatcher: cluster.dispatcher,
          concurrency: options.concurrency,
          stop: isStale ? AbortSignal.abort("its tasks changed") : stop,
          leave,
          say,
        },
        outputs: sampleOutputSchema,
        onStarted: (task) => begin(sampleOf(task)),
        async onResult(task, returned) {
          const one = sampleOf(task);
          if (!one) return;
          const result = await resultFrom(returned, one, job, plan);
          if (job === earlier && result.status === "interrupted" && !stop.aborted) return;
          finish(one, result);
          const outage = isCaughtUp && outageAfter(result);
          if (outage) down.abort(outage);
        },
        onPoll() {
          isCaughtUp = true;
        },
      });
      if (!ending) return leftRunning(job);
      await job.close(ending.stopped);
      return job === earlier && !stop.aborted ? undefined : ending.stopped;
    }

    if (earlier) {
      say(`collecting the job ${earlier.id}, which an earlier command submitted`);
      const why = await carryOut(earlier);
      if (why) return why;
    }
    if (left.size === 0) return undefined;
    const signal = AbortSignal.any([stop, leave]);
    const onFault = (one: Pending, error: string) =>
      finish(one, { ...blankResult(one.task, one.sample, plan.agent), error });
    const job = await createJob(desk, cluster.shared, terms, (shared) =>
      stage([...left.values()], shared, { plan, signal, onFault }),
    );
    if (job) return carryOut(job);
    return signal.aborted ? "it was stopped" : undefined;
  }

  return { ...(await conductBatch(plan, options, { prepare, run })), jobs };
}
