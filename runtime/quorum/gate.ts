/** Whether a tree may be delivered. Of a model's words, only an objection counts here. */
import { clipped } from "../text.ts";
import type { RecordedRun } from "./ledger.ts";
import type { Verdict } from "./types.ts";

export interface Evidence {
  /** The digests of the tree to deliver, and of the original. */
  tree: string;
  original: string;
  /** Commands. There are no checks until they are frozen. */
  checks: string[];
  counterexamples: string[];
  /** For a change of behaviour: the checks that failed on the original tree. */
  witnesses?: string[];
  runs: readonly RecordedRun[];
  verdicts: readonly Verdict[];
}

/** A failure stays with its tree, so that running a flaky command again gains nothing. */
export function decidingRun(runs: readonly RecordedRun[], command: string, tree: string) {
  const relevant = runs.filter((run) => run.command === command && run.tree === tree && run.verifier);
  return relevant.find(({ passed }) => !passed) ?? relevant.at(-1);
}

/** Nothing if it may. */
export function faultsOf(evidence: Evidence): string[] {
  const { tree, original, checks, counterexamples, witnesses, runs, verdicts } = evidence;
  if (checks.length === 0) return ["no acceptance checks were frozen"];
  const faults = tree === original ? ["the project is as it was found"] : [];

  const ofTree = verdicts.filter((verdict) => verdict.tree === tree);
  for (const { by, text } of ofTree.filter(({ holds }) => !holds))
    faults.push(`${by} refuted the change: ${clipped(text, 2000)}`);
  if (ofTree.length === 0) {
    const last = verdicts.at(-1);
    faults.push(
      last ? `the project has changed since the verdict of ${last.by}` : "no verifier has given a verdict",
    );
  }

  for (const [kind, commands] of Object.entries({ check: checks, counterexample: counterexamples }))
    for (const command of commands) {
      const run = decidingRun(runs, command, tree);
      if (!run?.passed)
        faults.push(
          `the ${kind} ${run ? "fails" : "was not run for a verifier"} on this tree: ${clipped(command, 200)}`,
        );
    }

  // A check that goes by the clock or by chance would pass with any change at all.
  const stillFails = (command: string) => {
    const there = runs.filter((run) => run.command === command && run.tree === original);
    return there.some(({ verifier }) => verifier) && there.every(({ passed }) => !passed);
  };
  if (faults.length === 0 && witnesses && !witnesses.some(stillFails))
    faults.push("no check failed on the original tree when it was run there again, so none shows the change");
  return faults;
}
