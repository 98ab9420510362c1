import { say } from "./text.ts";

export const cannotSuspend = "a run cannot be suspended, as its limits would stop binding. Ctrl-C ends it.";

/** A signal that would end this process calls `end` instead, so that the run is sealed first. */
export function onEndingSignals(end: (signal: NodeJS.Signals) => void): void {
  process.on("SIGTSTP", () => say(cannotSuspend));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => end(signal));
}
