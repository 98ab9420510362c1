/** An agent's messages, and how much of the model's window they fill. */
import { Buffer } from "node:buffer";
import type { Message } from "../../services/model/interface.ts";
import type { Report } from "./interface.ts";

const bytesPerToken = 4;
const sizes = new WeakMap<object, number>();

/** As JSON, in bytes. Nothing that is measured here is changed afterwards. */
export function sizeOf(value: object): number {
  const size = sizes.get(value) ?? Buffer.byteLength(JSON.stringify(value));
  sizes.set(value, size);
  return size;
}

/** A server scales an image down, so its bytes count for little. They count at all since a request has a size limit. */
function estimate(message: Message): number {
  const images = message.role === "assistant" ? [] : (message.images ?? []);
  const imageBytes = images.reduce((sum, { base64 }) => sum + base64.length, 0);
  return (sizeOf(message) - imageBytes * 0.99) / bytesPerToken + 1000 * images.length;
}

const estimateOf = (messages: readonly Message[]) => messages.reduce((sum, one) => sum + estimate(one), 0);

export const withoutImages = (message: Message): Message =>
  message.role === "assistant" || !message.images?.length
    ? message
    : {
        ...message,
        images: undefined,
        text: `${message.text}\n[The image has been taken out, to make room.]`,
      };

export type Context = ReturnType<typeof createContext>;

export function createContext(
  model: { contextWindow: number; maxOutputTokens: number },
  report: (event: Report) => void,
) {
  let messages: Message[] = [];
  let window = model.contextWindow;
  let fixedBytes = 0;
  /** Of all the messages. */
  let estimated = 0;
  /** The server's count over our estimate. Never below 1, since some servers leave out what they had cached. */
  let ratio = 1;

  const tokensOf = (some: readonly Message[]) => ratio * estimateOf(some);
  const fixedTokens = () => (ratio * fixedBytes) / bytesPerToken;
  const tokens = () => fixedTokens() + ratio * estimated;
  const maxOutputTokens = () => Math.min(model.maxOutputTokens, Math.floor(window / 4));
  const ceiling = () => Math.min(0.8 * window, window - maxOutputTokens());
  /** What the messages may fill, beside the system prompt, the tools and the reply. */
  const capacity = () => Math.max(ceiling() - fixedTokens(), window / 10);

  return {
    compactionWanted: false,
    /** The latest prompt, which is kept beside a summary. */
    request: "",
    get messages(): readonly Message[] {
      return messages;
    },
    tokensOf,
    capacity,
    /** The share of `capacity` that the messages fill. */
    used: (): number => (ratio * estimated) / capacity(),
    maxOutputTokens,
    charactersFor: (count: number): number => Math.floor((count * bytesPerToken) / ratio),
    occupancy: () => ({ tokens: Math.round(tokens()), window }),
    load(earlier: Message[]): void {
      messages = [...earlier];
      estimated = estimateOf(messages);
    },
    add(message: Message, missing?: string): void {
      messages.push(message);
      estimated += estimate(message);
      report({ type: "message", message, missing });
    },
    addNote(text: string): void {
      const message = { role: "user", text } as const;
      messages.push(message);
      estimated += estimate(message);
      report({ type: "message", message, note: true });
    },
    replace(how: "pruned" | "compacted", all: Message[]): void {
      messages = all;
      estimated = estimateOf(messages);
      report({ type: "context", how, messages });
    },
    setFixedBytes(bytes: number): void {
      fixedBytes = bytes;
    },
    /** `counted` is the server's figure for all that is here now. */
    calibrate(counted: number): void {
      ratio = Math.max(1, (counted * ratio) / tokens());
    },
    /** The server has refused all that is here now, and may have said what it takes. */
    overflowed(stated?: number): void {
      // A proxy that refuses an image's bytes says nothing of the window.
      if (!stated && messages.some((message) => withoutImages(message) !== message)) return;
      const taken = stated ?? Math.max(4096, Math.floor(0.9 * tokens()));
      if (taken < window)
        report({ type: "notice", text: `the server's window is taken to be ${taken} tokens` });
      window = Math.min(window, taken);
      if (stated) ratio *= Math.min(2, Math.max(1, ceiling() / tokens()));
    },
  };
}
