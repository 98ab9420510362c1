/** One task: the answer goes to standard output, and progress to standard error. */

import type { ChatOptions } from "../../runtime/chat/types.ts";
import { runTask } from "../../runtime/conversation/index.ts";
import { shown } from "../../runtime/places.ts";
import { askAtTerminal } from "../approve.ts";
import { onEndingSignals } from "../signals.ts";
import { print, printJson, readable, say } from "../text.ts";
import { createView, usageLine } from "./view.ts";

export async function runOnce(
  prompt: string,
  options: ChatOptions,
  { json, quiet }: { json?: boolean; quiet?: boolean },
): Promise<number> {
  const { stdout, stderr } = process;
  // On one screen the answer would otherwise show twice.
  const streams = !json && !quiet && stdout.isTTY && stderr.isTTY;
  const view = createView((text) => quiet || stderr.write(text), stderr, { streams, canGrant: false });
  const approver = askAtTerminal(view.hold);
  const stop = new AbortController();
  onEndingSignals(() => stop.abort());

  const result = await view
    .during(() =>
      runTask(prompt, {
        ...options,
        signal: stop.signal,
        onEvent: view.onEvent,
        onApproval: approver.ask,
      }),
    )
    .finally(approver.close);

  if (json) printJson(result);
  else if (!streams && result.answer) print(readable(result.answer.trimEnd()));
  view.note(usageLine(result.usage));
  view.note(`conversation ${result.conversation}, recorded in ${shown(result.out)}`);
  if (!result.ok) say(`the task did not finish: ${result.error}`);
  return result.ok ? 0 : 1;
}
