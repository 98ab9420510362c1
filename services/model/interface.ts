import * as z from "zod";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { variableSchema } from "../../sdk/command.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { delaySchema, pathSchema } from "../../sdk/grants.ts";

export const imageSchema = z.strictObject({
  mediaType: z.enum(["image/png", "image/jpeg", "image/gif", "image/webp"]),
  base64: z.string(),
});

export const toolCallSchema = z.strictObject({
  id: z.string().min(1),
  name: z.string(),
  args: z.record(z.string(), z.unknown()),
  /** Why it must not be run, in words for the model. `args` is then empty. */
  fault: z.string().optional(),
});

const images = z.array(imageSchema).optional();

/** The one kind of message inside Nucleus. It takes a server's shape only in this service. */
export const messageSchema = z.discriminatedUnion("role", [
  z.strictObject({ role: z.literal("user"), text: z.string(), images }),
  z.strictObject({
    role: z.literal("assistant"),
    text: z.string(),
    reasoning: z.string().optional(),
    calls: z.array(toolCallSchema).optional(),
    /** What the server wants back unchanged, such as signed reasoning. Only this service reads it. */
    echo: z.unknown().optional(),
  }),
  z.strictObject({
    role: z.literal("tool"),
    callId: z.string(),
    text: z.string(),
    images,
    failed: z.boolean().optional(),
  }),
]);

const jsonSchema = z.record(z.string(), z.unknown());
export const toolSpecSchema = z.strictObject({
  name: z.string(),
  description: z.string(),
  parameters: jsonSchema,
});

const conversation = {
  /** The `context` of this caller's latest result. Its system prompt, tools and messages then come first. */
  after: z.string().optional(),
  system: z.string().optional(),
  tools: z.array(toolSpecSchema).optional(),
  messages: z.array(messageSchema),
};

const request = z.strictObject({
  ...conversation,
  /** Left out, the server decides. */
  thinking: z.boolean().optional(),
  /** The JSON Schema that the reply must fit. */
  schema: jsonSchema.optional(),
  maxOutputTokens: z.int().min(1).optional(),
});

const ops = {
  complete: {
    description: "Streams the target model's next message.",
    readOnly: true,
    input: request,
  },
  stage: {
    description: "Keeps the start of a conversation that is too large for one call, and dials nothing.",
    readOnly: true,
    input: z.strictObject(conversation),
  },
  describe: {
    description: "Asks the target model's server which models it has, and how large their windows are.",
    readOnly: true,
    input: z.strictObject({}),
  },
};

const baseUrl = z
  .url({ protocol: /^https?$/, error: "write it as http://host:port/v1 or https://host/v1", abort: true })
  .refine((text) => !/^[^/]*\/\/[^/]*@|[?#]/.test(text), "it is recorded, so it may hold no login or query");

export const endpointSchema = z.strictObject({
  baseUrl: baseUrl.describe("The only address that is dialled for this model."),
  api: z
    .enum(["openai", "anthropic"])
    .optional()
    .describe('The default is "openai", but for api.anthropic.com.'),
  name: z.string().min(1).optional().describe("What the server calls it. The default is its id here."),
  keyEnv: variableSchema.optional().describe("The environment variable that holds the key."),
  keyFile: pathSchema.optional().describe("The file that holds the key. No agent can read it."),
  contextWindow: z.int().min(1024).optional().describe("In tokens. The default is 128000."),
  maxOutputTokens: z.int().min(1).optional().describe("The longest reply. The default is 8192."),
  thinkingStyle: z
    .enum(["template", "effort", "deepseek", "openrouter", "adaptive", "budget", "none"])
    .optional()
    .describe("How this server is told to think or not. The default goes by baseUrl."),
  retries: z.int().min(0).max(20).optional().describe("The default is 4."),
  readTimeoutMs: delaySchema.min(1).optional().describe("The longest silence. The default is 5 minutes."),
  totalTimeoutMs: delaySchema.min(1).optional().describe("With all retries. The default is 30 minutes."),
  body: jsonSchema.optional().describe('More fields for each request, such as "temperature".'),
});

export const modelDefaults = {
  contextWindow: 128_000,
  maxOutputTokens: 8192,
  retries: 4,
  readTimeoutMs: 300_000,
  totalTimeoutMs: 1_800_000,
} as const;

const options = {
  models: z.record(z.string().min(1), endpointSchema).describe("By id, which is the target of a call."),
};

export type Image = z.infer<typeof imageSchema>;
export type ToolCall = z.infer<typeof toolCallSchema>;
export type ToolSpec = z.infer<typeof toolSpecSchema>;
export type Message = z.infer<typeof messageSchema>;
export type AssistantMessage = Extract<Message, { role: "assistant" }>;
export type ToolMessage = Extract<Message, { role: "tool" }>;
export type ModelRequest = z.infer<typeof request>;
export type Endpoint = z.infer<typeof endpointSchema>;
export type ModelSettings = z.infer<z.ZodObject<typeof options>>;

/** After a `retry`, all that was streamed before it is void. */
export type ModelChunk =
  | { text: string }
  | { reasoning: string }
  | { calling: string }
  | { retry: { reason: string; delayMs: number } };

/** Each is also a counter that a call spends, beside `tokens`, which is the sum of the first two. */
export interface TokenUsage {
  inputTokens: number;
  outputTokens: number;
  /** Those of the input that came from the server's cache. */
  cachedTokens: number;
  /** Those of the output that were reasoning. */
  reasoningTokens: number;
}

export interface Completion {
  message: AssistantMessage;
  stop: "end" | "tools" | "length" | "refusal";
  usage: TokenUsage;
  /** The server reported no usage, so it was estimated from the text. */
  estimated?: true;
  /** With a `schema`: the reply, parsed and checked. */
  json?: unknown;
  /** Names what was sent, without the reply, for a later call's `after`. */
  context: string;
}

export interface ServerModels {
  models: { name: string; contextWindow?: number }[];
}

export const contextIsFull = (window?: number): NucleusError =>
  new NucleusError("limit", `the context is full${window ? `: the model's window is ${window} tokens` : ""}`);

/** Gives nothing for any other error. */
export function overflowOf(error: unknown): { window?: number } | undefined {
  const match = error instanceof NucleusError && /^the context is full(?:\D+(\d+))?/.exec(error.message);
  return match ? { window: Number(match[1]) || undefined } : undefined;
}

export const model = {
  targets: "name",
  ops,
  options,
  network: true,
  keys: (settings) =>
    Object.entries((settings as ModelSettings).models).map(([id, { keyEnv, keyFile }]) => ({
      name: id,
      at: ["models", id],
      keyEnv,
      keyFile,
    })),
} as const satisfies BuiltinService;
