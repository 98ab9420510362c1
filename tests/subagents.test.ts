/** `spawn`: what a subagent starts with, what it holds, and what it may spend. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, chatProject, resultsIn, toolsIn } from "./support/chat.ts";
import { eventually } from "./support/project.ts";
import { byTask, calling, converse, failure, having, resultsOf, taskOf } from "./support/tools.ts";

const spawn = (prompt, more) => ["spawn", { prompt, ...more }];
const firstOf = (chat, task) => chat.bodies().find((body) => taskOf(body) === task);

test("a subagent has a fresh context and its role's prompt, tools, model and turn limit", async () => {
  const role = { description: "Counts.", prompt: "Only count.", tools: ["list_dir"], model: "small" };
  const chat = await chatProject(
    byTask({
      "Go.": [
        calling({ a: spawn("Count.", { role: "counter" }), b: spawn("Loop.", { role: "counter" }) }),
        "Done.",
      ],
      "Count.": ["Seven."],
      "Loop.": Array(5).fill(call("list_dir")),
    }),
    {
      settings: (baseUrl) => ({
        models: { small: { baseUrl } },
        roles: { counter: { ...role, maxTurns: 2 } },
      }),
    },
  );
  const { track, report, find } = await chat.run();
  const body = firstOf(chat, "Count.");
  expect([body.model, toolsIn(body), body.messages.length]).toEqual(["small", ["list_dir"], 2]);
  expect(body.messages[0].content).toContain("Only count.");
  expect(JSON.stringify(chat.bodies()[0].tools)).toContain("- counter: Counts.");
  expect(resultsOf(track)).toEqual({ a: "Seven.", b: having("its limit of 2 turns") });

  const [{ grants }] = find("start", { process: "chat/agent/counter-1" });
  expect(grants.find(({ service }) => service === "model").scope).toEqual(["small"]);
  expect(grants.flatMap(({ ops }) => ops)).not.toEqual(expect.arrayContaining(["write"]));
  expect(grants.map(({ service }) => service)).not.toContain("shell");
  expect(report.usage.requests).toBe(5);
  expect(track.filter(({ type, agent }) => type === "usage" && agent.endsWith("counter-2"))).toHaveLength(2);
});

test("a subagent holds no more than its role, its paths and its parent allow", async () => {
  const tries = calling({
    write: ["write_file", { path: "src/new", content: "" }],
    shell: ["exec", { command: "cat src/a top .env; touch src/made" }],
    other: ["read_file", { path: "top" }],
    search: ["grep", { pattern: "TEXT" }],
    spawn: spawn("Deeper."),
  });
  const parent = calling({
    a: spawn("Explore.", { role: "explorer", paths: ["src"] }),
    wider: spawn("Never.", { paths: ["/etc"] }),
  });
  const chat = await chatProject(byTask({ "Go.": [parent, "Done."], "Explore.": [tries, "Seen."] }), {
    files: { "src/a": "SRC TEXT\n", top: "TOP TEXT\n", ".env": "KEY TEXT\n" },
  });
  const { track, find } = await chat.run();
  const said = resultsOf(track, "chat/agent/explorer-1");
  expect(said).toEqual({
    write: failure("not_found", "no tool named write_file"),
    shell: expect.stringMatching(/^SRC TEXT\n.*Read-only file system/s),
    other: failure("denied"),
    search: "src/a:1:SRC TEXT",
    spawn: failure("not_found", "no tool named spawn"),
  });
  expect(JSON.stringify(said)).not.toMatch(/TOP TEXT|KEY TEXT/);
  expect(resultsOf(track).wider).toEqual(failure("denied", "which its parent has not"));
  const [{ grants }] = find("start", { process: "chat/agent/explorer-1" });
  expect(grants.filter(({ service }) => service === "kernel").map(({ scope }) => scope)).toEqual([["code"]]);
});

test("the worker of a read-only agent cannot write", async () => {
  const tries = calling({
    tool: ["write_file", { path: "a", content: "" }],
    shell: ["exec", { command: "touch a" }],
  });
  const chat = await chatProject(
    byTask({ "Go.": [calling({ a: spawn("Write.") }), "Done."], "Write.": [tries, "No."] }),
  );
  const { track } = await chat.run("Go.", ["--read-only"]);
  expect(resultsOf(track, "chat/agent/worker-1")).toEqual({
    tool: failure("denied"),
    shell: having("Read-only"),
  });
  expect(existsSync(join(chat.project, "a"))).toBe(false);
});

test("a role that lists spawn can spawn, for three generations", async () => {
  const chat = await chatProject((body) => {
    const [result] = resultsIn(body);
    return result ?? call("spawn", { role: "coder", prompt: `${taskOf(body)}+` });
  });
  const { report } = await chat.run("0");
  expect([...new Set(chat.bodies().map(taskOf))]).toEqual(["0", "0+", "0++", "0+++"]);
  expect(toolsIn(firstOf(chat, "0+++"))).not.toContain("spawn");
  expect(report.answer).toEqual(failure("denied"));
});

describe("several subagents", () => {
  const three = calling({ a: spawn("a"), b: spawn("b"), c: spawn("c") });

  test("run at once, and Ctrl-C ends them all", async () => {
    const script = (body) => (taskOf(body) === "Go." ? three : { text: "Well", hang: true });
    const { conversation, server } = await converse(script);
    const stop = new AbortController();
    const turn = conversation.send("Go.", { signal: stop.signal });
    const open = () => server.requests.filter(({ closed }) => !closed);
    await eventually(() => expect(open()).toHaveLength(3));
    stop.abort();
    expect((await turn).stop).toBe("cancelled");
    await eventually(() => expect(open()).toEqual([]));
  });

  test("wait for each other's reservations, and do not fail while the budget is free", async () => {
    const script = (body, index) => (index === 0 ? three : { text: taskOf(body), delayMs: 1000 });
    const { track, find } = await (await chatProject(script)).run("Go.", ["--max-tokens", "25000"]);
    expect(resultsOf(track)).toEqual({ a: "a", b: "b", c: "c" });
    expect(find("reserve", { decision: "deny" }).length).toBeGreaterThan(0);
  });

  test("together cannot overdraw their parent's tokens", async () => {
    const busy = { ...call("list_dir"), text: "word ".repeat(500), delayMs: 100 };
    const chat = await chatProject((body, index) => {
      if (index > 100) return "Enough.";
      return taskOf(body) === "Go." ? three : busy;
    });
    const { report, track } = await chat.run("Go.", ["--max-tokens", "80000"]);
    expect(Object.values(resultsOf(track)).slice(0, 3)).toEqual(Array(3).fill(having("(exhausted)")));
    expect(report.stop).toBe("exhausted");
    expect(report.usage.totalTokens).toBeGreaterThan(60_000);
    expect(report.usage.totalTokens).toBeLessThanOrEqual(80_000);
  });
});

test("a subagent stops at its own budget, and its parent goes on", async () => {
  const parent = [calling({ a: spawn("Loop.", { tokens: 15_000 }) }), "Done."];
  const chat = await chatProject(byTask({ "Go.": parent, "Loop.": Array(30).fill(call("list_dir")) }));
  const { report, track } = await chat.run();
  const spent = track.filter(({ type, agent }) => type === "usage" && agent.endsWith("worker-1"));
  expect(spent.length).toBeGreaterThan(1);
  expect(spent.reduce((sum, { usage }) => sum + usage.totalTokens, 0)).toBeLessThanOrEqual(15_000);
  expect([report.answer, resultsOf(track).a]).toEqual(["Done.", having("(exhausted)")]);
});

test.each([
  [59, "It saw SEEN."],
  [61, failure("limit", "at most 60%")],
])("a fork from a conversation that fills %i percent of the window", async (percent, result) => {
  const fork = {
    ...calling({ a: spawn("Report.", { fork: true }) }),
    usage: { input: percent * 1000, output: 1 },
  };
  const chat = await chatProject(
    (body, index) => {
      if (/now a subagent.*Report\./s.test(body.messages.at(-1).content)) return `It saw ${resultsIn(body)}.`;
      return [call("read_file", { path: "a" }), fork][index] ?? "Done.";
    },
    { files: { a: "SEEN" } },
  );
  expect(resultsOf((await chat.run("Go.", ["--context-window", "100000"])).track).a).toEqual(result);
});
