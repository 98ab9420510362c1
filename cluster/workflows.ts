/**
 * What Temporal runs. A history is replayed through this code, so a change to the order of its commands needs a new
 * number in the workflow's name, beside the old one.
 */
import {
  allHandlersFinished,
  CancellationScope,
  condition,
  defineUpdate,
  executeChild,
  isCancellation,
  proxyActivities,
  rootCause,
  setHandler,
  TemporalFailure,
  TimeoutFailure,
} from "@temporalio/workflow";
import type { Arrival } from "../runtime/jobs/transport.ts";
import {
  type Activities,
  type HelpOrder,
  type JobOrder,
  type Timing,
  updates,
  workflowIdOf,
} from "./contract.ts";

const attemptsOfOneTask = 5;
/** So that a slow task holds up nothing but its own page. */
const openPages = 20;
const idleMs = 10_000;

const activities = ({ lostAfterMs }: Timing, maximumAttempts: number, scheduleToStartTimeout?: number) =>
  proxyActivities<Activities>({
    // A task keeps its own time limits.
    startToCloseTimeout: "30 days",
    scheduleToStartTimeout,
    heartbeatTimeout: lostAfterMs,
    cancellationType: "WAIT_CANCELLATION_COMPLETED",
    retry: { maximumAttempts, maximumInterval: "10 seconds" },
  });

function reasonOf(error: unknown): string {
  if (!(error instanceof TemporalFailure)) return String(error);
  return error.cause instanceof TimeoutFailure ? "its worker fell silent" : rootCause(error) || String(error);
}

/** Runs each number from `from`, `atOnce` at a time. The first refusal cancels the rest, and is given. */
async function each(
  [from, to]: [number, number],
  atOnce: number,
  run: (number: number) => Promise<string | undefined>,
): Promise<string | undefined> {
  const scope = new CancellationScope();
  let next = from;
  let refusal: string | undefined;
  async function lane(): Promise<void> {
    while (next < to && !scope.consideredCancelled) {
      const why = await run(next++).catch((error) => (isCancellation(error) ? undefined : reasonOf(error)));
      refusal ??= why ?? undefined;
      if (why) scope.cancel();
    }
  }
  await scope.run(() => Promise.all(Array.from({ length: Math.min(atOnce, to - from) }, lane)));
  const outer = CancellationScope.current();
  return outer.consideredCancelled ? outer.cancelRequested : refusal;
}

/** Each page is a workflow of its own, which bounds every history. */
export async function nucleusJob1(order: JobOrder): Promise<string | undefined> {
  const pages = Math.ceil(order.total / order.pageSize);
  return each([0, pages], order.concurrency ? 1 : openPages, (page) =>
    executeChild(nucleusPage1, { workflowId: `${workflowIdOf(order)}-page-${page}`, args: [order, page] }),
  );
}

export async function nucleusPage1(order: JobOrder, page: number): Promise<string | undefined> {
  const { job, digest, total, pageSize, lostAfterMs, concurrency = pageSize } = order;
  const { runTask, giveUp } = activities(order, attemptsOfOneTask);
  return each([page * pageSize, Math.min(total, (page + 1) * pageSize)], concurrency, (task) =>
    runTask({ job, digest, task, lostAfterMs }).catch((error) =>
      giveUp({ job, digest, task }, `${attemptsOfOneTask} attempts failed. The last: ${reasonOf(error)}`),
    ),
  );
}

/** A mailbox between a search and one helper, whose Lean stays warm from move to move. */
export async function nucleusHelper1(order: HelpOrder): Promise<void> {
  let [isReady, isOver, isLate] = [false, false, false];
  let message: string | undefined;
  let answer: string | undefined;

  setHandler(defineUpdate<Arrival>(updates.ready), async () => {
    await condition(() => isReady || isOver);
    return isReady ? "ready" : isLate ? "late" : "failed";
  });
  setHandler(defineUpdate<string | undefined, [string]>(updates.ask), async (given) => {
    [message, answer] = [given, undefined];
    await condition(() => answer !== undefined || isOver);
    return answer;
  });
  setHandler(defineUpdate<string | undefined, [string | undefined]>(updates.take), async (given) => {
    [isReady, answer] = [true, given];
    // Its slot is then free for other work, and it does not outlive a search whose worker was lost.
    if (!(await condition(() => message !== undefined, idleMs))) return undefined;
    const taken = message;
    message = undefined;
    return taken;
  });

  try {
    // Those that a lost search had asked for would otherwise stand in the queue before its next attempt.
    await activities(order, 1, order.lostAfterMs).helpTask(order);
  } catch (error) {
    const { cause } = Object(error);
    isLate = cause instanceof TimeoutFailure && cause.timeoutType === "SCHEDULE_TO_START";
    if (!isLate) throw error;
  } finally {
    isOver = true;
    await CancellationScope.nonCancellable(() => condition(allHandlersFinished));
  }
}
