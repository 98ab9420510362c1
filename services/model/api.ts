/** What differs between OpenAI's API and Anthropic's. */
import type { Concession } from "./concessions.ts";
import type { Conversation } from "./conversation.ts";
import type { Draft } from "./draft.ts";
import type { AssistantMessage, Message, ModelRequest } from "./interface.ts";
import type { Target } from "./target.ts";

export type Fields = Record<string, unknown>;
export type Input = Exclude<Message, AssistantMessage>;

export interface Asking extends Pick<ModelRequest, "thinking" | "schema"> {
  maxOutputTokens: number;
  concessions: ReadonlySet<Concession>;
}

export interface Wording {
  /** The request without its messages. */
  fields(target: Target, conversation: Conversation, asking: Asking): Fields;
  /** The messages that come before the first turn. */
  opening(conversation: Conversation): object[];
  assistant(target: Target, message: AssistantMessage): object[];
  /** All that lies between two of the model's messages. */
  inputs(messages: Input[]): object[];
}

export interface Reader {
  event(data: unknown): void;
  /** For a server that ignores `stream`. */
  whole(body: unknown): void;
  /** Gives the message's `echo`, if it needs one. */
  end(): Fields | undefined;
}

export interface Api extends Wording {
  post(target: Target, send: typeof fetch, body: Uint8Array): Promise<Response>;
  listModels(target: Target, send: typeof fetch): Promise<unknown>;
  events(response: Response): AsyncIterable<unknown>;
  reader(draft: Draft): Reader;
}

/** Retries and deadlines are ours, since each attempt is charged. An SDK's log would quote the server. */
export const clientOptions = { maxRetries: 0, timeout: 2 ** 31 - 1, logLevel: "off" } as const;

/** Both SDKs insist on a key, unless its header is struck out. */
export const credentials = ({ key }: Target) =>
  key ? { apiKey: key } : { apiKey: "none", defaultHeaders: { authorization: null } };

export const jsonHeaders = { "content-type": "application/json" };
