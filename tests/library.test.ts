/** The built library, in this process. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openConversation, Refused, runTask, SetupError } from "../dist/index.js";
import { call, chatProject } from "./support/chat.ts";
import { descendantsOf } from "./support/processes.ts";
import { eventually, launch, repository } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";

async function library(script, options) {
  const chat = await chatProject(script, options);
  for (const [name, value] of Object.entries(chat.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { ...chat, options: { project: chat.project, baseUrl: chat.server.url } };
}

test("runTask gives events in order, asks for approvals, and takes settings as an object", async () => {
  const chat = await library([
    { ...call("write_file", { path: "a", content: "x\n" }), reasoning: "Hm." },
    "Done.",
  ]);
  const [events, approvals] = [[], []];
  const result = await runTask("Go.", {
    ...chat.options,
    settings: { ask: { files: ["create"] } },
    systemPrompt: "Be brief.",
    person: "the test",
    onEvent: ({ type }) => type !== "usage" && type !== events.at(-1) && events.push(type),
    onApproval: async (approval) => approvals.push(approval) > 0,
  });
  expect(result).toMatchObject({ ok: true, answer: "Done.", usage: { requests: 2 } });
  expect(events.join(" ")).toBe(
    "started user reasoning assistant tool_call tool_result text assistant ended",
  );
  expect(approvals).toMatchObject([{ op: "create", target: "a", diff: expect.stringContaining("+x") }]);
  expect(chat.bodies()[0].messages[0].content).toMatch(/^Be brief\./);
  expect(expectSealed(result.out)).toContainEqual(
    expect.objectContaining({ type: "approval", by: "the test" }),
  );
});

test("an AbortSignal stops a turn, and the conversation goes on", async () => {
  const chat = await library([{ text: "Half", hang: true }, "Whole."]);
  const stop = new AbortController();
  const conversation = await openConversation({
    ...chat.options,
    onEvent: ({ type }) => type === "text" && stop.abort(),
  });
  onTestFinished(conversation.close);
  const first = conversation.send("One.", { signal: stop.signal });
  await expect(conversation.send("Meanwhile.")).rejects.toBeInstanceOf(Refused);
  expect(await first).toMatchObject({ ok: false, stop: "cancelled" });
  await eventually(() => expect(chat.server.requests[0].closed).toBe(true));
  expect((await conversation.send("Two.")).answer).toBe("Whole.");
  expect((await conversation.send("Three.", { signal: stop.signal })).stop).toBe("cancelled");
  await conversation.close();
  await expect(conversation.send("Four.")).rejects.toBeInstanceOf(Refused);
  expect([chat.server.requests.length, descendantsOf(process.pid)]).toEqual([2, []]);
});

test("closing in the middle of a turn ends it, and seals the records", async () => {
  const chat = await library([{ hang: true }]);
  const conversation = await openConversation(chat.options);
  const turn = conversation.send("One.");
  await eventually(() => expect(chat.server.requests).toHaveLength(1));
  await conversation.close();
  expect(await turn).toMatchObject({ ok: false, stop: "cancelled" });
  expectSealed((await turn).out);
});

test("a listener that throws breaks nothing, and an approver that throws has said no", async () => {
  const chat = await library([call("exec", { command: "true" }), "Done."], {
    settings: { ask: { shell: ["all"] } },
  });
  const warnings = new Set();
  const fail = () => {
    throw new Error("oops");
  };
  const result = await runTask("Go.", {
    ...chat.options,
    onEvent: fail,
    onApproval: fail,
    onWarning: (text) => warnings.add(text),
  });
  expect([result.answer, [...warnings]]).toEqual(["Done.", ["onEvent threw: oops"]]);
  expect(chat.bodies()[1].messages.at(-1).content).toContain("Error (rejected)");
});

test.each([
  { maxTurns: 0 },
  { settings: { modle: "a" } },
  { baseUrl: undefined },
  { readonly: true },
  { readOnly: "yes" },
])("%j throws a SetupError", async (bad) => {
  const { options } = await library([]);
  await expect(runTask("Go.", { ...options, ...bad })).rejects.toBeInstanceOf(SetupError);
});

test("the example runs, and its process then ends", async () => {
  const chat = await chatProject([call("list_dir"), "It adds.", "The README."]);
  const args = [join(repository, "examples/library.ts"), chat.server.url, "scripted"];
  const { status, stdout, stderr } = await launch(process.execPath, args, {
    cwd: chat.project,
    env: chat.env,
  }).ended;
  expect([status, stderr]).toEqual([0, 'chat/agent calls ["list_dir",{}]\n']);
  expect(stdout).toMatch(/It adds.*The README.*records are in/s);
});

test("the agent's line to its front is not listed as a grant, and cannot be revoked", async () => {
  const chat = await library(["Done."]);
  const conversation = await openConversation(chat.options);
  onTestFinished(conversation.close);
  const names = conversation.status().grants.map(({ name }) => name);
  expect(names).toContain("shell");
  expect(names).not.toContain("conversation");
  expect(() => conversation.revoke("conversation")).toThrow(Refused);
  expect((await conversation.send("Go.")).ok).toBe(true);
});

test("a grant that is revoked while the agent is starting is not the agent's", async () => {
  const chat = await library([call("write_file", { path: "a.txt", content: "a" }), "Done."]);
  const conversation = await openConversation(chat.options);
  onTestFinished(conversation.close);
  conversation.revoke("write");
  expect((await conversation.send("Go.")).ok).toBe(true);
  expect(existsSync(join(chat.project, "a.txt"))).toBe(false);
});
