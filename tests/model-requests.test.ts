/** What each server is sent. */
import { expect, test } from "vitest";
import { createTarget } from "../services/model/target.ts";
import { apis, direct, hello, picture, refusal, user } from "./support/model.ts";

const calling = (...ids) => ({
  role: "assistant",
  text: "",
  calls: ids.map((id) => ({ id, name: "f", args: {} })),
});
const result = (callId, text, more) => ({ role: "tool", callId, text, ...more });
const roles = ({ messages }) => messages.map(({ role }) => role).join(" ");
const pictured = {
  messages: [
    user("Go"),
    calling("a", "b"),
    result("a", "A", { images: [picture] }),
    result("b", "", { failed: true }),
    user("And?"),
  ],
};

test.each(apis)("%s: half an emoji is not sent, wherever it is", async (api) => {
  const half = "cut \ud83d";
  const call = { role: "assistant", text: half, calls: [{ id: "a", name: "f", args: { [half]: half } }] };
  const tools = [{ name: "f", description: half, parameters: {} }];
  const { ask, body } = await direct(["ok"], { api });
  await ask({ system: half, tools, messages: [user("\\ud83d 😀"), call, result("a", half)] });
  const sent = JSON.stringify(body());
  expect(sent.match(/cut \ufffd/g)).toHaveLength(6);
  expect(sent).toContain("\\\\ud83d 😀");
});

test.each(apis)("%s: empty messages and a run of user messages are made acceptable", async (api) => {
  const { ask, body } = await direct(["ok"], { api });
  await ask({
    system: "",
    tools: [],
    messages: [user(""), { role: "assistant", text: " " }, user("a"), user("b")],
  });
  expect(roles(body())).toBe("user assistant user");
  expect(body()).not.toHaveProperty("tools");
});

test("a result's images follow all the results, in the user's message", async () => {
  const { ask, body } = await direct(["ok"]);
  await ask(pictured);
  expect(roles(body())).toBe("user assistant tool tool user");
  expect(body().messages[4].content).toEqual([
    { type: "text", text: "From the result of the tool call a:" },
    { type: "image_url", image_url: { url: "data:image/png;base64,aGVsbG8=" } },
    { type: "text", text: "And?" },
  ]);
});

test("Anthropic gets results, images and the user's words in one message, and cache marks", async () => {
  const { ask, body } = await direct(["ok"], { api: "anthropic" });
  await ask({ ...pictured, system: "S" });
  const cache_control = { type: "ephemeral" };
  expect(body()).toMatchObject({ cache_control, system: [{ text: "S", cache_control }] });
  expect(body().messages[2].content).toMatchObject([
    {
      tool_use_id: "a",
      content: [{ text: "A" }, { source: { media_type: "image/png", data: picture.base64 } }],
    },
    { tool_use_id: "b", is_error: true },
    { text: "And?" },
  ]);
});

