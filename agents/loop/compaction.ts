/** Makes room in a context. A call and its results are always kept, or dropped, together. */

import { filled } from "../../sdk/filled.ts";
import { type Message, overflowOf } from "../../services/model/interface.ts";
import { type Context, withoutImages } from "./context.ts";
import type { Complete } from "./model.ts";
import summarisePrompt from "./prompts/summarise.md";
import summaryPrompt from "./prompts/summary.md";
import { shortened } from "./text.ts";

const prunedLength = 600;
const summaryTries = 3;

/** Where the newest messages that fit in `tokens` begin. The last call and its results are among them in any case. */
function tailStart(context: Context, tokens: number): number {
  const { messages } = context;
  let start = Math.max(
    0,
    messages.findLastIndex(({ role }) => role !== "tool"),
  );
  let used = context.tokensOf(messages.slice(start));
  for (let index = start - 1; index >= 0; index--) {
    used += context.tokensOf(messages.slice(index, index + 1));
    if (used > tokens) break;
    if (messages[index]?.role !== "tool") start = index;
  }
  return start;
}

/** Cuts the long results before `end`. False if there were none. */
function prune(context: Context, end: number, length = prunedLength): boolean {
  const pruned = context.messages.map((message, index) => {
    if (index >= end || message.role !== "tool") return message;
    const isLong = message.text.length > length + 100;
    return withoutImages(isLong ? { ...message, text: shortened(message.text, length, "pruned") } : message);
  });
  const changed = pruned.some((message, index) => message !== context.messages[index]);
  if (changed) context.replace("pruned", pruned);
  return changed;
}

function asTranscript(message: Message): string {
  if (message.role === "tool") return `[result]\n${shortened(message.text, 2000)}`;
  const calls = message.role === "assistant" ? (message.calls ?? []) : [];
  const called = calls.map(({ name, args }) => `\n[called ${name}] ${shortened(JSON.stringify(args), 1000)}`);
  return `[${message.role}]\n${message.text}${called.join("")}`;
}

async function summarise(context: Context, head: Message[], complete: Complete, signal: AbortSignal) {
  const transcript = head.map(asTranscript).join("\n\n");
  const maxOutputTokens = Math.min(context.maxOutputTokens(), 4096, Math.ceil(context.capacity() / 3));
  let length = Math.min(transcript.length, context.charactersFor(context.occupancy().window / 2), 1 << 20);
  for (let tries = 0; tries < summaryTries; tries++, length = Math.ceil(length / 3)) {
    const text = filled(summarisePrompt, { transcript: shortened(transcript, length) });
    try {
      const { message } = await complete(
        { messages: [{ role: "user", text }], thinking: false, maxOutputTokens },
        signal,
      );
      if (message.text.trim()) return message.text;
      break;
    } catch (error) {
      if (!overflowOf(error)) throw error;
    }
  }
  // The model cannot summarise it, and an excerpt is better than a conversation that cannot go on.
  return shortened(transcript, Math.min(length, context.charactersFor(maxOutputTokens)));
}

/** Puts a summary in place of all but the newest `keptTokens`. False if there was nothing before those. */
export async function compact(context: Context, complete: Complete, signal: AbortSignal, keptTokens = 0) {
  const start = tailStart(context, keptTokens);
  if (start === 0) return false;
  const [head, tail] = [context.messages.slice(0, start), context.messages.slice(start)];
  const summary = await summarise(context, head, complete, signal);
  const requestIsKept =
    !context.request || tail.some(({ role, text }) => role === "user" && text === context.request);
  const request = requestIsKept
    ? ""
    : `The request in hand:\n${shortened(context.request, context.charactersFor(context.capacity() / 2))}`;
  context.replace("compacted", [
    { role: "user", text: filled(summaryPrompt, { summary, request }) },
    ...tail,
  ]);
  return true;
}

/** Results that came together can be too large even alone. */
const pruneNewest = (context: Context, share: number) => {
  const results = context.messages.length - tailStart(context, 0);
  const length = Math.max(prunedLength, context.charactersFor((context.capacity() * share) / results));
  return prune(context, context.messages.length, length);
};

/** Before each request. It rewrites rarely and deeply, since each rewrite empties the server's cache. */
export async function makeRoom(context: Context, complete: Complete, signal: AbortSignal): Promise<void> {
  if (context.compactionWanted) {
    context.compactionWanted = false;
    await compact(context, complete, signal);
  }
  if (context.used() <= 1) return;
  const kept = context.capacity() / 4;
  prune(context, tailStart(context, kept));
  if (context.used() > 0.6) await compact(context, complete, signal, kept);
  if (context.used() > 1) pruneNewest(context, 0.5);
}

/** After the server has refused. Each `attempt` cuts deeper. False if nothing is left to cut. */
export async function recover(context: Context, complete: Complete, signal: AbortSignal, attempt: number) {
  const prunedOld = prune(context, tailStart(context, 0));
  const prunedNew = pruneNewest(context, 0.5 / 4 ** attempt);
  const pruned = prunedOld || prunedNew;
  if (pruned && attempt === 0 && context.used() <= 1) return true;
  return (await compact(context, complete, signal)) || pruned;
}
