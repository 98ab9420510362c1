/** A model server that says what it is told to, in OpenAI's and Anthropic's streams. For tests and benchmarks. */
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

interface Pacing {
  delayMs?: number;
  /** Streams what was given, then stays open. */
  hang?: true;
  /** Streams what was given, then breaks the connection. */
  drop?: true;
}

export interface Said extends Pacing {
  text?: string;
  reasoning?: string;
  /** A string in `args` is sent as it is, so it may be broken JSON. */
  calls?: { name: string; args?: unknown; id?: string }[];
  usage?: { input: number; output: number; cached?: number };
  /** In OpenAI's words: "length" becomes Anthropic's "max_tokens". */
  finish?: string;
}

/** An object is one event's data. A string goes on the wire as it is. */
export interface RawEvents extends Pacing {
  events: (object | string)[];
  /** Between one event and the next. */
  gapMs?: number;
}

export interface Plain extends Pacing {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export type Reply = string | Said | RawEvents | Plain;

export interface WireBlock {
  type: string;
  text?: string;
  id?: string;
  tool_use_id?: string;
  [field: string]: unknown;
}

export interface WireMessage {
  role: string;
  content?: string | WireBlock[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  [field: string]: unknown;
}

export interface WireBody {
  model: string;
  messages: WireMessage[];
  [field: string]: unknown;
}

export interface SeenRequest {
  path: string;
  headers: IncomingHttpHeaders;
  /** For a GET, it has no model and no messages. */
  body: WireBody;
  /** By `performance.now()`: when it began to arrive. */
  arrived: number;
  /** The answer has ended, or the client has hung up. */
  closed: boolean;
}

export type Script = Reply[] | ((body: WireBody, index: number) => Reply | Promise<Reply>);

export interface ScriptedModel {
  url: string;
  requests: SeenRequest[];
  connections(): number;
  close(): Promise<void>;
}

const refusal = (status: number, message: string): Plain => ({
  status,
  body: { type: "error", error: { type: "invalid_request_error", message } },
});

const blocksOf = ({ content }: WireMessage) => (Array.isArray(content) ? content : []);

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  return typeof value !== "object" || value === null || Object.values(value).every(isWellFormed);
}

/** Why a real server would refuse this history, in either API. */
function faultIn(body: WireBody): string | undefined {
  if (!isWellFormed(body)) return "the request holds a lone surrogate";
  const used = new Set<unknown>();
  const open = new Set<unknown>();
  for (const message of body.messages) {
    const { role, content, tool_calls: calls = [] } = message;
    const blocks = blocksOf(message);
    const ofType = (wanted: string) => blocks.filter(({ type }) => type === wanted);
    const results =
      role === "tool" ? [message.tool_call_id] : ofType("tool_result").map((b) => b.tool_use_id);
    for (const id of results) if (!open.delete(id)) return `the result ${id} follows no tool call`;
    if (role !== "tool" && open.size > 0) return `the tool call ${[...open]} has no result`;
    if (role === "tool" && ofType("image_url").length > 0) return "only a user message may hold a picture";
    if (role === "assistant" && !content?.length && calls.length === 0)
      return "an assistant message is empty";
    if (ofType("text").some(({ text }) => !text?.trim())) return "a text block is empty";
    if (calls.some((call) => !isJson(call.function.arguments))) return "a call's arguments are not JSON";
    for (const { id } of [...calls, ...ofType("tool_use")]) {
      if (used.has(id)) return `the tool call id ${id} is used twice`;
      used.add(id);
      open.add(id);
    }
  }
  return open.size > 0 ? `the tool call ${[...open]} has no result` : undefined;
}

/** In two pieces, so that a client has to join them. */
const halves = (text = "") => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)].filter(Boolean);

function filledIn(said: Said, index: number, requestBytes: number) {
  const calls = (said.calls ?? []).map(({ name, args = {}, id }, at) => ({
    name,
    id: id ?? `call_${index}_${at}`,
    json: typeof args === "string" ? args : JSON.stringify(args),
  }));
  const written = [said.text, said.reasoning, ...calls.map(({ json }) => json)].join("");
  const estimate = { input: Math.ceil(requestBytes / 4), output: Math.ceil(written.length / 4) };
  const usage = { cached: 0, ...(said.usage ?? estimate) };
  return { ...said, calls, usage, finish: said.finish ?? (calls.length > 0 ? "tool_calls" : "stop") };
}

type Filled = ReturnType<typeof filledIn>;

