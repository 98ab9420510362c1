/** Both ends of a helper's mailbox. Whatever goes wrong there, the helper has simply left. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@temporalio/client";
import type { Helper, Take } from "../runtime/jobs/transport.ts";
import { type HelpOrder, updates, workflowIdOf } from "./contract.ts";

/** Beyond the time in which a lost worker shows. */
const sealingMs = 5000;

const asMessage = (value: unknown) => (typeof value === "string" ? value : undefined);

/** Gives nothing on a failure, or once `signal` aborts. */
async function quietly<Value>(client: Client, signal: AbortSignal, call: () => Promise<Value>) {
  if (signal.aborted) return undefined;
  const over = new AbortController();
  try {
    const aborted = once(signal, "abort", { signal: over.signal }).then(() => undefined);
    return await Promise.race([client.withAbortSignal(AbortSignal.any([signal]), call), aborted]);
  } catch {
    return undefined;
  } finally {
    over.abort();
  }
}

/** `leaving` is for this worker's own end, after which it waits for nobody. */
export function hireHelper(
  client: Client,
  taskQueue: string,
  order: HelpOrder,
  leaving: AbortSignal,
): Helper {
  const workflowId = `${workflowIdOf(order)}-task-${order.task}-helper-${randomUUID()}`;
  const handle = client.workflow.getHandle(workflowId);
  const givenUp = new AbortController();
  const signal = AbortSignal.any([leaving, givenUp.signal]);
  const started = quietly(client, signal, () =>
    client.workflow.start("nucleusHelper1", { taskQueue, workflowId, args: [order] }),
  );
  const afterStart = <Value>(call: () => Promise<Value>) =>
    started.then((isThere) => isThere && quietly(client, AbortSignal.any([signal]), call));
  return {
    arrival: afterStart(() => handle.executeUpdate(updates.ready)).then((answer) =>
      answer === "ready" || answer === "late" ? answer : "failed",
    ),
    ask: (message) =>
      afterStart(() => handle.executeUpdate(updates.ask, { args: [message] })).then(asMessage),
    ended: afterStart(() => handle.result()).then(() => {}),
    dismiss() {
      void afterStart(() => handle.cancel());
      void sleep(order.lostAfterMs + sealingMs, undefined, { ref: false }).then(() => givenUp.abort());
    },
  };
}

export const takeFrom =
  (client: Client, workflowId: string, signal: AbortSignal): Take =>
  (answer) =>
    quietly(client, signal, () =>
      client.workflow.getHandle(workflowId).executeUpdate(updates.take, { args: [answer] }),
    ).then(asMessage);
