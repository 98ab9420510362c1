/** A real model, through the real server, SDK, kernel and loop. Nothing here is scripted. */
import { join } from "node:path";
import { expect, inject, onTestFinished, test, vi } from "vitest";
import { openConversation } from "../../dist/index.js";
import { withModels } from "../support/model.ts";
import { nucleus, succeed, temporaryFolder, writeFiles } from "../support/project.ts";

const { baseUrl, model, contextWindow } = inject("live");
const endpoint = { baseUrl, maxOutputTokens: 200, body: { temperature: 0 } };

/** A very small model loses its way among 15 tools, so the role has only those that it needs. */
async function converse(tools, files = {}, given = { contextWindow }) {
  const folder = temporaryFolder();
  writeFiles(join(folder, "project"), { ".keep": "", ...files });
  vi.stubEnv("XDG_CONFIG_HOME", folder);
  const events = [];
  const conversation = await openConversation({
    project: join(folder, "project"),
    stateDir: join(folder, "state"),
    settings: {
      models: { [model]: { ...endpoint, ...given } },
      role: "small",
      roles: { small: { description: "", tools, maxTurns: 4, thinking: false } },
      prompt: { identity: "You are a helpful assistant.", practice: "", workspace: "" },
    },
    onEvent: (event) => events.push(event),
  });
  onTestFinished(conversation.close);
  return { conversation, of: (wanted) => events.filter(({ type }) => type === wanted) };
}

test("a reply streams in pieces, and the server's cache serves the next turn", async () => {
  const { conversation, of } = await converse([]);
  const first = await conversation.send("What is the capital of France? Answer in one sentence.");
  expect(first).toMatchObject({ ok: true, answer: expect.stringContaining("Paris") });
  expect(of("text").length).toBeGreaterThan(1);
  expect(
    of("text")
      .map(({ text }) => text)
      .join(""),
  ).toBe(first.answer);
  const second = await conversation.send("And of Italy?");
  expect(second.answer).toContain("Rome");
  expect(second.usage.cachedTokens).toBeGreaterThanOrEqual(first.usage.inputTokens - 1);
});

test("the model calls a tool, and answers with what only the tool could tell it", async () => {
  const { conversation, of } = await converse(["read_file"], { "notes.txt": "The code word is marigold.\n" });
  const { answer } = await conversation.send("Read the file notes.txt and tell me the code word.");
  expect(of("tool_call")[0]).toMatchObject({ name: "read_file", args: { path: "notes.txt" } });
  expect(answer.toLowerCase()).toContain("marigold");
});

test("structured output fits its schema, and an overfull context is recognised with its window", async () => {
  const { value } = await succeed({
    ...withModels({ m: { ...endpoint, name: model } }),
    args: { words: contextWindow * 2 },
    main: async ({ handles, args }) => {
      const ask = (text, more) =>
        handles.model.call("complete", "m", { messages: [{ role: "user", text }], thinking: false, ...more });
      const schema = {
        type: "object",
        properties: { name: { type: "string" }, age: { type: "integer" } },
        required: ["name", "age"],
        additionalProperties: false,
      };
      const { json } = await ask("Major is 800 years old. Give the name and the age as JSON.", { schema });
      return { json, refusal: await ask("word ".repeat(args.words)).catch((error) => error.message) };
    },
  });
  expect(value.json).toEqual({ name: expect.stringContaining("Major"), age: 800 });
  expect(value.refusal).toBe(`the context is full: the model's window is ${contextWindow} tokens`);
});

test("a conversation that overflows a window it was not told of is compacted, and goes on", async () => {
  const { conversation, of } = await converse([], {}, { contextWindow: 1_000_000 });
  const filler = (word) => `${` ${word}`.repeat(Math.round(contextWindow * 0.55))}\n\n`;
  await conversation.send(`${filler("tree")}Say ok.`);
  const { answer } = await conversation.send(`${filler("rock")}What is the capital of France?`);
  expect(of("context").map(({ how }) => how)).toContain("compacted");
  expect(conversation.status().context.window).toBe(contextWindow);
  expect(answer).not.toBe("");
}, 900_000);

test("nucleus init finds the model and its window", async () => {
  const folder = temporaryFolder();
  const args = ["init", "--base-url", baseUrl, "--model", model, "--json"];
  const { stdout } = await nucleus(folder, args, { env: { XDG_CONFIG_HOME: folder } }).ended;
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, endpoint: { baseUrl, contextWindow } });
});
