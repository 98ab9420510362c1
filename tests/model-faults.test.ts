/** Servers that refuse, stall or break off, and what each costs. */
import { expect, test } from "vitest";
import { createContexts } from "../services/model/contexts.ts";
import { emptyConversation, extend } from "../services/model/conversation.ts";
import { describe } from "../services/model/describe.ts";
import { refusalOf } from "../services/model/faults.ts";
import { overflowOf } from "../services/model/interface.ts";
import { retryDelayMs } from "../services/model/retry.ts";
import { createTarget } from "../services/model/target.ts";
import { apis, delta, direct, hello, now, picture, refusal, scripted, user } from "./support/model.ts";
import { eventually } from "./support/project.ts";

test.each(apis)("%s: Retry-After is waited for, in seconds and as a date", async (api) => {
  const times = [];
  let date = 0;
  const { ask, streamed, reserved, spent } = await direct(
    (_, index) => {
      times.push(Date.now());
      if (index === 0) return refusal(429, "slow down", { "retry-after": "1" });
      if (index === 2) return { text: "ok", usage: { input: 7, output: 1 } };
      date = new Date(Date.now() + 1500).toUTCString();
      return refusal(529, "overloaded", { "retry-after": date });
    },
    { api },
  );
  expect((await ask()).message.text).toBe("ok");
  expect(streamed("retry")[0]).toEqual({ reason: "m answered 429: slow down", delayMs: 1000 });
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
  expect(times[2]).toBeGreaterThanOrEqual(Date.parse(date) - 10);
  expect([reserved.length, spent]).toEqual([1, [0, 0, 8]]);
});

test("a Retry-After that is nonsense or past does not stall or spin", () => {
  const delay = (headers, made = 0) =>
    retryDelayMs(refusalOf({}, 503, new Headers(headers)), made, 20, Date.now());
  expect(delay({ "retry-after-ms": "20", "retry-after": "9" })).toBe(20);
  expect(delay({ "retry-after": new Date(0).toUTCString() })).toBe(0);
  expect(delay({ "retry-after": "soon" })).toBeGreaterThan(300);
  expect(delay({}, 19)).toBeLessThanOrEqual(30_000);
});

test("retries are bounded, and a wait that would pass the deadline is not begun", async () => {
  const busy = await direct(Array(9).fill(refusal(503, "busy", now)), { retries: 2 });
  expect(await busy.failure()).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("tried 3 times"),
  });
  expect(busy.server.requests).toHaveLength(3);
  const later = await direct([refusal(429, "later", { "retry-after": "86400" })]);
  expect(await later.failure()).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("86400 s"),
  });
});

