/** Plugins that an agent writes and runs. */
import { expect, test } from "vitest";
import { chatProject, toolsIn } from "./support/chat.ts";
import { calling, converse, failure, having, resultsOf, tryTools } from "./support/tools.ts";

const source = (word) => `import { readFileSync } from "node:fs";
import { defineService } from "nucleus-runtime/sdk";
import { z } from "zod";
const path = { input: z.object({ path: z.string() }), target: ({ path }: { path: string }) => path };
export default defineService({ targets: "name", ops: {
  word: { description: "A word.", target: () => "word", run: () => "${word}" },
  read: { ...path, run: async ({ path }, { handles }) => (await handles.read.call("read", path)).text },
  write: { ...path, run: ({ path }, { handles }) => handles.read.call("create", path, { text: "" }) },
  direct: { ...path, run: ({ path }) => readFileSync(path, "utf8") },
  held: { target: () => "held", run: (_, { handles }) => Object.keys(handles) },
  crash: { target: () => "crash", run: () => process.exit(1) },
} });`;
const plugin = (action, more) => ["plugin", { action, name: "p", path: "p.ts", ...more }];
const op = (name, path) => [`plugin__p__${name}`, path ? { path } : {}];
const write = (content) => ["write_file", { path: "p.ts", content }];
const allowed = { grants: { plugins: "allow" } };
const replies = (...steps) => [...steps.map(calling), "Done."];

test("an agent writes, starts, replaces and stops a plugin, and a broken replacement leaves the old one", async () => {
  const chat = await chatProject(
    replies(
      { w1: write(source("one")), start: plugin("start") },
      { one: op("word"), again: plugin("start"), w2: write("export default {"), broken: plugin("replace") },
      { still: op("word"), w3: write(source("two")), replace: plugin("replace") },
      { two: ["run_code", { code: "return tools.plugin__p__word({})" }], stop: plugin("stop") },
      { gone: op("word") },
    ),
    { settings: allowed },
  );
  const { track, find } = await chat.run();
  expect(resultsOf(track)).toMatchObject({
    start: having("plugin__p__word, plugin__p__read"),
    ...{ one: "one", again: failure("exists"), broken: failure("failed", "did not load"), still: "one" },
    ...{ two: "two", stop: "p is stopped.", gone: failure("not_found") },
  });
  expect(chat.bodies().map((body) => toolsIn(body).includes("plugin__p__word"))).toEqual([
    false,
    true,
    true,
    true,
    false,
    false,
  ]);
  expect(find("call", { op: "word" })).toHaveLength(3);
});

test("a plugin holds only what its agent passes on, which is no more than the agent has", async () => {
  const script = [];
  const chat = await chatProject(script, {
    files: { "p.ts": source(""), "src/a": "lent", top: "SECRET", ".env": "SECRET" },
    settings: allowed,
  });
  script.push(
    ...replies(
      { env: plugin("start", { read: [".env"] }), host: plugin("start", { hosts: ["127.0.0.1:1"] }) },
      { start: plugin("start", { read: ["src"] }) },
      {
        lent: op("read", "src/a"),
        top: op("read", "top"),
        write: op("write", "src/b"),
        direct: op("direct", `${chat.project}/top`),
        held: op("held"),
      },
      { crash: op("crash") },
      { restart: plugin("start") },
    ),
  );
  expect(resultsOf((await chat.run()).track)).toMatchObject({
    ...{ env: failure("denied", '"read .env"'), host: failure("denied", '"host 127.0.0.1:1"') },
    ...{ lent: "lent", top: failure("denied"), write: failure("denied"), direct: having("ENOENT") },
    ...{ held: '["read"]', crash: having("Error"), restart: having("p is running") },
  });
});

test("starting one waits for a person by default, who sees its source and its loans", async () => {
  const asked = [];
  const { conversation, said } = await converse(
    replies({ no: plugin("start", { read: ["."] }), yes: plugin("start") }),
    {
      files: { "p.ts": source("SHOWN") },
      settings: { grants: { plugins: true } },
      chat: { onApproval: (request) => asked.push(request) === 2 },
    },
  );
  await conversation.send("Go.");
  expect(said()).toEqual({ no: failure("rejected"), yes: having("p is running") });
  expect(asked[0]).toMatchObject({
    target: "plugin",
    args: { args: { source: source("SHOWN") } },
    lent: [{ name: "read" }],
  });
});

test("without the grant there is no such tool, and a call to it starts nothing", async () => {
  const { said, bodies } = await tryTools({ start: plugin("start") }, { files: { "p.ts": source("") } });
  expect(toolsIn(bodies()[0])).not.toContain("plugin");
  expect(said.start).toMatch(/^Error \((denied|bad_handle)\)/);
});