function openaiEvents({ text, reasoning, calls, usage, finish, hang, drop }: Filled): RawEvents["events"] {
  const deltas = [
    { role: "assistant" },
    ...halves(reasoning).map((piece) => ({ reasoning_content: piece })),
    ...halves(text).map((piece) => ({ content: piece })),
    ...calls.flatMap(({ id, name, json }, index) => [
      { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] },
      ...halves(json).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const events = deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] }));
  if (hang || drop) return events;
  const counts = {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached },
  };
  const last = { choices: [{ index: 0, delta: {}, finish_reason: finish }] };
  return [...events, last, { choices: [], usage: counts }, "data: [DONE]\n\n"];
}

const stopReasons: Record<string, string> = {
  stop: "end_turn",
  tool_calls: "tool_use",
  length: "max_tokens",
  content_filter: "refusal",
};

function anthropicEvents({ text, reasoning, calls, usage, finish, hang, drop }: Filled): RawEvents["events"] {
  const blocks: [start: object, ...deltas: object[]][] = [];
  if (reasoning) {
    blocks.push([
      { type: "thinking", thinking: "", signature: "" },
      ...halves(reasoning).map((thinking) => ({ type: "thinking_delta", thinking })),
      { type: "signature_delta", signature: "signed" },
    ]);
  }
  if (text)
    blocks.push([{ type: "text", text: "" }, ...halves(text).map((text) => ({ type: "text_delta", text }))]);
  for (const { id, name, json } of calls) {
    const pieces = halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    blocks.push([{ type: "tool_use", id, name, input: {} }, ...pieces]);
  }
  const { input, output, cached } = usage;
  const counts = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: 1 };
  const events = [
    { type: "message_start", message: { type: "message", role: "assistant", content: [], usage: counts } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
  ];
  if (hang || drop) return events;
  const delta = { stop_reason: stopReasons[finish] ?? finish };
  return [
    ...events,
    { type: "message_delta", delta, usage: { output_tokens: output } },
    { type: "message_stop" },
  ];
}

function frameOf(event: object | string): string {
  if (typeof event === "string") return event;
  return `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

async function send(response: ServerResponse, reply: Plain | RawEvents): Promise<void> {
  if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
  let rest = "";
  if ("status" in reply) {
    const { status, body = "", headers } = reply;
    const type = typeof body === "string" ? "text/plain" : "application/json";
    response.writeHead(status, { "content-type": type, ...headers });
    rest = typeof body === "string" ? body : JSON.stringify(body);
  } else {
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (!reply.gapMs) rest = reply.events.map(frameOf).join("");
    for (const event of reply.gapMs ? reply.events : []) {
      if (response.destroyed) return;
      response.write(frameOf(event));
      await sleep(reply.gapMs, undefined, { ref: false });
    }
  }
  if (reply.hang || reply.drop) response.write(rest, () => reply.drop && response.socket?.end());
  else response.end(rest);
}

/** `models` is what GET /v1/models lists. A request that is refused as malformed uses up no reply. */
export async function startScriptedModel(
  script: Script,
  models: object[] = [{ id: "scripted" }],
): Promise<ScriptedModel> {
  const requests: SeenRequest[] = [];
  let turns = 0;
  let connections = 0;

  async function replyTo(request: IncomingMessage, response: ServerResponse): Promise<Plain | RawEvents> {
    const { url: path = "", headers } = request;
    const arrived = performance.now();
    const text = await readText(request);
    const body: WireBody = text ? JSON.parse(text) : { model: "", messages: [] };
    const seen = { path, headers, body, arrived, closed: response.destroyed };
    requests.push(seen);
    response.on("close", () => Object.assign(seen, { closed: true }));

    if (/^\/v1\/models(\?|$)/.test(path)) return { status: 200, body: { data: models } };
    const eventsOf = { "/v1/chat/completions": openaiEvents, "/v1/messages": anthropicEvents }[path];
    if (!eventsOf) return refusal(404, `there is no ${path}`);
    const fault = faultIn(body);
    if (fault) return refusal(400, fault);

    const index = turns++;
    const given = Array.isArray(script) ? script[index] : await script(body, index);
    const reply = typeof given === "string" ? { text: given } : given;
    if (!reply) return refusal(400, `the script ran out after ${index} replies`);
    if ("status" in reply || "events" in reply) return reply;
    return { ...reply, events: eventsOf(filledIn(reply, index, Buffer.byteLength(text))) };
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const failed = (error: unknown) => refusal(400, `the script failed: ${error}`);
    await send(response, await replyTo(request, response).catch(failed));
  });
  server.on("connection", () => connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    connections: () => connections,
    close() {
      const closed = new Promise<void>((resolve) => server.close(() => resolve()));
      server.closeAllConnections();
      return closed;
    },
  };
}
