/** Answers the kernel's `records` op. A page is costly, so one is read at a time, and callers take turns. */
import { failureOf, type Outcome } from "../sdk/errors.ts";
import type { Transcripts } from "./audit/transcripts.ts";
import { recordsSchema } from "./core/requests.ts";
import type { Call } from "./core/state.ts";
import type { Shell } from "./peer.ts";

export function createRecordsServer(shell: Shell, transcripts: Transcripts): (call: Call) => void {
  const waiting = new Map<object, Call[]>();
  let busy = false;

  function answer(call: Call): void {
    let outcome: Outcome;
    try {
      outcome = {
        ok: true,
        value: transcripts.readPage(
          `${call.caller.path}/${call.target}`,
          recordsSchema.parse(call.request.args ?? {}).offset,
        ),
      };
    } catch (error) {
      outcome = failureOf(error);
    }
    shell.step({ type: "finish", call, outcome });
  }

  function next(): void {
    const [[tree, calls] = []] = waiting;
    const call = calls?.shift();
    busy = call !== undefined;
    if (!tree || !calls || !call) return;
    waiting.delete(tree);
    if (calls.length > 0) waiting.set(tree, calls);
    const began = performance.now();
    if (call.phase !== "finished") answer(call);
    shell.later(performance.now() - began, next);
  }

  return (call) => {
    const { tree } = call.caller;
    waiting.set(tree, [...(waiting.get(tree) ?? []).filter(({ phase }) => phase !== "finished"), call]);
    if (!busy) shell.later(0, next);
    busy = true;
  };
}
