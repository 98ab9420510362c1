/** The library. All that is exported here is a promise to its users. */
import * as asking from "./ask/index.ts";
import type { Answer, AnswerOptions } from "./ask/types.ts";
import * as batch from "./batch/index.ts";
import type { BatchOptions, BatchSummary, BatchTask } from "./batch/types.ts";
import type { ChatOptions, Conversation, TurnResult } from "./chat/types.ts";
import * as chat from "./conversation/index.ts";

export type { Answer, AnswerEvent, AnswerOptions } from "./ask/types.ts";
export type { BatchEvent, BatchOptions, BatchSummary, BatchTask, SampleResult } from "./batch/types.ts";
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

/**
 * Runs the samples of a tasks file, or of a list, that `out` has no verdict for yet. A sample that goes wrong is a
 * result. Throws a `SetupError` for bad tasks, options or settings, or an unfit host.
 */
export const runBatch: (
  tasks: string | readonly BatchTask[],
  options?: BatchOptions,
) => Promise<BatchSummary> = batch.runBatch;

/** Answers one question, and checks it claim by claim. Aborting gives what there is by then, with a status that says so. */
export const answerQuestion: (question: string, options?: AnswerOptions) => Promise<Answer> =
  asking.answerQuestion;
