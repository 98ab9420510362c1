import { setImmediate as pause } from "node:timers/promises";

const stretchMs = 4;

/**
 * For long work of small synchronous steps, such as on each file of a tree, where a trip to Node's threads costs more
 * than the step. Await it before each: now and then it lets the process's other work run, and heeds `signal`.
 */
export function breathing(signal?: AbortSignal, onPause?: () => void): () => Promise<void> | undefined {
  let due = 0;
  async function rest(): Promise<void> {
    onPause?.();
    await pause();
    signal?.throwIfAborted();
    due = performance.now() + stretchMs;
  }
  return () => (performance.now() < due ? undefined : rest());
}

/** A file that is larger is worth that trip. */
export const smallFileBytes = 1 << 20;
