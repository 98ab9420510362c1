/** A batch that is stopped, killed or run again. */
import { appendFileSync, cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { batchProject, jsonl, promptIn, task } from "./support/batch.ts";
import { call } from "./support/chat.ts";
import { eventually, launch, repository } from "./support/project.ts";
import { expectSealed, readJsonl } from "./support/records.ts";

const named = (...ids) => ids.map((id) => task(id, { prompt: id }));
const alone = ["--concurrency", "1"];

test.each(["SIGINT", "SIGKILL"])(
  "after %s, only what has no verdict runs again, from a fresh copy",
  async (signal) => {
    let hangs = true;
    function script(body) {
      if (body.messages.length === 2) return call("exec", { command: "echo more >> a.txt" });
      return promptIn(body) === "b" && hangs ? { text: "Well", hang: true } : "One\u2028two.";
    }
    const batch = await batchProject(named("a", "b", "c"), { script });
    const first = batch.start(alone);
    await eventually(() => expect(batch.bodies()).toHaveLength(4));
    expect(await batch.refused()).toContain("another batch is using");
    first.child.kill(signal);
    await first.ended;
    if (signal === "SIGINT") {
      expect(batch.lines().map(({ status }) => status)).toEqual(["answered", "interrupted"]);
      expectSealed(batch.lines()[1].out);
    } else appendFileSync(batch.file, '{"v":1,"id":"b","sam');

    hangs = false;
    const { status, summary, results } = await batch.run(alone);
    expect([status, summary]).toMatchObject([0, { total: 3, skipped: 1, counts: { answered: 3 } }]);
    expect(batch.prompts()).toEqual(["a", "b", "b", "c"]);
    expect(results.map(({ id, patch }) => [id, patch.match(/^\+more/gm).length])).toEqual([
      ["a", 1],
      ["b", 1],
      ["c", 1],
    ]);
  },
);

test("a changed task and a further sample run, a failed one does not, and no old line is lost", async () => {
  const failing = task("fails", { prompt: "fails", check: "false" });
  const batch = await batchProject([failing, ...named("old", "dropped")], { script: () => "Done." });
  await batch.run(alone);
  batch.setTasks([failing, task("old", { prompt: "new" })]);
  const { stderr, results } = await batch.run([...alone, "--samples", "2"]);
  expect(batch.prompts().slice(3)).toEqual(["fails", "new", "new"]);
  expect(stderr).toContain("1 task changed");
  expect(results.map(({ id }) => id)).toEqual(["fails", "dropped", "fails", "old", "old"]);
  expect(readJsonl(join(batch.out, "superseded.jsonl"))).toMatchObject([{ id: "old", answer: "Done." }]);
  expect(await batch.refused(["--model", "other"])).toContain("has results of the model scripted");
  batch.setSettings({ models: { scripted: { baseUrl: batch.server.url, name: "larger" } } });
  expect(await batch.refused()).toContain("has results of the model scripted");
  batch.setSettings({ prompt: { identity: "Another." } });
  expect(await batch.refused()).toContain("another system prompt");
});

test("a server that fails ends the batch early and gives no verdict, and the next batch runs it all", async () => {
  let isDown = true;
  const tasks = ["a", "b", "c", "d", "e"].map((id) => task(id, { check: "false" }));
  const batch = await batchProject(tasks, { script: () => (isDown ? { status: 401, body: "no" } : "Done.") });
  const first = await batch.run(alone);
  expect(first.summary).toMatchObject({ ok: false, notRun: 2, counts: { error: 3, failed: 0 } });
  expect(first.stderr).toContain("3 samples in a row");
  isDown = false;
  expect((await batch.run()).summary.counts).toMatchObject({ failed: 5, error: 0 });
});

test("time that runs out while the server is silent gives no verdict", async () => {
  const script = [call("list_dir"), { events: [], hang: true }];
  const batch = await batchProject([task("t", { check: "false" })], { script });
  expect((await batch.run(["--timeout", "12"])).by.t).toMatchObject({ status: "error", stop: "failed" });
});

test("results of format 1 are resumed unchanged, and those of a later release are refused unchanged", async () => {
  const batch = await batchProject([]);
  cpSync(join(repository, "tests/stored/batch-v1"), batch.project, { recursive: true });
  const stored = readFileSync(batch.file, "utf8");
  expect((await batch.run()).summary).toMatchObject({ skipped: 2, counts: { passed: 1, answered: 1 } });
  expect([batch.bodies(), readFileSync(batch.file, "utf8")]).toEqual([[], stored]);

  const later = stored + jsonl([{ v: 2 }]);
  writeFileSync(batch.file, later);
  expect(await batch.refused()).toContain("results.jsonl:3: a later release");
  expect(readFileSync(batch.file, "utf8")).toBe(later);
});

test("a folder that holds other files is not taken for the results", async () => {
  const batch = await batchProject([task("t")], { files: { "notes/mine.txt": "mine" } });
  expect(await batch.refused(["--out", "notes"])).toContain("holds other files");
  expect(existsSync(join(batch.project, "notes/results.jsonl"))).toBe(false);
});

test("runBatch takes a list, gives events in order, and stops at an AbortSignal", async () => {
  const script = (body) => (promptIn(body) === "a" ? "Done." : { text: "Well", hang: true });
  const batch = await batchProject([], { script });
  for (const [name, value] of Object.entries(batch.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { runBatch, SetupError } = await import("../dist/index.js");
  const tasks = named("a", "b", "c").map((one) => ({ ...one, workspace: join(batch.project, "ws") }));
  const options = { baseUrl: batch.server.url, model: "scripted", out: batch.out, concurrency: 1 };
  await expect(runBatch(tasks, { ...options, sample: 2 })).rejects.toThrow(SetupError);

  const [stop, seen] = [new AbortController(), []];
  function onEvent({ type, id = "", event, result }) {
    if (type !== "agent") seen.push(`${type} ${id} ${result?.status ?? ""}`.trim());
    else if (id === "b" && event.type === "text") stop.abort();
  }
  const summary = await runBatch(tasks, { ...options, signal: stop.signal, onEvent });
  expect(seen).toEqual([
    "planned",
    "started a",
    "finished a answered",
    "started b",
    "finished b interrupted",
  ]);
  expect(summary).toMatchObject({ ok: false, error: "it was stopped", notRun: 1 });
});

test("the example runs, and its checks tell a repair from a claim", async () => {
  const repair = call("exec", { command: `echo 'shout() { echo "\${1^^}"; }' >> words.sh` });
  const script = (body) => (/^shout/.test(body.messages.at(-1).content) ? repair : "Fixed.");
  const batch = await batchProject([], { script });
  const args = [join(repository, "examples/batch/run.ts"), batch.server.url, "scripted", batch.out];
  const { stdout } = await launch(process.execPath, args, { env: batch.env }).ended;
  for (const line of ["shout #2: passed", "count #1: failed", "explain #2: answered", "2 passed."])
    expect(stdout).toContain(line);
});
