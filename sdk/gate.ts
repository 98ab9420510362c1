import { NucleusError } from "./errors.ts";

/** Lets `most` in at once, in the order that they came. Each `enter` that succeeds needs one `leave`. */
export function createGate(most: number) {
  const queue: (() => void)[] = [];
  let busy = 0;

  async function enter(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (busy < most) return void busy++;
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    function withdraw(): void {
      queue.splice(queue.indexOf(admit), 1);
      reject(new NucleusError("cancelled", "the call was cancelled"));
    }
    function admit(): void {
      signal.removeEventListener("abort", withdraw);
      resolve();
    }
    queue.push(admit);
    signal.addEventListener("abort", withdraw);
    return promise;
  }

  function leave(): void {
    const next = queue.shift();
    if (next) next();
    else busy--;
  }

  return { enter, leave };
}
