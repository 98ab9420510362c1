/** Our messages in the words of Anthropic's messages API. */
import { transformJSONSchema } from "@anthropic-ai/sdk/lib/transform-json-schema";
import * as z from "zod";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Fields, Input, Wording } from "./api.ts";
import { echoOf, orNoOutput, spokenText } from "./conversation.ts";
import type { Image } from "./interface.ts";

const echoSchema = z.object({
  thoughts: z.array(z.object({ at: z.int().min(0), block: z.looseObject({}) })),
});
const cache_control = { type: "ephemeral" };

/** Other servers make ids such as "functions.read:0", which Anthropic refuses. */
const legalId = (id: string) => id.replace(/[^\w-]/g, (character) => `_${character.charCodeAt(0)}_`);

const textBlocks = (text: string) => (text.trim() ? [{ type: "text", text }] : []);

const imageBlock = ({ mediaType, base64 }: Image) => ({
  type: "image",
  source: { type: "base64", media_type: mediaType, data: base64 },
});

const blocksOf = ({ text, images = [] }: Input, otherwise: string) =>
  images.length > 0 ? [...textBlocks(text), ...images.map(imageBlock)] : textBlocks(otherwise);

/** Anthropic enforces only part of JSON Schema. Its SDK moves the rest into descriptions. */
function enforceable(schema: Fields): Fields {
  try {
    return transformJSONSchema(schema);
  } catch (error) {
    throw new NucleusError("invalid", `Anthropic's API cannot take this schema: ${messageOf(error)}`);
  }
}

export const anthropicWording: Wording = {
  fields: (target, { system, tools }, { schema, maxOutputTokens }) => ({
    model: target.name,
    stream: true,
    max_tokens: maxOutputTokens,
    // This mark follows the conversation's end. The one on the system prompt serves other conversations too.
    cache_control,
    ...(system.trim() && { system: [{ type: "text", text: system, cache_control }] }),
    ...(tools.length > 0 && {
      tools: tools.map(({ parameters, ...rest }) => ({
        ...rest,
        input_schema: { type: "object", ...parameters },
      })),
    }),
    ...(schema && { output_config: { format: { type: "json_schema", schema: enforceable(schema) } } }),
  }),

  opening: () => [],

  assistant(target, message) {
    const { text, calls = [] } = message;
    const content: object[] = [
      ...textBlocks(calls.length > 0 ? text : spokenText(message)),
      ...calls.map(({ id, name, args }) => ({ type: "tool_use", id: legalId(id), name, input: args })),
    ];
    // A message may not end in thinking.
    for (const { at, block } of echoOf(target, message, echoSchema)?.thoughts ?? [])
      content.splice(Math.min(at, content.length - 1), 0, block);
    return [{ role: "assistant", content }];
  },

  inputs(messages) {
    const results = messages
      .filter((message) => message.role === "tool")
      .map((result) => ({
        type: "tool_result",
        tool_use_id: legalId(result.callId),
        content: blocksOf(result, orNoOutput(result.text)),
        is_error: result.failed,
      }));
    const said = messages.flatMap((each) => (each.role === "user" ? blocksOf(each, spokenText(each)) : []));
    return [{ role: "user", content: [...results, ...said] }];
  },
};
