/** A queue for work of which only so much may run at once. */
import { NucleusError } from "../sdk/errors.ts";

export interface Turn extends Disposable {
  /** Whether other work has run during this turn. */
  shared: boolean;
}

/** Turns are given in order. One that is `alone` waits for the others to end, and then keeps the next waiting. */
export function createTurns(most: number): (alone: boolean, signal: AbortSignal) => Promise<Turn> {
  const queue: { alone: boolean; begin(turn: Turn): void }[] = [];
  const running = new Map<Turn, { alone: boolean }>();

  function advance(): void {
    for (let next = queue[0]; next; next = queue[0]) {
      const isExclusive = [next, ...running.values()].some(({ alone }) => alone);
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
      queue.shift()?.begin(turn);
    }
  }

  return (alone, signal) =>
    new Promise((resolve, reject) => {
      const cancelled = () => reject(new NucleusError("cancelled", "the call was cancelled"));
      if (signal.aborted) return cancelled();
      const waiter = {
        alone,
        begin(turn: Turn) {
          signal.removeEventListener("abort", withdraw);
          resolve(turn);
        },
      };
      function withdraw(): void {
        queue.splice(queue.indexOf(waiter), 1);
        cancelled();
        advance();
      }
      signal.addEventListener("abort", withdraw);
      queue.push(waiter);
      advance();
    });
}
