/** While a chat is open, consolidates the project's conversations that have gone quiet: its own, and those that have exited. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../sdk/errors.ts";
import { counted } from "../text.ts";
import { Busy, type Consolidation, consolidate } from "./consolidate.ts";
import type { ConsolidationPlan } from "./plan.ts";
import { dueIn, mostFailures } from "./queue.ts";
import type { Store } from "./store.ts";

export interface Host {
  plan(): ConsolidationPlan;
  /** Before each look for work. */
  onTick(): void;
  onDone(consolidation: Consolidation): void;
  say(text: string): void;
}

export function summaryOf({ conversations, changes, usage }: Consolidation): string {
  const counts = ["added", "replaced", "dropped", "evicted"].flatMap((kind) => {
    const { length } = changes.filter(({ did }) => did === kind);
    return length > 0 ? `${length} ${kind}` : [];
  });
  const read = counted(conversations.length, "conversation");
  return `read ${read}: ${counts.join(", ") || "no change"} (${counted(usage.totalTokens, "token")})`;
}

export function consolidateWhenQuiet(store: Store, host: Host) {
  const stop = new AbortController();
  let working: Promise<void> | undefined;
  let faults = 0;
  let resumesAt = 0;

  async function work(): Promise<void> {
    if (dueIn(store).length === 0) return;
    const plan = host.plan();
    // A question that comes from nowhere would be answered blindly.
    if (plan.asks) {
      halt();
      return host.say('memory: "ask" covers the model, so conversations wait for nucleus memory consolidate');
    }
    function pending() {
      const due = dueIn(store);
      const what = `${counted(due.length, "quiet conversation")} with ${plan.model}`;
      if (due.length > 0)
        host.say(`memory: reading ${what}, on a budget of ${counted(plan.tokens, "token")}`);
      return due;
    }
    const done = await consolidate(store, plan, { pending, signal: stop.signal });
    if (done.conversations.length + done.changes.length > 0) host.say(`memory: ${summaryOf(done)}`);
    for (const { conversation, error } of done.failures)
      host.say(`memory: the conversation ${conversation} stays pending: ${error}`);
    if (!stop.signal.aborted) host.onDone(done);
    // Its budget would mean little if the next look began another run.
    if (done.failures.length > 0) resumesAt = Date.now() + store.place.quietMs;
  }

  function tick(): void {
    host.onTick();
    if (Date.now() < resumesAt) return;
    working ??= work()
      .catch((error) => {
        if (error instanceof Busy) return;
        if (++faults === 1) host.say(`memory: nothing can be consolidated: ${messageOf(error)}`);
        if (faults === mostFailures) halt();
      })
      .finally(() => {
        working = undefined;
      });
  }

  const timer = setInterval(tick, Math.min(5000, Math.max(50, store.place.quietMs / 4))).unref();
  const first = setImmediate(tick);

  function halt(): void {
    clearInterval(timer);
    clearImmediate(first);
  }

  return {
    /** Starts nothing more, and gives the work in hand this long to finish. What is cut short stays pending. */
    async close(graceMs = 0): Promise<void> {
      halt();
      if (working && graceMs > 0) await Promise.race([working, sleep(graceMs, undefined, { ref: false })]);
      stop.abort();
      await working;
    },
  };
}
