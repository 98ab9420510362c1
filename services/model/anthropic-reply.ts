/** Reads Anthropic's messages. Events and blocks of kinds that it does not know are passed over. */
import * as z from "zod";
import type { Reader } from "./api.ts";
import type { Draft } from "./draft.ts";
import { refusalOf } from "./faults.ts";
import type { Completion } from "./interface.ts";
import { count, json, label, text } from "./shapes.ts";
import { isObject } from "./text.ts";

const usageSchema = z.object({
  input_tokens: count,
  cache_creation_input_tokens: count,
  cache_read_input_tokens: count,
  output_tokens: count,
  output_tokens_details: z.object({ thinking_tokens: count }).nullish(),
});
type Usage = z.infer<typeof usageSchema>;

const content = { text, thinking: text, signature: text };
const blockSchema = z.object({
  ...content,
  type: z.string(),
  data: text,
  id: label,
  name: label,
  input: json,
});
type Block = z.infer<typeof blockSchema>;

const eventSchema = z.object({
  index: count,
  message: z.object({ usage: usageSchema.nullish() }).optional(),
  content_block: blockSchema.optional(),
  delta: z.object({ ...content, partial_json: text, stop_reason: label }).optional(),
  usage: usageSchema.nullish(),
});
const wholeSchema = z.object({
  content: z.array(blockSchema),
  stop_reason: label,
  usage: usageSchema.nullish(),
});

const stops = new Map<string | undefined, Completion["stop"]>([
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["refusal", "refusal"],
]);

export function anthropicReader(draft: Draft): Reader {
  /** Thinking goes back unchanged and in its place, or its signature fails. */
  const thoughts = new Map<number, Record<string, string>>();
  const calls = new Set<number>();
  const counts: Usage = {};

  function readUsage(usage: Usage): void {
    Object.assign(counts, Object.fromEntries(Object.entries(usage).filter(([, value]) => value != null)));
    const {
      input_tokens: fresh,
      cache_creation_input_tokens: stored = 0,
      cache_read_input_tokens: cached = 0,
    } = counts;
    draft.usage = {
      // Unlike OpenAI's count, Anthropic's leaves out what the cache gave and took.
      inputTokens: fresh === undefined ? undefined : fresh + stored + cached,
      outputTokens: counts.output_tokens,
      cachedTokens: cached,
      reasoningTokens: counts.output_tokens_details?.thinking_tokens,
    };
  }

  function readContent(
    index: number,
    { text, thinking, signature }: Pick<Block, keyof typeof content>,
  ): void {
    if (text) draft.text(text);
    if (thinking) draft.reasoning(thinking);
    const thought = thoughts.get(index);
    if (thought?.type !== "thinking") return;
    if (signature) draft.keep(signature);
    thought.thinking += thinking ?? "";
    thought.signature += signature ?? "";
  }

  function openBlock(index: number, block: Block): void {
    const { type, id, name, input, data } = block;
    draft.keep([type, data]);
    if (type === "thinking") thoughts.set(index, { type, thinking: "", signature: "" });
    if (type === "redacted_thinking" && data) thoughts.set(index, { type, data });
    if (type === "tool_use") {
      calls.add(index);
      // In a stream, the empty object only holds the place of the arguments.
      draft.call({ index, id, name, json: input === "{}" ? "" : input });
    }
    readContent(index, block);
  }

  return {
    event(data) {
      const { index = 0, message, content_block: block, delta, usage } = eventSchema.parse(data);
      // The first event's count of output is not the reply's.
      if (message?.usage) readUsage({ ...message.usage, output_tokens: undefined });
      if (usage) readUsage(usage);
      if (block) openBlock(index, block);
      if (delta) readContent(index, delta);
      if (delta?.partial_json && calls.has(index)) draft.call({ index, json: delta.partial_json });
      if (delta?.stop_reason) draft.stop = stops.get(delta.stop_reason) ?? "end";
    },
    whole(body) {
      if (isObject(body) && body.error) throw refusalOf(body);
      const { content, stop_reason, usage } = wholeSchema.parse(body);
      if (usage) readUsage(usage);
      for (const [index, block] of content.entries()) openBlock(index, block);
      draft.stop = stops.get(stop_reason) ?? "end";
    },
    end() {
      // Thinking that was cut off has no signature, and would be refused.
      const signed = [...thoughts].filter(([, block]) => block.signature !== "");
      return signed.length > 0 ? { thoughts: signed.map(([at, block]) => ({ at, block })) } : undefined;
    },
  };
}
