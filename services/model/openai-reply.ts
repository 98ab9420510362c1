/** Reads OpenAI's chat completions, as the servers that speak them really write them. */
import * as z from "zod";
import type { Reader } from "./api.ts";
import type { Draft } from "./draft.ts";
import { brokenOff, refusalOf } from "./faults.ts";
import { count, json, label, text } from "./shapes.ts";
import { createThinkSplitter, isObject } from "./text.ts";

const detailSchema = z.looseObject({ type: text, index: count, text, summary: text, signature: text });
type Detail = z.infer<typeof detailSchema>;

const deltaSchema = z.object({
  content: text,
  refusal: text,
  reasoning_content: text,
  reasoning: text,
  reasoning_details: z.array(detailSchema).nullish(),
  tool_calls: z
    .array(
      z.object({ index: count, id: label, function: z.object({ name: label, arguments: json }).nullish() }),
    )
    .nullish(),
});

const usageSchema = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  prompt_cache_hit_tokens: count,
  prompt_tokens_details: z.object({ cached_tokens: count }).nullish(),
  completion_tokens_details: z.object({ reasoning_tokens: count }).nullish(),
});

const choiceSchema = z.object({
  delta: deltaSchema.nullish(),
  message: deltaSchema.nullish(),
  finish_reason: label,
  error: z.unknown().optional(),
});
const chunkSchema = z.object({ choices: z.array(choiceSchema).nullish(), usage: usageSchema.nullish() });
const wholeSchema = z.object({ choices: z.array(z.unknown()).min(1) });

/** OpenRouter streams a signed block in fragments, all with index 0 at times, and takes it back only whole. */
function joinDetail(details: Detail[], fragment: Detail): void {
  const last = details.at(-1);
  const field = fragment.type === "reasoning.summary" ? "summary" : "text";
  const continues = last && last.type === fragment.type && last.index === fragment.index && !last.signature;
  if (!continues || fragment.type === "reasoning.encrypted") return void details.push(fragment);
  const given = Object.entries(fragment).filter(([, value]) => value != null);
  Object.assign(last, Object.fromEntries(given), { [field]: (last[field] ?? "") + (fragment[field] ?? "") });
}

/** OpenRouter's, vLLM's and DeepSeek's words for giving up midway. */
const gaveUp = ["error", "abort", "insufficient_system_resource"];

export function openaiReader(draft: Draft): Reader {
  const content = createThinkSplitter(draft);
  const details: Detail[] = [];
  let field: "reasoning_content" | "reasoning" | undefined;
  let refused = false;

  function readDelta(delta: z.infer<typeof deltaSchema>, numbered: boolean): void {
    // vLLM sends the same text under both names.
    field ??= delta.reasoning_content ? "reasoning_content" : delta.reasoning ? "reasoning" : undefined;
    const reasoning = delta.reasoning_content || delta.reasoning;
    if (reasoning) draft.reasoning(reasoning);
    for (const fragment of delta.reasoning_details ?? []) {
      draft.keep(fragment.text || fragment.summary || fragment);
      joinDetail(details, fragment);
    }
    if (delta.content) content(delta.content);
    if (delta.refusal) draft.text(delta.refusal);
    refused ||= Boolean(delta.refusal);
    for (const [at, { index, id, function: call }] of (delta.tool_calls ?? []).entries())
      draft.call({ index: numbered ? at : index, id, name: call?.name, json: call?.arguments ?? "" });
  }

  function event(data: unknown): void {
    // The SDK raises an `error` in a stream, but not one in a whole body, nor the flat kind of older vLLMs.
    if (isObject(data) && (data.error || data.object === "error")) throw refusalOf(data);
    const { choices, usage } = chunkSchema.parse(data);
    if (usage) {
      draft.usage = {
        inputTokens: usage.prompt_tokens,
        outputTokens: usage.completion_tokens,
        cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
        reasoningTokens: usage.completion_tokens_details?.reasoning_tokens,
      };
    }
    const { delta, message, finish_reason: reason, error } = choices?.[0] ?? {};
    if (error) throw refusalOf({ error });
    if (delta) readDelta(delta, false);
    else if (message) readDelta(message, true);
    if (!reason) return;
    if (gaveUp.includes(reason)) throw brokenOff(`it stopped with "${reason}"`);
    draft.stop = reason === "length" ? "length" : refused || reason === "content_filter" ? "refusal" : "end";
  }

  return {
    event,
    whole(body) {
      event(body);
      wholeSchema.parse(body);
    },
    end() {
      content("", true);
      return field || details.length > 0 ? { field, ...(details.length > 0 && { details }) } : undefined;
    },
  };
}
