/** Each caller's latest conversation with each model, so that a turn sends only its new messages. */
import { randomUUID } from "node:crypto";
import { NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import { type Conversation, conversationBytes, emptyConversation } from "./conversation.ts";

type Owner = Pick<CallContext, "caller" | "target">;

const keyOf = ({ caller, target }: Owner) => `${caller} ${target}`;

export function createContexts(maxBytes = 2 * conversationBytes) {
  /** The least recently kept comes first. */
  const kept = new Map<string, { name: string; conversation: Conversation }>();
  let bytes = 0;

  function forget(key: string): void {
    bytes -= kept.get(key)?.conversation.bytes ?? 0;
    kept.delete(key);
  }

  return {
    find(owner: Owner, after: string | undefined): Conversation {
      if (after === undefined) return emptyConversation;
      const latest = kept.get(keyOf(owner));
      if (latest?.name === after) return latest.conversation;
      throw new NucleusError(
        "not_found",
        `"after" is not the latest context of ${owner.caller} with ${owner.target}. Send the whole conversation`,
      );
    },

    keep(owner: Owner, conversation: Conversation): string {
      forget(keyOf(owner));
      bytes += conversation.bytes;
      for (const key of kept.keys()) {
        if (bytes <= maxBytes) break;
        forget(key);
      }
      const name = randomUUID();
      kept.set(keyOf(owner), { name, conversation });
      return name;
    },
  };
}
