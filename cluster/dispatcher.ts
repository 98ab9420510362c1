/** The submitter's side of Temporal. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@temporalio/client";
import { SetupError } from "../runtime/errors.ts";
import { pageSize } from "../runtime/jobs/format.ts";
import { sharedFolderOf } from "../runtime/jobs/host.ts";
import type { Cluster, Dispatcher, JobEnding } from "../runtime/jobs/transport.ts";
import { type ClusterOptions, type Reach, reachOf, reasonOf } from "./connection.ts";
import { type JobOrder, workflowIdOf } from "./contract.ts";
import { sdk } from "./sdk.ts";

const retryMs = 2000;
/** Beyond the time in which a lost worker shows. */
const sealingMs = 10_000;
/** A poll lasts a minute, and the server lists a worker for five after its last. */
const pollerAgeMs = 90_000;

export interface SubmitOptions extends ClusterOptions {
  /** In seconds. */
  lostAfter?: number;
}

function dispatcherOn(client: Client, { namespace, taskQueue }: Reach, lostAfterMs: number): Dispatcher {
  const { CancelledFailure, WorkflowExecutionAlreadyStartedError, WorkflowFailedError } = sdk("client");
  const abandoned = new AbortController();
  let fault: string | undefined;
  /** A job stays in the queue that it was first submitted to. */
  let queue = taskQueue;

  async function startAndWait(order: JobOrder): Promise<JobEnding> {
    const workflowId = workflowIdOf(order);
    try {
      // One that the server has forgotten starts again, and passes over each task that has its result.
      const how = {
        taskQueue,
        workflowId,
        args: [order],
        workflowIdReusePolicy: "REJECT_DUPLICATE" as const,
      };
      await client.workflow.start("nucleusJob1", how);
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      queue = (await client.workflow.getHandle(workflowId).describe()).taskQueue;
    }
    fault = undefined;
    try {
      const refusal: unknown = await client.workflow.getHandle(workflowId).result();
      return refusal ? { stopped: String(refusal), refused: true } : {};
    } catch (error) {
      if (!(error instanceof WorkflowFailedError)) throw error;
      const isCancelled = error.cause instanceof CancelledFailure;
      return { stopped: isCancelled ? "it was stopped" : `Temporal ended it: ${reasonOf(error)}` };
    }
  }

  async function hasWorkers(): Promise<boolean> {
    const { pollers } = await client.withDeadline(Date.now() + retryMs * 2, () =>
      client.workflowService.describeTaskQueue({ namespace, taskQueue: { name: queue } }),
    );
    return pollers.some(
      ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < pollerAgeMs,
    );
  }

  return {
    async run(name, total, concurrency, signal) {
      const over = AbortSignal.any([signal, abandoned.signal]);
      queue = taskQueue;
      const order = { ...name, total, concurrency, pageSize, lostAfterMs };
      while (!over.aborted) {
        try {
          return await client.withAbortSignal(over, () => startAndWait(order));
        } catch (error) {
          fault = reasonOf(error);
          if (!over.aborted) await sleep(retryMs);
        }
      }
      return { stopped: "it was stopped" };
    },
    async cancel(name, ended) {
      const handle = client.workflow.getHandle(workflowIdOf(name));
      const tried = (call: () => Promise<unknown>) =>
        client.withDeadline(Date.now() + retryMs, call).catch(() => {});
      const deadline = Date.now() + lostAfterMs + sealingMs;
      // Again and again, as the job may not have reached the server yet. Only a worker can carry it out.
      do {
        await tried(() => handle.cancel());
        await sleep(retryMs / 4, undefined, { ref: false });
        if (ended.aborted) return;
      } while (Date.now() < deadline && (await hasWorkers().catch(() => false)));
      await tried(() => handle.terminate("no worker was there to stop it"));
      abandoned.abort();
    },
    async obstacle() {
      try {
        if (!(await hasWorkers()))
          return `the job waits, as no worker polls the task queue "${queue}" yet. If none is starting, start one with nucleus worker${queue === taskQueue ? "" : ", or stop the job with Ctrl-C and submit it again"}`;
        return fault && `Temporal does not take the job, and is asked again: ${fault}`;
      } catch {
        return "Temporal cannot be reached. The job goes on when it is back";
      }
    },
  };
}

/** Throws a `SetupError`. */
export async function openCluster(options: SubmitOptions): Promise<Cluster & AsyncDisposable> {
  const { Client, Connection } = sdk("client");
  const reach = reachOf(options);
  const { namespace, keyFiles } = reach;
  await using undo = new AsyncDisposableStack();
  try {
    // The SDK's retries would hide the cause behind a deadline, and the dispatcher has its own.
    const connection = Connection.lazy({ ...reach.connection, interceptors: [] });
    undo.defer(() => connection.close());
    await connection.withDeadline(Date.now() + 15_000, () =>
      connection.workflowService.describeNamespace({ namespace }),
    );
    const dispatcher = dispatcherOn(
      new Client({ connection, namespace }),
      reach,
      (options.lostAfter ?? 30) * 1000,
    );
    const shared = sharedFolderOf(options.shared);
    const held = undo.move();
    return { dispatcher, shared, keyFiles, [Symbol.asyncDispose]: () => held.disposeAsync() };
  } catch (error) {
    throw error instanceof SetupError ? error : reach.unreachable(error);
  }
}
