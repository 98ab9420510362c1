import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { copyIn } from "../runtime/batch/copies.ts";
import { openHistory } from "../runtime/chat/history.ts";
import { noUsage } from "../runtime/chat/meter.ts";
import { call, chatProject, toolsIn } from "./support/chat.ts";
import { eventually, repository } from "./support/project.ts";

const said = ({ messages }) => messages.slice(1).map(({ role, content }) => `${role}: ${content ?? ""}`);
const listed = async (chat, ...flags) =>
  JSON.parse((await chat.command(["sessions", "--json", ...flags]).ended).stdout).conversations;

test("a conversation resumes as a new run that names the old one, with today's grants", async () => {
  const write = (content) => call("write_file", { path: "a", content });
  const chat = await chatProject([write("one"), "Written.", "Other.", write("two"), "Refused.", "Latest."]);
  const first = await chat.run("First.");
  await chat.run("Another conversation.");
  const second = await chat.run("Second.", [
    "--read-only",
    "--resume",
    first.report.conversation.slice(0, 8),
  ]);
  expect(said(chat.bodies()[3])).toEqual([
    "user: First.",
    "assistant: ",
    "tool: Wrote 3 bytes.",
    "assistant: Written.",
    "user: Second.",
  ]);
  expect(toolsIn(chat.bodies()[3])).not.toContain("write_file");
  expect(chat.read("a")).toBe("one");
  expect(second.find("start", { process: "chat" })[0].args.resumes).toBe(first.track[0].run);
  expect(new Set(second.track.map(({ run }) => run)).size).toBe(2);
  expect((await chat.run("Third.", ["--resume"])).report.conversation).toBe(first.report.conversation);
});

test("after SIGKILL in a tool call it resumes, and the model is told that the outcome is unknown", async () => {
  const chat = await chatProject([call("exec", { command: "touch began; sleep 60" }), "Resumed."]);
  const started = chat.start("First.");
  await eventually(() => expect(existsSync(join(chat.project, "began"))).toBe(true));
  const taken = await chat.start("Meanwhile.", ["--resume"]).ended;
  expect([taken.status, taken.stderr]).toEqual([2, expect.stringContaining("is open in another run")]);
  started.child.kill("SIGKILL");
  await started.ended;

  const { report, results } = await chat.run("Go on.", ["--resume"]);
  expect(report.answer).toBe("Resumed.");
  expect(results).toEqual([expect.stringContaining("may or may not have had its effect")]);
});

test("what earlier runs spent is taken off the budget", async () => {
  const chat = await chatProject(Array(2).fill({ text: "Hi.", usage: { input: 9000, output: 8000 } }));
  const flags = ["--max-tokens", "20000"];
  expect((await chat.run("One.", flags)).report.stop).toBe("answered");
  expect((await chat.run("Two.", [...flags, "--resume"])).report.stop).toBe("exhausted");
  expect((await chat.run("Three.", ["--max-tokens", "40000", "--resume"])).report.stop).toBe("answered");
});

test("a compacted conversation resumes from its summary, and sessions still shows all of it", async () => {
  const chat = await chatProject(["Noted.", call("context_compact"), "A summary.", "Compacted.", "Back."]);
  const { conversation } = (await chat.run("The early prompt.")).report;
  await chat.run("Compact.", ["--resume"]);
  await chat.run("Again.", ["--resume"]);
  expect(said(chat.bodies().at(-1)).join()).toContain("A summary.");
  expect(said(chat.bodies().at(-1)).join()).not.toContain("The early prompt.");
  expect((await chat.command(["sessions", "show", conversation]).ended).stdout).toMatch(
    /The early prompt.*Back/s,
  );
});

test("sessions lists and shows conversations, with secrets masked and text inert", async () => {
  const token = `ghp_${"wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0p"}INUx`;
  const chat = await chatProject([call("exec", { command: `echo ${token}` }), `It is ${token}\x1b[2J`]);
  expect(await listed(chat)).toEqual([]);
  expect(existsSync(chat.state)).toBe(false);
  const { conversation } = (await chat.run(`Use ${token}`)).report;
  for (const args of [[], ["--json"], ["show", conversation], ["show", conversation, "--json"]]) {
    const { stdout } = await chat.command(["sessions", ...args]).ended;
    expect(stdout).toContain(conversation);
    expect(stdout).toContain("Use [masked");
    expect(stdout).not.toContain(token);
    expect(stdout).not.toContain("\x1b");
  }
  expect(await listed(chat, "--project", "..")).toEqual([]);
  expect((await chat.command(["sessions", "show", "nothing"]).ended).status).toBe(2);
  expect(statSync(join(chat.state, "history.db")).mode & 0o077).toBe(0);
});

test("sessions gives a batch's samples one entry, and lists them under its folder", async () => {
  const chat = await chatProject([]);
  const out = join(chat.project, "tasks.out");
  const projects = [copyIn(out, false, "a b", 1), chat.project, copyIn(out, true, "ü", 12)];
  {
    using history = openHistory(chat.state, true);
    const fields = {
      role: "coder",
      model: "m",
      title: "Go.",
      usage: { ...noUsage, totalTokens: 5 },
      spent: 5,
    };
    for (const [at, project] of projects.entries())
      history.beginRun({ ...fields, id: `id-${at}`, project }, `run-${at}`, "");
  }
  const shown = async (...flags) => (await chat.command(["sessions", ...flags]).ended).stdout;
  const [whole, ofBatch, all] = await Promise.all([shown(), shown("--project", out), listed(chat)]);
  expect(whole).toMatch(/^batch .*tasks\.out {2}m {2}10 tokens\n {2}2 samples.*\nid-1 .*\n {2}Go\.\n$/);
  expect(ofBatch.match(/^\S+/gm)).toEqual(["id-2", "id-0"]);
  expect(all.map(({ batch }) => batch)).toEqual([out, undefined, out]);
});

test("a history of format 1 opens whole, and one from a later release is refused unchanged", async () => {
  const chat = await chatProject(["Back."]);
  const file = join(chat.state, "history.db");
  cpSync(join(repository, "tests/stored/history-v1.db"), file);
  const [{ id, usage }] = await listed(chat);
  expect(usage.requests).toBe(5);
  const shown = JSON.parse((await chat.command(["sessions", "show", id, "--json"]).ended).stdout);
  expect(shown.messages).toHaveLength(8);

  const change = (sql, ...values) => {
    const database = new Database(file);
    database.prepare(sql).run(...values);
    database.close();
  };
  change("UPDATE conversations SET project = ?", chat.project);
  await chat.run("Again.", ["--resume", id]);
  expect(said(chat.bodies()[0]).join()).toMatch(/The file says hello.*Compacted.*Again/s);

  change("PRAGMA user_version = 99");
  const before = readFileSync(file);
  const { status, stderr } = await chat.command(["sessions"]).ended;
  expect([status, stderr]).toEqual([2, expect.stringContaining("a later release")]);
  expect(readFileSync(file).equals(before)).toBe(true);
});
