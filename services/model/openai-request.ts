/** Our messages in the words of OpenAI's chat completions. */
import * as z from "zod";
import type { Input, Wording } from "./api.ts";
import { echoOf, imagesOfResults, orNoOutput, spokenText } from "./conversation.ts";
import type { AssistantMessage, Image } from "./interface.ts";
import type { Target } from "./target.ts";
import { toJson } from "./text.ts";

const echoSchema = z.object({
  field: z.enum(["reasoning_content", "reasoning"]).optional(),
  details: z.array(z.unknown()).optional(),
});

function reasoningAsItCame(target: Target, message: AssistantMessage) {
  const { field, details } = echoOf(target, message, echoSchema) ?? {};
  return { ...(field && { [field]: message.reasoning }), reasoning_details: details };
}

/** While thinking, DeepSeek refuses a message with no `reasoning_content`, even one that another model wrote. */
const reasoningDeepSeekInsistsOn = ({ thinkingStyle }: Target) =>
  thinkingStyle === "deepseek" && { reasoning_content: "" };

/** DeepSeek promises JSON, but takes no schema. */
export const takesSchemas = ({ api, thinkingStyle }: Target) =>
  api !== "openai" || thinkingStyle !== "deepseek";

const imagePart = ({ mediaType, base64 }: Image) => ({
  type: "image_url",
  image_url: { url: `data:${mediaType};base64,${base64}` },
});

/** Strict templates refuse two user messages in a row, and some servers take only a string. */
function oneUserMessage(messages: Input[]): object[] {
  if (messages.length === 0) return [];
  if (messages.every(({ images }) => !images?.length))
    return [{ role: "user", content: messages.map(spokenText).join("\n\n") }];
  const content = messages.flatMap(({ text, images = [] }) => [
    ...(text.trim() ? [{ type: "text", text }] : []),
    ...images.map(imagePart),
  ]);
  return [{ role: "user", content }];
}

export const openaiWording: Wording = {
  fields(target, { tools }, { schema, maxOutputTokens, concessions }) {
    const format = takesSchemas(target)
      ? { type: "json_schema", json_schema: { name: "reply", schema } }
      : { type: "json_object" };
    return {
      model: target.name,
      stream: true,
      stream_options: { include_usage: true },
      [concessions.has("maxCompletionTokens") ? "max_completion_tokens" : "max_tokens"]: maxOutputTokens,
      ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
      ...(schema && { response_format: format }),
    };
  },

  opening: ({ system }) => (system.trim() ? [{ role: "system", content: system }] : []),

  assistant(target, message) {
    const calls = message.calls?.map(({ id, name, args }) => ({
      id,
      type: "function",
      function: { name, arguments: toJson(args) },
    }));
    const said = calls?.length
      ? { content: message.text, tool_calls: calls }
      : { content: spokenText(message) };
    return [
      {
        role: "assistant",
        ...said,
        ...reasoningDeepSeekInsistsOn(target),
        ...reasoningAsItCame(target, message),
      },
    ];
  },

  inputs(messages) {
    const results = messages.filter((message) => message.role === "tool");
    return [
      ...results.map(({ callId, text }) => ({
        role: "tool",
        tool_call_id: callId,
        content: orNoOutput(text),
      })),
      ...oneUserMessage([...imagesOfResults(results), ...messages.filter(({ role }) => role === "user")]),
    ];
  },
};