test.each([
  refusal(500, "image input is not supported - hint: you may need to provide the mmproj"),
  refusal(404, "No endpoints found that support image input"),
  refusal(400, "m is not a multimodal model"),
  refusal(400, "messages[4]: unknown variant `image_url`, expected `text`"),
])("a server that takes no images gets a note, from then on: %j", async (reply) => {
  const { ask, body, server } = await direct([reply, "ok", "ok"]);
  await ask(pictured);
  await ask(pictured);
  expect(server.requests).toHaveLength(3);
  expect(body().messages[2].content).toMatch(/^A\n\[An image is left out/);
  expect(JSON.stringify(body())).not.toContain(picture.base64);
});

test("one bad image is left out of its own conversation only, and only once", async () => {
  const bad = refusal(400, "Could not process image");
  const { ask, failure, server } = await direct([bad, "ok", "ok", bad, bad], { api: "anthropic" });
  await ask(hello, (await ask(pictured)).sent);
  expect(await failure(pictured)).toMatchObject({ code: "failed" });
  const hadImage = server.requests.map(({ body }) => JSON.stringify(body).includes(picture.base64));
  expect(hadImage).toEqual([true, false, false, true, false]);
});

test("a template that refuses the user right after a result gets a reply between them", async () => {
  const { ask, body } = await direct([refusal(400, "Unexpected role 'user' after role 'tool'"), "ok"]);
  await ask(pictured);
  expect(roles(body())).toBe("user assistant tool tool assistant user");
});

test("an echo from another API or model, or of no known shape, is ignored", async () => {
  const said = [];
  for (const api of apis)
    said.push((await (await direct([{ reasoning: "Secretly.", text: "a" }], { api })).ask()).message);
  for (const api of apis) {
    const odd = [7, null, { from: `${api} other`, field: "role", thoughts: 1 }].map((echo) => ({
      ...said[0],
      echo,
    }));
    const { ask, body } = await direct(["ok"], { api, name: "other" });
    await ask({ messages: [user("Go"), ...[...said, ...odd].flatMap((message) => [message, user("More")])] });
    expect(JSON.stringify(body())).not.toMatch(/Secretly|signed/);
  }
});

test("thinking whose signature is refused is dropped", async () => {
  const script = [
    { reasoning: "Hm.", text: "a" },
    refusal(400, "Invalid `signature` in `thinking` block"),
    "ok",
  ];
  const { ask, body } = await direct(script, { api: "anthropic" });
  const { message, sent } = await ask();
  await ask({ messages: [message, user("More")], thinking: true }, sent);
  expect(body(1).messages[1].content[0]).toEqual({ type: "thinking", thinking: "Hm.", signature: "signed" });
  expect(body(2)).toMatchObject({
    thinking: { type: "adaptive" },
    messages: [{}, { content: [{ text: "a" }] }, {}],
  });
});

test("another server's call ids are made legal for Anthropic", async () => {
  const { ask, body } = await direct(["ok"], { api: "anthropic" });
  await ask({
    messages: [user("Go"), calling("f.a:0", "f:a.0"), result("f.a:0", "A"), result("f:a.0", "B")],
  });
  for (const { id } of body().messages[1].content) expect(id).toMatch(/^[\w-]+$/);
});

const disabled = { thinking: { type: "disabled" } };

test.each([
  [
    "template",
    { chat_template_kwargs: { enable_thinking: true } },
    { chat_template_kwargs: { enable_thinking: false } },
  ],
  ["effort", { reasoning_effort: "medium" }, { reasoning_effort: "none" }],
  ["deepseek", { thinking: { type: "enabled" } }, disabled],
  ["openrouter", { reasoning: { enabled: true } }, { reasoning: { enabled: false } }],
  ["adaptive", { thinking: { type: "adaptive" } }, disabled],
  ["budget", { thinking: { type: "enabled", budget_tokens: 4096 } }, disabled],
])("thinking is switched for each request in the style %s", async (thinkingStyle, on, off) => {
  const { ask, body } = await direct(["a", "b", "c"], { thinkingStyle });
  for (const thinking of [true, false, undefined]) await ask({ ...hello, thinking });
  expect([body(0), body(1)]).toMatchObject([on, off]);
  expect(body(2)).not.toHaveProperty(Object.keys(on)[0]);
});

test("a reply too short for Anthropic's smallest budget is made without thinking", async () => {
  const { ask, body } = await direct(["a", "b"], { api: "anthropic", thinkingStyle: "budget" });
  for (const maxOutputTokens of [1024, 1025]) await ask({ ...hello, thinking: true, maxOutputTokens });
  expect([body(0), body(1)]).toMatchObject([disabled, { thinking: { budget_tokens: 1024 } }]);
});

test("a model that cannot stop thinking is not asked to again", async () => {
  const script = [refusal(400, "Reasoning is mandatory for this endpoint"), "a", "b", "c"];
  const { ask, server } = await direct(script, { thinkingStyle: "openrouter" });
  for (const thinking of [false, false, true]) await ask({ ...hello, thinking });
  expect(server.requests.map(({ body }) => body.reasoning?.enabled)).toEqual([
    false,
    undefined,
    undefined,
    true,
  ]);
});

test("DeepSeek gets reasoning_content in every reply, and a schema in the prompt", async () => {
  const { ask, body } = await direct(["{}", "ok"], { thinkingStyle: "deepseek" });
  const { sent } = await ask({
    messages: [user("Go"), calling("a"), result("a", "A")],
    schema: { type: "object" },
  });
  expect(body()).toMatchObject({
    response_format: { type: "json_object" },
    messages: [{}, { reasoning_content: "" }, {}, { content: expect.stringContaining('{"type":"object"}') }],
  });
  await ask(hello, sent);
  expect(body().messages[3].content).toBe("hello");
});

test("a proxy for OpenAI is sent max_completion_tokens once it has asked for that", async () => {
  const { ask, body } = await direct([
    refusal(400, "Unsupported parameter. Use 'max_completion_tokens' instead."),
    "ok",
  ]);
  await ask();
  expect([body().max_tokens, body().max_completion_tokens]).toEqual([undefined, 8192]);
});

test.each([
  ["https://api.openai.com/v1", { thinkingStyle: "effort", concessions: new Set(["maxCompletionTokens"]) }],
  ["https://api.anthropic.com", { api: "anthropic", thinkingStyle: "adaptive" }],
  ["https://api.deepseek.com", { api: "openai", thinkingStyle: "deepseek" }],
  ["https://openrouter.ai/api/v1", { thinkingStyle: "openrouter" }],
  ["http://localhost:11434/v1", { thinkingStyle: "effort" }],
  ["http://localhost:8080/v1", { thinkingStyle: "template", concessions: new Set() }],
])("the defaults go by the address %s", (baseUrl, defaults) => {
  expect(createTarget("m", { baseUrl })).toMatchObject(defaults);
});

test.each(["", "/", "/v1", "/v1/"])("an Anthropic address may end in %j", async (ending) => {
  const { ask, target, server } = await direct(["ok"], { api: "anthropic" });
  target.baseUrl = server.url.replace("/v1", ending);
  expect((await ask()).message.text).toBe("ok");
});

test("body adds fields, and neither it nor a request lifts the limit on output", async () => {
  const extra = {
    temperature: 0,
    n: 4,
    max_completion_tokens: 9999,
    stream: false,
    chat_template_kwargs: { x: 1 },
  };
  const { ask, body } = await direct(["ok"], { body: extra, maxOutputTokens: 50 });
  await ask({ ...hello, thinking: true, maxOutputTokens: 9999 });
  expect(body()).toMatchObject({
    temperature: 0,
    max_tokens: 50,
    stream: true,
    chat_template_kwargs: { x: 1, thinking: true },
  });
  expect([body().n, body().max_completion_tokens]).toEqual([undefined, undefined]);
});
