/** Builds a request's body. Each turn is encoded once, so the bytes of a prefix never change. */
import { Buffer } from "node:buffer";
import type { Asking, Fields, Wording } from "./api.ts";
import type { Conversation, Turn } from "./conversation.ts";
import type { Target } from "./target.ts";
import { isObject, toJson } from "./text.ts";
import { thinkingFields } from "./thinking.ts";

/** The reservation rests on these, so the composition's `body` cannot set them. */
const ours = ["messages", "max_tokens", "max_completion_tokens", "n_predict", "n"];

/** Merges one level down, so that `body` may add to an object such as `chat_template_kwargs`. */
function over(body: Fields, fields: Fields): Fields {
  const merged = Object.fromEntries(Object.entries(body).filter(([name]) => !ours.includes(name)));
  for (const [name, value] of Object.entries(fields)) {
    const under = merged[name];
    merged[name] = isObject(under) && isObject(value) ? { ...under, ...value } : value;
  }
  return merged;
}

/** With a comma before each, so that a long conversation is joined with no work for each turn. */
const encoded = (messages: object[]) => Buffer.from(messages.map((one) => `,${toJson(one)}`).join(""));

export function bodyOf(wording: Wording, target: Target, conversation: Conversation, asking: Asking): Buffer {
  function wireOf(turn: Turn): Buffer {
    turn.wire ??= encoded(
      "reply" in turn ? wording.assistant(target, turn.reply) : wording.inputs(turn.inputs),
    );
    return turn.wire;
  }
  const fields = over(target.body ?? {}, {
    ...wording.fields(target, conversation, asking),
    ...thinkingFields(target.thinkingStyle, asking.thinking, asking.maxOutputTokens),
  });
  const head = Buffer.from(`${toJson(fields).slice(0, -1)},"messages":`);
  const opening = encoded(wording.opening(conversation));
  const body = Buffer.concat([head, opening, ...conversation.turns.map(wireOf), Buffer.from("]}")]);
  // In place of the first comma. No request is without a message.
  body.write("[", head.length);
  return body;
}
