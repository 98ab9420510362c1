/** A conversation is a value: extending it shares its turns, and leaves it usable. */
import { Buffer } from "node:buffer";
import type { ZodType } from "zod";
import type { Input } from "./api.ts";
import {
  type AssistantMessage,
  contextIsFull,
  type Message,
  type ModelRequest,
  type ToolMessage,
  type ToolSpec,
} from "./interface.ts";
import type { Target } from "./target.ts";
import { isObject } from "./text.ts";

/** One message of the model's, or all that lies between two. `wire` is its encoding, once it has been sent. */
export type Turn = ({ reply: AssistantMessage } | { inputs: Input[] }) & { wire?: Buffer };

export interface PromptTokens {
  most: number;
  likely: number;
}

export interface Conversation {
  system: string;
  tools: ToolSpec[];
  turns: Turn[];
  tokens: PromptTokens;
  /** Of memory, roughly. */
  bytes: number;
}

export const conversationBytes = 32 << 20;
export const bytesPerToken = 4;

/** In tokens, for what a server adds to the text. No token of the text itself is shorter than a byte. */
const allowance = { template: 256, toolUse: 768, tool: 64, message: 32, image: 16_384, likelyImage: 1500 };
const objectBytes = 256;

export const emptyConversation: Conversation = {
  system: "",
  tools: [],
  turns: [],
  tokens: { most: allowance.template, likely: 0 },
  bytes: 4 * objectBytes,
};

export const jsonBytes = (value: unknown) =>
  value === undefined ? 0 : Buffer.byteLength(JSON.stringify(value));

function append(turns: Turn[], messages: Message[]): Turn[] {
  const longer = [...turns];
  let inputs: Input[] | undefined;
  for (const message of messages) {
    if (message.role === "assistant") {
      longer.push({ reply: message });
      inputs = undefined;
    } else if (inputs) inputs.push(message);
    else {
      const last = longer.at(-1);
      const earlier = last && "inputs" in last ? last.inputs : [];
      if (earlier.length > 0) longer.pop();
      inputs = [...earlier, message];
      longer.push({ inputs });
    }
  }
  return longer;
}

/** A system prompt or tools, if given, take the place of the earlier ones. */
export function extend(earlier: Conversation, { system, tools, messages }: ModelRequest): Conversation {
  const images = messages.flatMap((message) => (message.role === "assistant" ? [] : (message.images ?? [])));
  const text =
    jsonBytes(system) +
    jsonBytes(tools) +
    jsonBytes(messages.map((each) => ({ ...each, images: undefined })));
  const imageBytes = images.reduce((sum, { base64 }) => sum + base64.length + objectBytes, 0);
  const bytes = earlier.bytes + text + imageBytes + messages.length * objectBytes;
  if (bytes > conversationBytes) throw contextIsFull();

  const added =
    (tools?.length ? allowance.toolUse + tools.length * allowance.tool : 0) +
    messages.length * allowance.message +
    images.length * allowance.image;
  return {
    system: system ?? earlier.system,
    tools: tools ?? earlier.tools,
    turns: append(earlier.turns, messages),
    tokens: {
      most: earlier.tokens.most + text + added,
      likely: earlier.tokens.likely + Math.ceil(text / bytesPerToken) + images.length * allowance.likelyImage,
    },
    bytes,
  };
}

/** The allowance stays, since a template may write old turns a little differently once there are new ones. */
export const countedAs = (conversation: Conversation, tokens: number): Conversation => ({
  ...conversation,
  tokens: { most: tokens + allowance.template, likely: tokens },
});

export function callIdsIn({ turns }: Conversation): Set<string> {
  const ids = new Set<string>();
  for (const turn of turns) if ("reply" in turn) for (const { id } of turn.reply.calls ?? []) ids.add(id);
  return ids;
}

/** An echo from another model, or of another shape, is no echo. */
export const echoOf = <Echo>({ mark }: Target, { echo }: AssistantMessage, schema: ZodType<Echo>) =>
  isObject(echo) && echo.from === mark ? schema.safeParse(echo).data : undefined;

/** Servers refuse an empty message, and leaving it out would put two of one role in a row. */
export const spokenText = ({ text }: Message) => (text.trim() ? text : "(nothing)");
export const orNoOutput = (text: string) => (text.trim() ? text : "(no output)");

/** For servers that take images only from the user. */
export const imagesOfResults = (results: ToolMessage[]): Input[] =>
  results.flatMap(({ callId, images }) =>
    images?.length ? [{ role: "user", text: `From the result of the tool call ${callId}:`, images }] : [],
  );
