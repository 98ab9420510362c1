/** The library. All that is exported here is a promise to its users. */
import * as chat from "./chat/conversation.ts";
import type { ChatOptions, Conversation, TurnResult } from "./chat/types.ts";

export type {
  Approval,
  ChatEvent,
  ChatOptions,
  Conversation,
  Settings,
  TurnResult,
  Usage,
} from "./chat/types.ts";
export { Refused, SetupError } from "./errors.ts";

/** Throws a `SetupError` for bad options or settings, or an unfit host. Call `close` when it is done. */
export const openConversation: (options?: ChatOptions) => Promise<Conversation> = chat.openConversation;

/** One task, from start to seal. Aborting gives a result whose `stop` is `cancelled`. */
export const runTask: (
  prompt: string,
  options?: ChatOptions & { signal?: AbortSignal },
) => Promise<TurnResult> = chat.runTask;
