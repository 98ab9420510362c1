/** `nucleus memory consolidate`: the outcome goes to standard output, and progress to standard error. */
import { SetupError } from "../../runtime/errors.ts";
import { summaryOf } from "../../runtime/memory/background.ts";
import { consolidate, nothingDone, type Progress } from "../../runtime/memory/consolidate.ts";
import { planConsolidation } from "../../runtime/memory/plan.ts";
import type { Outcome } from "../../runtime/memory/project.ts";
import { pendingIn } from "../../runtime/memory/queue.ts";
import { shown } from "../../runtime/places.ts";
import { askAtTerminal, person } from "../approve.ts";
import type { AgentFlags } from "../chat/options.ts";
import { onEndingSignals } from "../signals.ts";
import { counted, inert, print, printJson, say } from "../text.ts";
import { openMemory } from "./open.ts";

function lineOf(outcome: Outcome): string {
  if (outcome.did === "nothing") return `left out a proposal: ${outcome.why}`;
  const what = outcome.did === "replaced" ? `m:${outcome.old} with m:${outcome.id}` : `m:${outcome.id}`;
  return `${outcome.did} ${what}: ${outcome.text}`;
}

function progressLine(progress: Progress): string {
  if (progress.type === "changed") return `  ${lineOf(progress.outcome)}`;
  const { conversation, messages, left, spent, tokensLeft } = progress;
  const budget = `${counted(spent, "token")} used, ${tokensLeft.toLocaleString("en")} left`;
  return `reading ${conversation}: ${messages} of ${counted(left, "message")} (${budget})`;
}

export async function consolidateCommand(flags: AgentFlags): Promise<number> {
  using memory = openMemory(flags);
  const { store, around } = memory;
  const { baseUrl, contextWindow, maxTokens, model = around.settings.memory?.model } = flags;
  const plan = () => planConsolidation(around, { model, baseUrl, contextWindow }, maxTokens);
  if (flags.printConfig) {
    printJson(plan().config);
    return 0;
  }
  if (!store.place.enabled)
    throw new SetupError('"memory.enabled" is false in the settings. Turn it on first.');

  const stop = new AbortController();
  onEndingSignals(() => stop.abort());
  const approver = askAtTerminal();
  using undo = new DisposableStack();
  undo.defer(approver.close);
  const result =
    pendingIn(store).length === 0
      ? nothingDone()
      : await consolidate(store, plan(), {
          ...{ pending: pendingIn, signal: stop.signal, onApproval: approver.ask, person: person() },
          onProgress: (progress) => flags.quiet || process.stderr.write(`${inert(progressLine(progress))}\n`),
        });

  const ok = result.failures.length === 0 && !stop.signal.aborted;
  const [pending, { file }] = [pendingIn(store).length, store.place];
  if (flags.json) printJson({ ok, ...result, pending, file });
  else if (!result.out) print("Nothing is pending.");
  else print(summaryOf(result), inert(`memory: ${shown(file)}`), inert(`records: ${shown(result.out)}`));
  for (const { conversation, error } of result.failures) say(`${conversation} could not be read: ${error}`);
  if (!ok) say(`the same command will read the ${counted(pending, "conversation")} still pending`);
  return ok ? 0 : 1;
}
