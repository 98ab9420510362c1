import { NucleusError } from "../../sdk/errors.ts";
import { about } from "./faults.ts";
import type { Target } from "./target.ts";

export interface Deadline {
  /** Aborts with the error to throw, at the deadline or when the call is cancelled. */
  signal: AbortSignal;
  at: number;
}

export async function withDeadline<Value>(
  target: Target,
  cancelled: AbortSignal,
  work: (deadline: Deadline) => Promise<Value>,
): Promise<Value> {
  cancelled.throwIfAborted();
  const { totalTimeoutMs } = target;
  const controller = new AbortController();
  const { signal } = controller;
  const late = `${about(target)} had not finished in ${totalTimeoutMs} ms. If it is only slow, raise "totalTimeoutMs"`;
  const timer = setTimeout(() => controller.abort(new NucleusError("timeout", late)), totalTimeoutMs);
  cancelled.addEventListener("abort", () => controller.abort(cancelled.reason));
  try {
    return await work({ signal, at: Date.now() + totalTimeoutMs });
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearTimeout(timer);
  }
}
