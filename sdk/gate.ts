/** A queue for work of which only so much may run at once. */
import { NucleusError } from "./errors.ts";

interface Turn extends Disposable {
  /** Whether other work has run during this turn. */
  shared: boolean;
}

/** Throws `cancelled` if the signal aborts first. A turn that is `alone` waits for the others to end, and keeps the next waiting. */
type Gate = (signal: AbortSignal, alone?: boolean) => Promise<Turn>;

/** Gives at most `most` turns at once, in the order that they were asked for. */
export function createGate(most: number): Gate {
  const queue = new Set<{ alone: boolean; begin(turn: Turn): void }>();
  const running = new Map<Turn, { alone: boolean }>();

  function advance(): void {
    for (const next of queue) {
      const isExclusive = next.alone || running.values().some(({ alone }) => alone);
      if (running.size >= (isExclusive ? 1 : most)) return;
      const turn: Turn = {
        shared: running.size > 0,
        [Symbol.dispose]() {
          running.delete(turn);
          advance();
        },
      };
      for (const other of running.keys()) other.shared = true;
      running.set(turn, next);
      queue.delete(next);
      next.begin(turn);
    }
  }

  return (signal, alone = false) =>
    new Promise((resolve, reject) => {
      const waiter = {
        alone,
        begin(turn: Turn) {
          signal.removeEventListener("abort", withdraw);
          resolve(turn);
        },
      };
      function withdraw(): void {
        queue.delete(waiter);
        reject(new NucleusError("cancelled", "the call was cancelled"));
        advance();
      }
      if (signal.aborted) return withdraw();
      signal.addEventListener("abort", withdraw);
      queue.add(waiter);
      advance();
    });
}

/** Runs at most `most` tasks at once for each caller, so that one caller's backlog delays no other. */
export function gatePerCaller(most: number) {
  const callers = new Map<string, { enter: Gate; tasks: number }>();
  return async <Value>(
    { caller, signal }: { caller: string; signal: AbortSignal },
    task: () => Promise<Value>,
  ) => {
    const own = callers.get(caller) ?? { enter: createGate(most), tasks: 0 };
    callers.set(caller, own);
    own.tasks++;
    try {
      using _turn = await own.enter(signal);
      return await task();
    } finally {
      if (--own.tasks === 0) callers.delete(caller);
    }
  };
}
