/** A reply as it arrives, in no API's words. */
import { NucleusError } from "../../sdk/errors.ts";
import type { Fields } from "./api.ts";
import { addPiece, type CallPiece, finishCalls, type OpenCall } from "./calls.ts";
import { jsonBytes } from "./conversation.ts";
import type { AssistantMessage, Completion, ModelChunk, TokenUsage } from "./interface.ts";
import type { Target } from "./target.ts";
import { cleaned, createCleaner, secretOf, slices } from "./text.ts";

/** A result holds its text twice at most, and must fit in one message to the kernel. */
const replyLimits = { bytes: 1 << 20, calls: 256 };
/** JSON spends at most six bytes on a character, so this fits in a chunk. */
const chunkLength = 32_768;

export class Draft {
  /** What the server has reported. */
  usage: Partial<TokenUsage> = {};
  stop?: Completion["stop"];
  /** Of text, reasoning and calls. */
  bytes = 0;
  reasoningBytes = 0;
  #echoBytes = 0;
  #chunks: ModelChunk[] = [];
  readonly #target: Target;
  readonly #secret;
  readonly #said = { text: "", reasoning: "" };
  readonly #cleaners;
  readonly #calls: OpenCall[] = [];

  constructor(target: Target) {
    this.#target = target;
    this.#secret = secretOf(target.key);
    this.#cleaners = { text: createCleaner(this.#secret), reasoning: createCleaner(this.#secret) };
  }

  text(piece: string): void {
    this.#count(piece);
    this.#say("text", piece);
  }

  reasoning(piece: string): void {
    this.reasoningBytes += this.#count(piece);
    this.#say("reasoning", piece);
  }

  call(piece: CallPiece): void {
    this.#count(piece.json);
    const name = addPiece(this.#calls, piece);
    if (this.#calls.length > replyLimits.calls) throw this.#tooLarge(`${replyLimits.calls} tool calls`);
    if (name) this.#chunks.push({ calling: cleaned(name, this.#secret) });
  }

  /** Counts what a reader keeps for the echo. */
  keep(value: unknown): void {
    this.#echoBytes += jsonBytes(value);
    if (this.#echoBytes > 2 * replyLimits.bytes) throw this.#tooLarge("2 MiB of signed reasoning");
  }

  /** The chunks that have not been taken yet. */
  take(): ModelChunk[] {
    return this.#chunks.splice(0);
  }

  finish(echo: Fields | undefined, takenIds: () => Set<string>): Pick<Completion, "message" | "stop"> {
    this.#say("reasoning", "", true);
    this.#say("text", "", true);
    const { text, reasoning } = this.#said;
    const { stop } = this;
    const cutOff = stop === "length" || stop === "refusal";
    const calls = this.#calls.length > 0 ? finishCalls(this.#calls, cutOff, takenIds()) : [];
    const rest = {
      ...(calls.length > 0 && { calls }),
      ...(echo && { echo: { from: this.#target.mark, ...echo } }),
    };
    const message: AssistantMessage = {
      ...{ role: "assistant", text, ...(reasoning.trim() && { reasoning }) },
      ...cleaned(rest, this.#secret),
    };
    // Servers say "stop" after tool calls, and "tool_calls" after none.
    return { message, stop: cutOff ? stop : calls.length > 0 ? "tools" : "end" };
  }

  #say(kind: "text" | "reasoning", piece: string, last = false): void {
    const ready = this.#cleaners[kind](piece, last);
    this.#said[kind] += ready;
    for (const slice of slices(ready, chunkLength))
      this.#chunks.push(kind === "text" ? { text: slice } : { reasoning: slice });
  }

  #count(piece: string): number {
    const bytes = jsonBytes(piece) - 2;
    this.bytes += bytes;
    if (this.bytes > replyLimits.bytes) throw this.#tooLarge("1 MiB");
    return bytes;
  }

  #tooLarge(limit: string) {
    return new NucleusError(
      "limit",
      `the reply of ${this.#target.id} is over ${limit}. Lower its "maxOutputTokens"`,
    );
  }
}
