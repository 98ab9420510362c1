/** Reads pending conversations into the memory, a part at a time. It is a run of its own, so it is on a record. */
import { failureOf, messageOf } from "../../sdk/errors.ts";
import { type Completion, overflowOf } from "../../services/model/interface.ts";
import { type Attended, startAttended } from "../attended.ts";
import { askPerson } from "../chat/approvals.ts";
import { type History, openHistory } from "../chat/history.ts";
import { meter, noUsage, type Totals } from "../chat/meter.ts";
import { personOf } from "../chat/options.ts";
import type { ChatOptions, Usage } from "../chat/types.ts";
import { Refused, SetupError } from "../errors.ts";
import { lock } from "../lock.ts";
import { chunkerOf } from "./chunks.ts";
import { type Extractor, extract, roomIn } from "./extract.ts";
import type { ConsolidationPlan } from "./plan.ts";
import { applyChanges, type Outcome, readMemory } from "./project.ts";
import { advance, fail, type Pending, queuedOf } from "./queue.ts";
import { maskerFor } from "./secrets.ts";
import type { Store } from "./store.ts";

export type Progress =
  | {
      type: "reading";
      conversation: string;
      messages: number;
      left: number;
      spent: number;
      tokensLeft: number;
    }
  | { type: "changed"; conversation: string; outcome: Outcome };

export interface Consolidating extends Pick<ChatOptions, "onApproval" | "person"> {
  /** Asked once no other process is at it. */
  pending(store: Store): Pending[];
  signal: AbortSignal;
  onProgress?(progress: Progress): void;
}

export interface Consolidation {
  /** Those that were read to their end. */
  conversations: string[];
  changes: (Outcome & { conversation: string })[];
  failures: { conversation: string; error: string }[];
  usage: Usage;
  /** The records, if there was anything to do. */
  out?: string;
}

export const nothingDone = (): Consolidation => ({
  conversations: [],
  changes: [],
  failures: [],
  usage: noUsage,
});

/** Another process is consolidating this memory. */
export class Busy extends Refused {}

const leastWindow = 1024;
/** So that a server that is down is not tried for every conversation. */
const mostFailuresInRow = 3;

interface Reader {
  store: Store;
  history: History;
  extractor: Extractor;
  onPart(messages: number, left: number): void;
  onOutcome(outcome: Outcome): void;
}

/** What is said meanwhile waits for its own quiet time. */
async function readConversation(
  conversation: string,
  { store, history, extractor, onPart, onOutcome }: Reader,
) {
  const last = queuedOf(store, conversation).at(-1)?.seq ?? 0;
  const unread = () => queuedOf(store, conversation).filter(({ seq }) => seq <= last);
  const next = chunkerOf(history, conversation, extractor.mask);
  for (let queued = unread(); queued.length > 0; queued = unread()) {
    const pieces = await next(queued, roomIn(extractor).messages);
    onPart(pieces.length, queued.length);
    try {
      const { changes, refused } = await extract(extractor, conversation, pieces, readMemory(store));
      // The person has had it all forgotten while the model was at work.
      if (unread().length === 0) return;
      const outcomes = applyChanges(store, changes, () => advance(store, conversation, pieces));
      for (const outcome of [...outcomes, ...refused]) onOutcome(outcome);
    } catch (error) {
      const overflow = overflowOf(error);
      if (!overflow || extractor.contextWindow <= leastWindow) throw error;
      const half = Math.floor(extractor.contextWindow / 2);
      extractor.contextWindow = Math.max(leastWindow, Math.min(half, overflow.window ?? half));
    }
  }
}

/** What fails, or is stopped, stays pending. Throws `Busy`, or a `SetupError` if the run cannot begin. */
export async function consolidate(
  store: Store,
  plan: ConsolidationPlan,
  how: Consolidating,
): Promise<Consolidation> {
  const { signal, onApproval, onProgress } = how;
  const { around, contextWindow, maxOutputTokens } = plan;
  const result = nothingDone();
  await using undo = new AsyncDisposableStack();
  undo.defer(
    await lock(store.place.folder, "another process is consolidating this memory. Try again later.").catch(
      (error) => {
        throw error instanceof SetupError ? new Busy(error.message) : error;
      },
    ),
  );
  const pending = how.pending(store);
  if (pending.length === 0) return result;

  const history = undo.use(openHistory(around.stateFolder, false));
  const totals: Totals = { usage: noUsage, spent: 0 };
  const { onRecord, settled } = meter(totals, () => {});
  const attended: Attended = await startAttended(plan, around.stateFolder, {
    onRecord,
    onApproval: onApproval && ((request) => void askPerson(attended, request, onApproval, personOf(how))),
  });
  undo.defer(attended.close);
  const model = attended.context.handle("model");
  const extractor: Extractor = {
    ...{ contextWindow, maxOutputTokens, mask: await maskerFor(around) },
    complete: (request) =>
      Promise.race([model.call<Completion>("complete", plan.model, request, { signal }), attended.lost]),
  };

  let inRow = 0;
  for (const { conversation } of pending) {
    try {
      await readConversation(conversation, {
        ...{ store, history, extractor },
        onPart(messages, left) {
          const { spent } = totals;
          onProgress?.({
            type: "reading",
            conversation,
            messages,
            left,
            spent,
            tokensLeft: plan.tokens - spent,
          });
        },
        onOutcome(outcome) {
          result.changes.push({ ...outcome, conversation });
          onProgress?.({ type: "changed", conversation, outcome });
        },
      });
      result.conversations.push(conversation);
      inRow = 0;
    } catch (cause) {
      if (signal.aborted) break;
      const error = await extractor.mask(messageOf(cause));
      fail(store, conversation, error);
      result.failures.push({ conversation, error });
      if (++inRow === mostFailuresInRow || ["exhausted", "rejected"].includes(failureOf(cause).code)) break;
    }
  }
  await settled();
  return { ...result, usage: totals.usage, out: attended.out };
}
