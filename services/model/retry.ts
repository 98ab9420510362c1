/** When to try again. */
import { type Fault, mayPass } from "./faults.ts";

/** Retry-After is a number of seconds or a date. */
function askedDelayMs(headers: Headers | undefined, now: number): number | undefined {
  const [exact, after] = [headers?.get("retry-after-ms"), headers?.get("retry-after")];
  const inSeconds = Number(after || undefined) * 1000;
  const delays = [
    Number(exact || undefined),
    inSeconds,
    Date.parse(Number.isNaN(inSeconds) ? (after ?? "") : "") - now,
  ];
  const delay = delays.find(Number.isFinite);
  return delay === undefined ? undefined : Math.max(0, Math.ceil(delay));
}

/** Gives nothing if there is to be no retry. `made` counts those so far. */
export function retryDelayMs(fault: Fault, made: number, allowed: number, now: number): number | undefined {
  if (made >= allowed || !mayPass(fault)) return undefined;
  // A server that is not there is nearly always a mistake, which its user wants to hear of at once.
  if (fault.kind === "unreachable") return made < 2 ? 250 << made : undefined;
  const jitter = 1 - Math.random() / 4;
  return askedDelayMs(fault.headers, now) ?? Math.round(Math.min(500 * 2 ** made, 30_000) * jitter);
}
