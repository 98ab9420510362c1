/** Two to eight commands at once on one state folder. Each succeeds or is refused clearly, and nothing is lost. */
import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { afterAll, expect, test } from "vitest";
import { expectSealed, readJsonl, readSeal } from "../support/records.ts";
import { randomFor, rounds } from "../support/seed.ts";
import { answer, scenes, stage, tally } from "./faults-scenes.ts";

const results = tally("Commands at once");
afterAll(results.print);

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const succeeded = (all) => all.filter(({ status }) => status === 0).length;
const jsonOf = async (ending) => JSON.parse((await ending).stdout);

/** Those that `refusal` matches may fail, as long as one succeeds. */
async function together(label, set, endings, refusal) {
  const all = await Promise.all(endings);
  const wrong = all.flatMap((ended) => {
    const isRefused = ended.status !== 0 && refusal?.test(ended.stdout + ended.stderr);
    const faults = [...set.faultsOf(ended), ...(ended.status === 0 || isRefused ? [] : ["it failed"])];
    return results.note(label, isRefused ? "refused" : `status ${ended.status}`, faults, ended);
  });
  expect(wrong).toEqual([]);
  expect(succeeded(all)).toBeGreaterThan(0);
  const runs = [...set.find("**/seal.json", "state"), ...set.find("**/seal.json", "out")].map(dirname);
  expect(new Set(runs.map((run) => readSeal(run).publicKey)).size).toBeLessThanOrEqual(1);
  for (const run of runs.filter((run) => !run.includes(".history/"))) expectSealed(run);
  for (const file of set.find("**/*.db", "state")) {
    const database = new Database(file);
    expect(database.pragma("integrity_check", { simple: true })).toBe("ok");
    database.close();
  }
  return all;
}

test("eight commands of any kind start on a new state folder, and then on the used one", async () => {
  const names = ["run", "exec", "chat", "chat", "batch", "ask", "ultramath", "memory", "init"];
  for (let round = 0; round < rounds(2); round++) {
    const random = randomFor(`mixed ${round}`);
    const set = await stage();
    for (const age of ["new", "used"]) {
      const chosen = times(8, () => names[Math.floor(random() * names.length)]);
      const endings = chosen.map((name) => set.play(scenes[name]));
      await together(`mixed, ${age}`, set, endings, /nucleus: another (run|batch|process) is/);
    }
  }
});

test("eight chats in two projects keep every fact, beside a person who edits the memory", async () => {
  for (let round = 0; round < rounds(2); round++) {
    const set = await stage();
    const projects = [set.at.project, join(set.at.project, "ws")];
    const remember = (n) => set.command(["chat", "-p", `Remember: Fact ${n} holds.`], projects[n % 2]);
    const shown = (n) => jsonOf(set.command(["memory", "show", "--json"], projects[n % 2]));
    await together("memory, new", set, times(8, remember));
    const { file, entries } = await shown(0);
    const forgetting = set.command(["memory", "forget", String(entries[0].id)]);
    const second = together("memory, used", set, [...times(6, (n) => remember(2 * n + 8)), forgetting]);
    let lines = 0;
    const editing = setInterval(() => lines < 100 && appendFileSync(file, `- Mine ${lines++}.\n`), 50);
    const ended = await second.finally(() => clearInterval(editing));
    // A write that the person's saves overtake five times is refused, and says so.
    const wasRefused = (n) => n >= 8 && ended[n / 2 - 4].stderr.includes("keeps changing");
    const facts = (numbers) => numbers.map((n) => `Fact ${n} holds.`);
    const textsOf = async (n) => (await shown(n)).entries.map(({ text }) => text).sort();
    expect(await textsOf(1)).toEqual(facts([1, 3, 5, 7]));
    expect(await textsOf(0)).toEqual(
      [...facts(times(10, (n) => 2 * n).filter((n) => !wasRefused(n))), ...times(lines, (n) => `Mine ${n}.`)]
        .filter((text) => text !== entries[0].text)
        .sort(),
    );
    expect((await jsonOf(set.command(["sessions", "--json"]))).conversations).toHaveLength(14);
  }
});

test("one conversation takes one run at a time, and keeps each turn and all its spending", async () => {
  for (let round = 0; round < rounds(2); round++) {
    const set = await stage();
    const first = await jsonOf(set.command(["chat", "--json", "-p", "Just answer."]));
    const resume = (n) => set.command(["chat", "--json", "--resume", first.conversation, "-p", `Turn ${n}.`]);
    const all = await together("one conversation", set, times(8, resume), /is open in another run/);
    const turns = [
      first,
      ...all.filter(({ status }) => status === 0).map(({ stdout }) => JSON.parse(stdout)),
    ];
    expect(
      readJsonl(first.track).filter(({ type, text }) => type === "assistant" && text === answer),
    ).toHaveLength(turns.length);
    const [stored] = (await jsonOf(set.command(["sessions", "--json"]))).conversations;
    expect(stored.usage.requests).toBe(turns.length);
  }
});

test("one out folder keeps the records of every run that began", async () => {
  for (let round = 0; round < rounds(2); round++) {
    const set = await stage();
    const endings = times(8, () => set.play(scenes.exec));
    const all = await together("one out folder", set, endings, /another run is writing to/);
    expect(set.find("**/seal.json", "out")).toHaveLength(succeeded(all));
  }
});

test("one batch runs each sample once, beside a batch with another folder", async () => {
  const set = await stage();
  const other = set.command(["batch", "tasks.jsonl", "--out", join(set.at.out, "other")]);
  await together(
    "one batch",
    set,
    [other, ...times(3, () => set.play(scenes.batch))],
    /another batch is using/,
  );
  for (const folder of ["results", "other"])
    expect(readJsonl(join(set.at.out, folder, "results.jsonl")).map(({ status }) => status)).toEqual([
      "passed",
      "passed",
    ]);
});

test("a settings file keeps the model of each init that says it wrote one", async () => {
  const set = await stage();
  const init = (n) => set.command(["init", "--base-url", set.baseUrl, "--model", `model-${n}`]);
  const all = await together("one settings file", set, times(4, init), /has changed|another/);
  const { models } = JSON.parse(set.read(join(set.folder, "config/nucleus/settings.json")));
  expect(Object.keys(models)).toHaveLength(1 + succeeded(all));
});

test.each([
  ["memory", /another process is consolidating/],
  ["prove", /another run is searching/],
  ["quorum", /not verified: /],
  ["ultramath", undefined],
  ["report", undefined],
  ["serve", /another server is using/],
])("two of %s", async (name, refusal) => {
  const set = await stage();
  await set.prepare(scenes[name]);
  await together(
    `two of ${name}`,
    set,
    times(2, () => set.play(scenes[name])),
    refusal,
  );
});

test.each([
  ["ask", /is in use|exists/],
  ["backup", /exists/],
])("two of %s with one place for the result", async (name, refusal) => {
  const set = await stage();
  await set.prepare(scenes[name]);
  const endings = times(2, () => set.command(scenes[name].args(set.at, 1)));
  const all = await together(`two of ${name}`, set, endings, refusal);
  // An answer is still delivered when its folder has been taken meanwhile.
  expect(succeeded(all.filter(({ stderr }) => !stderr.includes("was not written")))).toBe(1);
});