test.each([
  [refusal(401, "who?"), /sent no key: give this model a "keyEnv"/],
  [refusal(404, "nothing here"), /usually ends in \/v1, and that the server has a model named m$/],
  [{ status: 429, body: { error: { message: "pay", code: "insufficient_quota" } } }, /answered 429: pay$/],
  [
    { status: 400, body: { error: { message: "Provider error", metadata: { raw: "the cause" } } } },
    /the cause$/,
  ],
  [{ status: 400, body: "\u001b[2Jplain\nwords" }, /answered 400: \[2Jplain words$/],
  [{ status: 200, body: "<html>Welcome</html>" }, /not a reply: <html>Welcome.* "baseUrl"/],
  [{ status: 200, body: { status: "up" } }, /not a reply/],
  [{ events: [delta({ content: 5 })] }, /not a reply/],
  [refusal(400, "max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens"), /64000/],
])("what will not pass is not retried, and says what to do: %j", async (reply, message) => {
  const { failure, server, spent } = await direct([reply]);
  expect(await failure()).toMatchObject({ code: "failed", message: expect.stringMatching(message) });
  expect([server.requests.length, spent]).toEqual([1, [0]]);
});

test("a server that does not speak TLS fails at once, and costs nothing", async () => {
  const { url } = await scripted([]);
  const { failure, spent } = await direct([], { baseUrl: url.replace("http:", "https:") });
  expect(await failure()).toMatchObject({ code: "unavailable" });
  expect(spent).toEqual([0]);
});

test.each(apis)("%s: a stream that breaks is charged by estimate, and reserved for again", async (api) => {
  const script = [
    { text: "x".repeat(400), drop: true },
    { text: "whole", usage: { input: 9, output: 2 } },
  ];
  const { ask, chunks, reserved, spent } = await direct(script, { api });
  expect(await ask()).toMatchObject({
    message: { text: "whole" },
    usage: { inputTokens: 9, outputTokens: 2 },
  });
  expect(chunks.slice(chunks.findIndex(({ retry }) => retry) + 1)).toEqual([{ text: "wh" }, { text: "ole" }]);
  expect(spent[0]).toBeGreaterThan(100);
  expect([reserved[1], spent[1]]).toEqual([spent[0], 11]);
});

test.each([
  ["with no finish reason", [delta({ content: "half" })]],
  ["inside an event", [delta({ content: "half" }), 'data: {"choices":[{"del']],
  ["at once", []],
  ["with the reason error", [delta({ content: "half" }, "error")]],
  ["with an error", [delta({ content: "half" }), { error: { message: "upstream died", code: 502 } }]],
])("a stream that ends %s is no reply", async (_, events) => {
  const { failure } = await direct([{ events }], { retries: 0 });
  expect(await failure()).toMatchObject({ code: "unavailable" });
});

test("Anthropic's overloaded_error inside a stream is retried, and costs nothing", async () => {
  const events = [{ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }];
  const { ask, spent } = await direct([{ events }, "ok"], { api: "anthropic" });
  expect([(await ask()).message.text, spent[0]]).toEqual(["ok", 0]);
});

test.each(apis)("%s: silence times out before and during a reply, and closes the connection", async (api) => {
  const script = [
    { text: "late", delayMs: 20_000 },
    { text: "half", hang: true },
  ];
  const { failure, server, spent } = await direct(script, { api, readTimeoutMs: 400, retries: 0 });
  for (const _ of script)
    expect(await failure()).toMatchObject({
      code: "timeout",
      message: expect.stringContaining("readTimeoutMs"),
    });
  await eventually(() => expect(server.requests.map(({ closed }) => closed)).toEqual([true, true]));
  expect(Math.min(...spent)).toBeGreaterThan(0);
});

test("a server that only says it is alive meets the total timeout, and not the read timeout", async () => {
  const script = [{ events: Array(400).fill(": processing\n\n"), gapMs: 50 }];
  const { failure, server } = await direct(script, { readTimeoutMs: 1000, totalTimeoutMs: 1500, retries: 0 });
  expect(await failure()).toMatchObject({
    code: "timeout",
    message: expect.stringContaining("totalTimeoutMs"),
  });
  await eventually(() => expect(server.requests[0].closed).toBe(true));
});

test("a slow caller is not taken for a silent server", async () => {
  const events = [delta({ content: "a" }), delta({}, "stop")];
  const { ask, call } = await direct([{ events, gapMs: 10 }], { readTimeoutMs: 800, retries: 0 });
  call.emit = () => new Promise((resolve) => setTimeout(resolve, 1000));
  expect((await ask()).message.text).toBe("a");
});

const llama = {
  code: 500,
  type: "exceed_context_size_error",
  message: "try increasing the size",
  n_ctx: 4096,
};

test.each([
  [{ status: 500, body: { error: llama } }, 4096],
  [{ events: [{ error: llama }] }, 4096],
  [{ events: [`error: ${JSON.stringify(llama)}\n\n`, "data: [DONE]\n\n"] }, 4096],
  [{ status: 200, body: { error: llama } }, 4096],
  [refusal(400, "request (33056 tokens) exceeds the available context size (32768 tokens)"), 32768],
  [
    {
      status: 400,
      body: { object: "error", message: "This model's maximum context length is 8192 tokens." },
    },
    8192,
  ],
  [refusal(400, "The decoder prompt (length 9000) is longer than the maximum model length of 8192."), 8192],
  [refusal(400, "max_tokens=8192 cannot be greater than max_model_len=max_total_tokens=4096."), 4096],
  [refusal(400, "This endpoint's maximum context length is 131,072 tokens. However, you requested"), 131072],
  [refusal(400, "the model is loaded with context length of only 32768 tokens"), 32768],
  [{ status: 400, body: { error: "the input length exceeds the context length" } }, undefined],
  [{ status: 400, body: { error: { message: "Too much.", code: "context_length_exceeded" } } }, undefined],
  [{ status: 413, body: "<h1>Request Entity Too Large</h1>" }, undefined],
  [refusal(400, "prompt is too long: 213462 tokens > 200000 maximum"), 200000, "anthropic"],
  [
    refusal(400, "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000"),
    200000,
    "anthropic",
  ],
])("an overfull context is recognised: %j", async (reply, window, api = "openai") => {
  const { failure, spent } = await direct([reply], { api });
  expect(overflowOf(await failure())).toEqual({ window });
  expect(spent).toEqual([0]);
});

test("a small window that a server has named leaves room for a prompt from then on", async () => {
  const tooLarge = "'max_tokens' is too large: 8192. This model's maximum context length is 4096 tokens";
  const { ask, failure, body } = await direct([refusal(400, tooLarge), "ok"]);
  expect(overflowOf(await failure())).toEqual({ window: 4096 });
  await ask();
  expect(body().max_tokens).toBe(2048);
});

test("the reservation covers a token for each byte, and later only what is new", async () => {
  const { ask, reserved } = await direct([{ text: "a", usage: { input: 5000, output: 1 } }, "b", "c"], {
    maxOutputTokens: 100,
  });
  const { sent } = await ask({ messages: [user("語".repeat(10_000))] });
  await ask(hello, sent);
  await ask({ messages: [user("", { images: [{ ...picture, base64: "A".repeat(1 << 20) }] })] });
  expect(reserved[0]).toBeGreaterThan(30_100);
  expect(reserved[1]).toBeGreaterThan(5105);
  expect(reserved[1]).toBeLessThan(5600);
  expect(reserved[2]).toBeGreaterThan(16_000);
  expect(reserved[2]).toBeLessThan(20_000);
});

test("a reply may be 1 MiB and no more, and one that is more is still charged", async () => {
  const { ask, failure, spent } = await direct([
    { text: "x".repeat(1 << 20) },
    { text: "x".repeat((1 << 20) + 1) },
  ]);
  expect((await ask()).message.text).toHaveLength(1 << 20);
  const error = await failure();
  expect([error.code, overflowOf(error)]).toEqual(["limit", undefined]);
  expect(spent[1]).toBeGreaterThan(8192);
});

test("the least recently used context is forgotten, and one conversation cannot take all the room", () => {
  const conversation = extend(emptyConversation, hello);
  const contexts = createContexts(conversation.bytes * 2);
  const [a, b, c] = ["a", "b", "c"].map((caller) => ({ caller, target: "m" }));
  const [, ofB, ofA] = [a, b, a, c].map((owner) => contexts.keep(owner, conversation));
  expect(contexts.find(a, ofA)).toBe(conversation);
  expect(() => contexts.find(b, ofB)).toThrow(/Send the whole conversation/);
  expect(() => extend({ ...conversation, bytes: 32 << 20 }, hello)).toThrow("the context is full");
});

test.each(apis)("%s: describe reads each server's name for the window", async (api) => {
  const { url } = await scripted(
    [],
    [
      { id: "router", context_length: 1 },
      { id: "claude", max_input_tokens: 2 },
      { id: "llama", meta: { n_ctx: 3, n_ctx_train: 9 } },
      { id: "ollama", max_model_len: null },
    ],
  );
  const ask = (baseUrl) => describe(createTarget("m", { baseUrl, api }), new AbortController().signal);
  expect((await ask(url)).models.map(({ contextWindow }) => contextWindow)).toEqual([1, 2, 3, undefined]);
  await expect(ask(`${url}/wrong`)).rejects.toThrow(/answered 404/);
});
