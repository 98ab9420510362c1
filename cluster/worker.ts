/** `nucleus worker`: polls a task queue until it is told to end. */
import { availableParallelism } from "node:os";
import type { AgentOptions } from "../runtime/chat/types.ts";
import { type Host, openHost, sharedFolderOf } from "../runtime/jobs/host.ts";
import { activitiesOf, heartbeatMs } from "./activities.ts";
import { workflowBundle } from "./bundle.ts";
import { type ClusterOptions, reachOf, reasonOf } from "./connection.ts";
import { sdk } from "./sdk.ts";

export interface WorkerOptions extends ClusterOptions, AgentOptions {
  concurrency?: number;
  /** The seconds that running tasks get, once it is told to end. */
  drain?: number;
}

export interface WorkerCaller {
  signal: AbortSignal;
  /** Cuts the drain short. */
  hurry: AbortSignal;
  onReady(about: { host: Host; namespace: string; taskQueue: string; concurrency: number }): void;
  say(progress: string): void;
}

/** The SDK's own log would go to standard output, with a stack for each retry. */
function quietenSdk(warn: (message: string) => void): void {
  const { DefaultLogger, makeTelemetryFilterString, Runtime } = sdk("worker");
  const logger = new DefaultLogger("ERROR", ({ message, meta }) =>
    warn(`Temporal: ${message}${meta?.error ? `: ${reasonOf(meta.error)}` : ""}`),
  );
  const logging = { filter: makeTelemetryFilterString({ core: "ERROR", other: "ERROR" }), forward: {} };
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
}

/** Throws a `SetupError` if it cannot begin. */
export async function runWorker(
  options: WorkerOptions,
  { signal, hurry, onReady, say }: WorkerCaller,
): Promise<void> {
  const [{ NativeConnection, Worker }, { Client }] = [sdk("worker"), sdk("client")];
  const { concurrency = availableParallelism(), drain = 0 } = options;
  const reach = reachOf(options);
  const { namespace, taskQueue, keyFiles } = reach;
  await using held = new AsyncDisposableStack();
  const host = held.use(await openHost({ ...options, shared: sharedFolderOf(options.shared), keyFiles }));
  quietenSdk(host.warn);

  const unreachable = (error: unknown): never => {
    throw reach.unreachable(error);
  };
  const connection = await NativeConnection.connect(reach.connection).catch(unreachable);
  held.defer(() => connection.close());
  await connection.workflowService.describeNamespace({ namespace }).catch(unreachable);
  const leaving = new AbortController();
  const client = new Client({ connection, namespace, identity: host.name });
  const worker = await Worker.create({
    ...{ connection, namespace, taskQueue, identity: host.name },
    activities: activitiesOf(host, {
      client,
      taskQueue,
      leaving: AbortSignal.any([leaving.signal, hurry]),
      say,
    }),
    workflowBundle: await workflowBundle(),
    maxConcurrentActivityTaskExecutions: concurrency,
    // A lost host's polls stay open for a minute, and each may take one of a task's five attempts with it.
    maxConcurrentActivityTaskPolls: Math.min(2, concurrency),
    maxHeartbeatThrottleInterval: heartbeatMs,
    // A job's next step waits this long for a worker that was lost.
    stickyQueueScheduleToStartTimeout: "2 seconds",
    shutdownGraceTime: drain * 1000,
  }).catch(unreachable);

  const running = worker.run();
  function end(): void {
    // It takes no more of the steps that would tell it of its helpers' ends.
    setTimeout(() => leaving.abort(), drain * 1000).unref();
    if (worker.getState() === "RUNNING") worker.shutdown();
  }
  if (signal.aborted) end();
  else onReady({ host, namespace, taskQueue, concurrency });
  signal.addEventListener("abort", end);
  await running.catch(unreachable).finally(() => leaving.abort());
}
