import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "./support/chat.ts";
import { descendantsOf, isRunning } from "./support/processes.ts";
import { eventually, writeFiles } from "./support/project.ts";
import { readSeal } from "./support/records.ts";
import { runnerProject, serverKey } from "./support/runner.ts";

const chat = { kind: "chat" };
const token = `ghp_${"aB3dE6gH9j".repeat(3)}K1mN4p`;
const write = (path, content) => call("write_file", { path, content });
const saidBy = (role, { messages }) =>
  messages.filter((one) => one.role === role).map(({ content }) => content);
const inPieces = (pieces, gapMs) => ({
  gapMs,
  events: [
    ...pieces.map((content) => ({ choices: [{ index: 0, delta: { content } }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: "stop" }] },
    "data: [DONE]\n\n",
  ],
});

test("a chat starts only once it is listed, and its records name who started, decided, revoked and closed it", async () => {
  const project = await runnerProject(
    [
      write("a.txt", `${token}\n`),
      write("b.txt", "b\n"),
      "Written.",
      call("exec", { command: "pwd" }),
      inPieces(["It is ", token.slice(0, 9), token.slice(9, 30), token.slice(30), " and so on."], 80),
      "Still none.",
    ],
    { settings: { ask: { files: ["create"] } } },
  );
  const run = project.attempt({ ...chat, prompt: `Keep ${token} safe.` }, { lists: false });
  const { records } = await run.next("records");
  expect((await run.call("tree")).value).toEqual({ kernels: [] });
  expect(readdirSync(run.outOf())).toEqual([]);
  run.child.send({ type: "listed", records });
  expect((await run.next("ready")).title).toBe("Keep [masked: github] safe.");

  const writing = run.turn(1, "Write.");
  const { call: exact } = await run.next("approval");
  expect(exact).toMatchObject({ op: "create", target: "a.txt", args: { text: `${token}\n` } });
  run.child.send({ type: "decision", approval: 1, approved: true, by: "approver" });
  await run.next("approval", ({ approval }) => approval === 2);
  run.child.send({ type: "decision", approval: 2, approved: false, by: "approver two", reason: "Not b." });
  expect(await writing).toMatchObject({
    answer: "Written.",
    patch: expect.stringContaining("+[masked: github]"),
  });
  expect(saidBy("tool", project.bodies().at(-1))[1]).toContain("Not b.");
  expect((await run.call("undo")).value).toEqual({ restored: ["a.txt"], left: [] });

  const [{ processes }] = (await run.call("tree")).value.kernels;
  const held = (path, name) =>
    processes.find((one) => one.path === path).capabilities.find((one) => one.name === name);
  const spent = run.all("spent").at(-1).tokens;
  expect(spent).toBeGreaterThan(0);
  expect(held("chat/agent", "model")).toMatchObject({
    parent: held("chat", "model").id,
    budgets: [{ counter: "tokens", ceiling: 1_000_000, spent, reserved: 0 }],
  });
  expect(held("chat", "front-host")).toBeUndefined();
  const revoking = { records, capability: held("chat/agent", "write").id, by: "member two" };
  expect((await run.call("revoke", revoking)).value).toEqual({ holder: "chat/agent", name: "write" });
  expect((await run.call("revoke", revoking)).refusal.code).toBe("not_found");
  await run.call("revoke", { ...revoking, capability: held("chat", "search").id });
  expect((await run.call("confirm", { entry: 1, by: "member one" })).refusal.code).toBe("invalid");

  await run.turn(2, `Where are you, ${serverKey}?`);
  expect(run.events("tool_result").at(-1).text).toContain("[project]");
  const pieces = run.events("text").map(({ text }) => text);
  expect(pieces.join("")).toBe("Written.It is [masked: github] and so on.");
  expect(JSON.stringify([run.events(), run.all("view")])).not.toContain(token.slice(0, 9));
  expect(await run.stop("member one")).toMatchObject({ how: "stopped" });

  const all = run.records();
  expect(readSeal(run.outOf())).toMatchObject({ run: records, state: "finished" });
  expect(all[0]).toMatchObject({ type: "start", args: { person: "member one" } });
  expect(all.filter(({ type }) => type === "approval")).toMatchObject([
    { approved: true, by: "approver" },
    { approved: false, by: "approver two", reason: "Not b." },
  ]);
  expect(all).toContainEqual(expect.objectContaining({ type: "revoke", name: "write", by: "member two" }));
  expect(all).toContainEqual(expect.objectContaining({ type: "exit", value: { closedBy: "member one" } }));

  // The next attempt has the conversation and its own allowance, and not what was revoked.
  const next = project.attempt(chat, { allowance: 50_000 });
  await next.turn(3, "And now?");
  expect(saidBy("user", project.bodies().at(-1)).join()).toMatch(/^Write.*And now/s);
  const { status } = next.all("view").at(-1).view;
  expect(status.tokensLeft).toBe(50_000 - next.all("spent").at(-1).tokens);
  const holdings = (await next.call("tree")).value.kernels[0].processes.flatMap(({ path, capabilities }) =>
    capabilities.map(({ name }) => `${path}.${name}`),
  );
  expect(holdings).toContain("chat/agent.read");
  for (const gone of ["chat/agent.write", "chat/agent.search", "chat.search"])
    expect(holdings).not.toContain(gone);
});

test("whether the server or the runner is killed, no process stays, and a message is neither lost nor repeated", async () => {
  const project = await runnerProject([
    call("exec", { command: "touch begun; sleep 60" }),
    { text: "Half of ", hang: true },
    { text: "More of ", hang: true },
    "Done.",
    "Second.",
  ]);
  const message = { id: 1, text: "Do it.", again: false };
  const first = project.attempt(chat);
  await first.call("message", message);
  await eventually(() => expect(existsSync(join(project.places.files, "begun"))).toBe(true));
  // It waits for the first, which still has its server.
  const second = project.attempt(chat);
  await second.call("tree");
  expect(second.all("records")).toEqual([]);
  const ofFirst = descendantsOf(first.child.pid);
  first.child.disconnect();
  await first.exited;
  expect(ofFirst.filter(isRunning)).toEqual([]);
  expect(first.records()).toContainEqual(
    expect.objectContaining({ type: "exit", by: "the loss of the server" }),
  );

  await second.call("message", { ...message, again: true });
  await second.until(() => second.events("text").length);
  await second.stop();
  expect(second.events("turn")).toEqual([]);
  expect(readSeal(second.outOf()).state).toBe("interrupted");
  expect(second.records()).toContainEqual(expect.objectContaining({ process: "chat", by: "operator one" }));

  const third = project.attempt(chat);
  await third.call("message", { ...message, again: true });
  await third.until(() => third.events("text").length);
  const ofThird = descendantsOf(third.child.pid);
  third.child.kill("SIGKILL");
  await eventually(() => expect(ofThird.filter(isRunning)).toEqual([]));

  const fourth = project.attempt(chat);
  expect(await fourth.turn(1, "Do it.", true)).toMatchObject({ ok: true, answer: "Done." });
  await fourth.stop();

  // The server never stored that turn's end, and had not yet passed the same words on a second time.
  const fifth = project.attempt(chat);
  expect(await fifth.turn(1, "Do it.", true)).toMatchObject({ ok: true, answer: "Done." });
  expect(await fifth.turn(2, "Do it.", true)).toMatchObject({ answer: "Second." });
  const times = project.bodies().map((body) => saidBy("user", body).join().split("Do it.").length - 1);
  expect(times).toEqual([1, 1, 1, 1, 2]);
});

test("neither the user's settings nor a project's own files widen a run, and stopping a turn withdraws its approval", async () => {
  const project = await runnerProject(
    (_, index) =>
      index === 0
        ? {
            calls: [outside, ".env", ".agents/skills/a/SKILL.md"].map((path) => ({
              name: "read_file",
              args: { path },
            })),
          }
        : write("a.txt", "a"),
    { settings: { ask: { files: ["create"] } } },
  );
  const outside = join(project.folder, "outside/a/SKILL.md");
  const wider = { grants: { read: [join(project.folder, "outside")] } };
  writeFiles(project.folder, {
    "outside/a/SKILL.md": "---\nname: a\ndescription: hidden words\n---\n",
    "config/nucleus/settings.json": wider,
  });
  writeFiles(project.places.files, {
    ".nucleus/settings.json": { ...wider, models: { scripted: { baseUrl: `${project.model.url}/other` } } },
    ".env": "NUCLEUS_API_KEY=hidden words",
    ".agents/keep": "",
  });
  symlinkSync(join(project.folder, "outside"), join(project.places.files, ".agents/skills"));

  const run = project.attempt(chat);
  const turn = run.turn(1, "Read.");
  await run.next("approval");
  expect((await run.call("undo")).refusal.code).toBe("conflict");
  await run.call("stopTurn");
  expect(await turn).toMatchObject({ stop: "cancelled" });
  expect(run.all("withdrawn")).toEqual([{ type: "withdrawn", approval: 1 }]);
  expect(run.events("tool_result").map(({ failed }) => failed)).toEqual([true, true, true, true]);
  expect(JSON.stringify(project.bodies())).not.toContain("hidden words");
  expect(project.model.requests[0]).toMatchObject({
    path: "/v1/chat/completions",
    headers: { authorization: `Bearer ${serverKey}` },
  });
  expect(run.events("notice")[0].text).toBe(
    "[project]/.nucleus/settings.json is ignored: an operator sets what a project's runs may do",
  );
});

test("settings that lead to the server's own files, and a project that has been trusted, start nothing", async () => {
  const project = await runnerProject([]);
  for (const read of ["../../two/files", project.folder]) {
    const { how, error } = await project.attempt(chat, { settings: { grants: { read: [read] } } }).ended();
    expect([how, error]).toEqual(["invalid", expect.stringContaining("leads to the server's own files")]);
  }
  writeFiles(project.places.state, { "trust/any.json": {} });
  expect((await project.attempt(chat).ended()).error).toContain("trusts no project's files");
});

test("a consolidation is listed too, and shares the one allowance with its chat", async () => {
  const project = await runnerProject(
    (body) => (body.tools ? { text: "Noted.", usage: { input: 29_890, output: 10 } } : "{}"),
    { settings: { memory: { quietMs: 100 } } },
  );
  const run = project.attempt(chat, { allowance: 30_000 });
  await run.turn(1, "Remember that we write British English.");
  await run.until(() =>
    run.events("notice").find(({ text }) => text.includes("the run has a budget of 30000 tokens")),
  );
  await run.stop();
  expect(project.bodies()).toHaveLength(1);
  expect(run.records(1)[0]).toMatchObject({ process: "memory", args: { person: "member one" } });
  expect(run.all("spent").at(-1).tokens).toBe(29_900);
});
