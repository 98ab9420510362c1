/** The ways in which servers write a reply. */
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createCleaner, createThinkSplitter } from "../services/model/text.ts";
import { apis, delta, direct, hello, key, user } from "./support/model.ts";

const piece = (index, id, name, json) =>
  delta({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const _ = undefined;
const [a, b] = ['{"n":1}', '{"n":2}'];
const one = [["f", { n: 1 }]];
const two = [...one, ["f", { n: 2 }]];

test.each([
  [
    "has no id",
    [
      [0, _, "f", '{"n"'],
      [0, _, _, ":1}"],
    ],
    one,
  ],
  [
    "has an id only in its first piece",
    [
      [0, "x", "f", ""],
      [0, "", "", '{"n"'],
      [0, null, null, ":1}"],
    ],
    one,
  ],
  [
    "has a new id in each piece",
    [
      [0, "x", "f", ""],
      [0, "y", _, '{"n"'],
      [0, "z", _, ":1}"],
    ],
    one,
  ],
  [
    "has its name in each piece",
    [
      [0, "x", "f", '{"n"'],
      [0, "x", "f", ":1}"],
      [0, "x", "f", ""],
    ],
    one,
  ],
  [
    "has its name last",
    [
      [0, "x", _, a],
      [0, _, "f", _],
    ],
    one,
  ],
  [
    "has a new index in each piece",
    [
      [0, "x", "f", ""],
      [1, _, _, '{"n"'],
      [2, _, _, ":1}"],
    ],
    one,
  ],
  [
    "is sent again whole",
    [
      [0, "x", "f", '{"n"'],
      [0, _, _, ":1}"],
      [0, "x", "f", a],
    ],
    one,
  ],
  [
    "is followed by an empty one",
    [
      [1, "x", "f", a],
      [2, "y", "", ""],
    ],
    one,
  ],
  ["has an object for arguments", [[0, "x", "f", { n: 1 }]], one],
  ["has no arguments", [[0, "x", "f", ""]], [["f", {}]]],
  [
    "has a piece that starts an inner object",
    [
      [_, _, "f", '{"n":'],
      [_, _, "f", "{}}"],
    ],
    [["f", { n: {} }]],
  ],
  [
    "has no index",
    [
      [_, "x", "f", ""],
      [_, _, _, a],
      [_, "y", "f", ""],
      [_, _, _, b],
    ],
    two,
  ],
  [
    "shares its index",
    [
      [0, "x", "f", a],
      [0, "y", "f", ""],
      [0, _, _, b],
    ],
    two,
  ],
  [
    "shares its id",
    [
      [0, "x", "f", ""],
      [1, "x", "f", ""],
      [0, "x", _, a],
      [1, "x", _, b],
    ],
    two,
  ],
  [
    "shares its id and index",
    [
      [0, "x", "f", a],
      [0, "x", "f", b],
    ],
    two,
  ],
  [
    "has neither id nor index",
    [
      [_, _, "f", ""],
      [_, _, _, a],
      [_, _, "f", ""],
      [_, _, _, b],
    ],
    two,
  ],
  [
    "is interleaved by id alone",
    [
      [0, "x", "f", ""],
      [0, "y", "f", ""],
      [0, "x", _, a],
      [0, "y", _, b],
    ],
    two,
  ],
])("no call is merged or invented when one %s", async (_name, pieces, expected) => {
  const { ask } = await direct([{ events: [...pieces.map((each) => piece(...each)), delta({}, "stop")] }]);
  const { message, stop } = await ask();
  expect(message.calls.map(({ name, args, fault }) => fault ?? [name, args])).toEqual(expected);
  expect(new Set(message.calls.map(({ id }) => id).filter(Boolean)).size).toBe(expected.length);
  expect(stop).toBe("tools");
});

const resultsOf = (message) => [
  message,
  ...message.calls.map(({ id }) => ({ role: "tool", callId: id, text: "" })),
];

test("an id that the server used in an earlier turn is replaced", async () => {
  const reply = { calls: [{ name: "f", id: "call_0" }] };
  const { ask } = await direct([reply, reply, "done"]);
  const first = await ask();
  const second = await ask({ messages: resultsOf(first.message) }, first.sent);
  expect([first, second].map(({ message }) => message.calls[0].id)).toEqual([
    "call_0",
    expect.stringMatching(/^\w{9}$/),
  ]);
  await ask({ messages: resultsOf(second.message) }, second.sent);
});

test.each(apis)("%s: broken arguments are a fault, and the history stays valid", async (api) => {
  const deep = `${'{"a":'.repeat(70)}1${"}".repeat(70)}`;
  const calls = ['{"s":"\\ud83d"}', "[1]", "{oops}", deep, '{"path":"a'].map((args) => ({ name: "f", args }));
  const script = [
    { calls, finish: "length" },
    { calls: [{ name: "f", args: "" }], finish: "length" },
  ];
  const { ask } = await direct(script, { api });
  const { message, stop, sent } = await ask();
  expect(stop).toBe("length");
  expect(message.calls.map(({ args }) => args)).toEqual([{ s: "\ufffd" }, {}, {}, {}, {}]);
  const faults = [/not a JSON object/, /not a JSON object/, /too deeply/, /cut off/].map((each) =>
    expect.stringMatching(each),
  );
  expect(message.calls.map(({ fault }) => fault)).toEqual([undefined, ...faults]);
  expect((await ask({ messages: resultsOf(message) }, sent)).message.calls[0].fault).toMatch(/cut off/);
});

test.each(["reasoning_content", "reasoning"])("%s goes back under its own name", async (field) => {
  const events = [delta({ [field]: "Hm." }), piece(0, "x", "f", a), delta({}, "tool_calls")];
  const { ask, body } = await direct([{ events }, "done"]);
  const { message, sent } = await ask();
  await ask({ messages: resultsOf(message) }, sent);
  expect(body().messages[1]).toEqual({
    role: "assistant",
    content: "",
    tool_calls: expect.anything(),
    [field]: "Hm.",
  });
});

test("reasoning that comes under both names is not doubled", async () => {
  const { ask } = await direct([{ events: [delta({ reasoning: "Hm.", reasoning_content: "Hm." }, "stop")] }]);
  expect((await ask()).message.reasoning).toBe("Hm.");
});

test("OpenRouter's fragments of signed reasoning go back as whole blocks", async () => {
  const [text, encrypted] = [
    { type: "reasoning.text", index: 0 },
    { type: "reasoning.encrypted", index: 0, data: "e" },
  ];
  const fragments = [
    { ...text, text: "Let " },
    { ...text, text: "me" },
    { ...text, signature: "s" },
    encrypted,
    encrypted,
  ];
  const events = fragments.map((each) => delta({ reasoning: each.text, reasoning_details: [each] }));
  const { ask, body } = await direct([{ events: [...events, delta({ content: "a" }, "stop")] }, "done"]);
  const { message, sent } = await ask();
  await ask({ messages: [message, user("more")] }, sent);
  expect(body().messages[1].reasoning_details).toEqual([
    { ...text, text: "Let me", signature: "s" },
    encrypted,
    encrypted,
  ]);
});

test("Anthropic's whole message is read, and its signed thinking goes back in its place", async () => {
  const content = [
    { type: "thinking", thinking: "", signature: "s" },
    { type: "text", text: "First." },
    { type: "redacted_thinking", data: "d" },
    { type: "tool_use", id: "t", name: "f", input: { n: 1 } },
  ];
  const usage = {
    input_tokens: 1,
    cache_creation_input_tokens: 2,
    cache_read_input_tokens: 4,
    output_tokens: 9,
  };
  const whole = {
    content: [...content, { type: "thinking", thinking: "unsigned" }, { type: "new_kind" }],
    usage,
  };
  const { ask, body } = await direct([{ status: 200, body: whole }, "done"], { api: "anthropic" });
  const first = await ask();
  expect(first.usage).toMatchObject({ inputTokens: 7, cachedTokens: 4, outputTokens: 9 });
  await ask({ messages: resultsOf(first.message) }, first.sent);
  expect(body().messages[1].content).toEqual(content);
});

test("a server that ignores stream is understood", async () => {
  const tool_calls = [a, a].map((json) => ({ function: { name: "f", arguments: json } }));
  const usage = {
    prompt_tokens: 5,
    completion_tokens: 4,
    prompt_cache_hit_tokens: 3,
    completion_tokens_details: { reasoning_tokens: 2 },
  };
  const body = { choices: [{ message: { content: "<think>Hm.</think>\n\nHi", tool_calls } }], usage };
  const { ask, streamed } = await direct([{ status: 200, body }]);
  expect(await ask()).toMatchObject({
    message: { text: "Hi", reasoning: "Hm.", calls: [{ args: { n: 1 } }, { args: { n: 1 } }] },
    usage: { inputTokens: 5, outputTokens: 4, cachedTokens: 3, reasoningTokens: 2 },
  });
  expect(streamed("text")).toEqual(["Hi"]);
});

test("[DONE] ends a reply that has no finish reason and no usage, even on a connection that stays open", async () => {
  const { ask, spent } = await direct([
    { events: [delta({ content: "x".repeat(40) }), "data: [DONE]\n\n"], hang: true },
  ]);
  const { usage, ...rest } = await ask();
  expect(rest).toMatchObject({ stop: "end", estimated: true });
  expect([usage.outputTokens, spent]).toEqual([10, [usage.inputTokens + 10]]);
});

test.each(apis)("%s: a refusal is told from an ending", async (api) => {
  const { ask } = await direct([{ text: "No", finish: "content_filter" }], { api });
  expect((await ask()).stop).toBe("refusal");
});

const cutsOf = (text) =>
  fc
    .array(fc.nat(text.length))
    .map((cuts) => [0, ...cuts.sort((x, y) => x - y)].map((at, i, all) => text.slice(at, all[i + 1])));

test("however a stream is cut, its pieces are well-formed and never add up to the key", async () => {
  const check = (pieces) => {
    const clean = createCleaner(key);
    const out = [...pieces.map((each) => clean(each)), clean("", true)];
    expect(out.every((each) => each.isWellFormed())).toBe(true);
    expect(out.join("")).toBe("😀 sk-[key]😀\ufffd sk-te\ufffd");
  };
  await fc.assert(fc.property(cutsOf(`😀 sk-${key}😀\udc00 sk-te\ud83d`), check));
});

test("a short key is ordinary text in a reply, and is still kept out of errors", async () => {
  const { ask, failure } = await direct(["run ollama", { status: 400, body: "bad key ollama" }], {
    key: "ollama",
  });
  expect((await ask()).message.text).toBe("run ollama");
  expect((await failure()).message).toMatch(/bad key \[key\]$/);
});

test.each([
  ["\n<think>a < b</think>\n\nSo <think>", "a < b", "So <think>"],
  ["<think>cut off</thi", "cut off</thi", ""],
  [" <thing> and <think>x</think>", "", " <thing> and <think>x</think>"],
  ["<thi", "", "<thi"],
])("only a leading think tag is reasoning, however it is cut: %j", async (content, reasoning, text) => {
  const check = (pieces) => {
    const got = { text: [], reasoning: [] };
    const split = createThinkSplitter({
      text: (t) => got.text.push(t),
      reasoning: (r) => got.reasoning.push(r),
    });
    for (const each of pieces) split(each);
    split("", true);
    expect([got.reasoning.join(""), got.text.join("")]).toEqual([reasoning, text]);
  };
  await fc.assert(fc.property(cutsOf(content), check));
});

const schema = { type: "object", properties: { n: { type: "integer", minimum: 1 } }, required: ["n"] };

test.each(apis)("%s: a reply to a schema is parsed and checked", async (api) => {
  const script = [
    `\`\`\`json\n${a}\n\`\`\``,
    { calls: [{ name: "f" }] },
    '{"n":0}',
    "one",
    { text: "{", finish: "length" },
  ];
  const { ask, failure, body } = await direct(script, { api });
  const request = { ...hello, schema };
  expect((await ask(request)).json).toEqual({ n: 1 });
  expect((body().response_format?.json_schema ?? body().output_config.format).schema.required).toEqual(["n"]);
  expect(await ask(request)).not.toHaveProperty("json");
  for (const why of [/schema: n: /, /not JSON/, /cut off/])
    expect(await failure(request)).toMatchObject({ code: "failed", message: expect.stringMatching(why) });
});

test("a schema that cannot be checked is invalid, and a slow pattern is stopped", async () => {
  const { failure, server } = await direct([JSON.stringify(`${"a".repeat(30)}!`)]);
  expect(await failure({ ...hello, schema: { $ref: "#/$defs/absent" } })).toMatchObject({ code: "invalid" });
  expect(server.requests).toEqual([]);
  const slow = { type: "string", pattern: "^(a+)+$" };
  expect(await failure({ ...hello, schema: slow })).toMatchObject({ code: "invalid" });
});
