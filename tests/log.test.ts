import {
  cpSync,
  existsSync,
  globSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { audit, auditJson, editLines, storedRun } from "./support/audit.ts";
import { eventually, fileOps, nucleus, project, succeed, writeFiles } from "./support/project.ts";
import { readRecords } from "./support/records.ts";

const jsonLines = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("the timeline holds every record of every transcript, in the run's order", async () => {
  const folder = storedRun();
  const records = readRecords(join(folder, "out"));
  expect(jsonLines(await audit(folder, "log", "out", "--format", "jsonl"))).toMatchObject(records);
  expect((await audit(folder, "log", "out")).stdout.trim().split("\n")).toHaveLength(records.length + 1);
  cpSync(join(folder, "out"), join(folder, "more/copy"), { recursive: true });
  expect((await auditJson(folder, "log", ".")).records).toHaveLength(2 * records.length);
});

test.each([
  ["--decision deny --process agent/worker", [7, 8, 9, 10]],
  ["--decision deny --process agent", [3, 4, 7, 8, 9, 10]],
  ["--process age", []],
  ["--service kernel", [4, 5]],
  ["--op list,create --decision allow", [1, 11]],
  ["--target work/sub/hello.txt", [2, 6, 10]],
  ["--target ./work//sub/ --op create", [8]],
  ["--target work/su", []],
  ["--since 1d --until 2020-01-01", []],
])("log %s gives the calls %j", async (flags, numbers) => {
  const { records } = await auditJson(storedRun(), "log", "out", "--type", "call", ...flags.split(" "));
  expect(records.map(({ id }) => id)).toEqual(numbers.map((number) => `call-${number}`));
});

test("a time filter includes both ends, in any zone", async () => {
  const folder = storedRun();
  const records = readRecords(join(folder, "out"));
  const [from, to] = [records[4].at, records[15].at];
  const inTokyo = new Date(Date.parse(to) + 9 * 3_600_000).toISOString().replace("Z", "+09:00");
  const between = await auditJson(folder, "log", "out", "--since", from.slice(0, -1), "--until", inTokyo);
  expect(between.records).toMatchObject(records.filter(({ at }) => at >= from && at <= to));
  const day = from.slice(0, 10);
  expect((await auditJson(folder, "log", "out", "--since", day, "--until", day)).records).toHaveLength(
    records.length,
  );
});

test.each([
  "--decision denied",
  "--since yesterday",
  "--until 2026-02-30",
  "--target a --target b",
  "--format xml",
])("log %s is bad usage, and not an empty answer", async (flags) => {
  expect(await audit(storedRun(), "log", "out", ...flags.split(" "))).toMatchObject({
    status: 2,
    stdout: "",
  });
});

test("a filter by target finds commands that could have touched it, links that led to it, and moves around it", async () => {
  const { folder, run } = project({
    files: { "data/work/notes.txt": "n", "data/work/key": "k", "data/other/a": "a" },
    grants: { all: { service: "fs", ops: fileOps } },
    main: async ({ handles: { all, kernel } }) => {
      const exec = (name, lend) =>
        kernel.call("exec", "echo", { args: [name] }, { lend: { lend: { from: all, ...lend } } });
      await exec("reader", { ops: ["read", "list"], scope: ["work"], except: ["work/key"] });
      await exec("writer", { scope: ["work"] });
      await exec("elsewhere", { scope: ["other"] });
      await all.call("read", "other/link");
      await all.call("rename", "work", { to: "moved" });
    },
  });
  symlinkSync("../work/notes.txt", join(folder, "data/other/link"));
  await run();
  async function who(...flags) {
    const { records } = await auditJson(folder, "log", "out", "--decision", "allow", "--target", ...flags);
    return records.map(({ op, args, could }) => (could ? `${args.args} ${could}` : op));
  }
  const everyone = ["reader could read", "writer could write", "read", "rename"];
  expect(await who("work/notes.txt")).toEqual(everyone);
  expect(await who(join(folder, "data/work/notes.txt"))).toEqual(everyone);
  expect(await who("work/notes.txt", "--op", "read", "--service", "fs")).toEqual(everyone.slice(0, 3));
  expect(await who("work/key")).toEqual(["writer could write", "rename"]);
  expect((await audit(folder, "log", "out", "--target", "work/key")).stdout).toContain(
    "(could write) writer",
  );
});

test("--follow shows a live run's records as they come, each once, and ends with the run", async () => {
  const { start, finish, folder } = project({
    grants: { work: { service: "fs", ops: ["stat"], delegate: 1 } },
    programs: { child: async ({ handles }) => handles.work.call("stat", "go") },
    main: async ({ handles, spawn }) => {
      console.log("waiting");
      for (let tries = 0; tries < 1000 && (await codeOf(handles.work.call("stat", "go"))) !== "ok"; tries++)
        await sleep(50);
      await (await spawn("child", { grants: { work: handles.work } })).wait();
    },
  });
  const started = start();
  await started.shows("waiting");
  const following = nucleus(folder, ["audit", "log", "out", "--follow", "--format", "jsonl"]);
  await eventually(() => expect(following.output.stdout).toContain("not_found"));
  writeFiles(folder, { "data/go": "" });
  const { records } = await finish(started);
  const ended = await following.ended;
  expect([ended.status, jsonLines(ended)]).toMatchObject([0, records]);
});

test("recorded text stays text in the terminal and in a spreadsheet", async () => {
  const targets = ["=cmd|'/c calc'!A1", "  @SUM(1)", "-2+3", 'a\x1b[2J\r\x9b\u202e,"b"\nfake'];
  const { folder } = await succeed({
    args: targets,
    grants: { work: { service: "fs", ops: ["read"], scope: ["work"] } },
    main: async ({ handles, args }) =>
      Promise.all(args.map((target) => codeOf(handles.work.call("read", target)))),
  });
  const select = "SELECT target FROM calls";
  const commands = [
    ...["table", "jsonl", "csv", "ocsf"].map((format) => ["log", "out", "--format", format]),
    ...[
      ["sql", "out", select],
      ["explain", "out", "4"],
      ["explain", "out", "4", "--json"],
    ],
  ];
  for (const command of commands) {
    const { stdout } = await audit(folder, ...command);
    expect(stdout).toContain("fake");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{C}/u);
    expect(stdout).not.toContain("\nfake");
  }
  expect(
    (await audit(folder, "sql", "out", select, "--format", "csv")).stdout.split("\n").slice(1, -1),
  ).toEqual([
    `"'=cmd|'/c calc'!A1"`,
    `"'  @SUM(1)"`,
    `"'-2+3"`,
    String.raw`"a\u{1b}[2J\r\u{9b}\u{202e},""b""\nfake"`,
  ]);
  expect((await audit(folder, "log", "out", "--format", "csv")).stdout).not.toMatch(/,"?[=@+-]/);
  expect(
    (await auditJson(folder, "log", "out", "--type", "call")).records.map(({ target }) => target),
  ).toEqual(targets);
});

test("OCSF output has one API Activity event for each record", async () => {
  const events = jsonLines(
    await audit(storedRun(), "log", "out", "--format", "ocsf", "--target", "secret.txt"),
  );
  expect(events).toMatchObject([
    {
      ...{
        class_uid: 6003,
        category_uid: 6,
        activity_id: 2,
        type_uid: 600302,
        status_id: 2,
        status_code: "denied",
      },
      time: Date.parse(events[0].unmapped.at),
      metadata: { version: "1.3.0", product: { name: "Nucleus" } },
      actor: { process: { name: "agent" } },
      api: { operation: "read", service: { name: "fs" }, request: { uid: "call-3" } },
      resources: [{ name: "secret.txt" }],
    },
  ]);
});

test("a line that cannot be read is named, the rest is shown, and the answer is marked as not whole", async () => {
  const folder = storedRun();
  editLines(join(folder, "out/agent/transcript.jsonl"), (lines) => lines.splice(5, 1, "{broken"));
  const damage = [" is shorter than was sealed", ":6 is not JSON"].map(
    (fault) => `out/agent/transcript.jsonl${fault}`,
  );
  const logged = await auditJson(folder, "log", "out");
  expect([logged, logged.records.length]).toMatchObject([{ exit: 1, ok: false, damage }, 23]);
  for (let time = 0; time < 2; time++)
    expect(await auditJson(folder, "sql", "out", "SELECT 1")).toMatchObject({ exit: 1, damage });
});

describe("the SQL index", () => {
  const denials = "SELECT process, count(*) AS n FROM calls WHERE decision = 'deny' GROUP BY 1";
  const expected = [
    { process: "agent", n: 2 },
    { process: "agent/worker", n: 4 },
  ];

  test("is private, lies outside the run, and is built again if it is lost or damaged", async () => {
    const folder = storedRun();
    const indexes = () => globSync("**/*.sqlite*", { cwd: folder }).map((path) => join(folder, path));
    expect((await auditJson(folder, "sql", "out", denials)).rows).toEqual(expected);
    const [index] = indexes();
    expect([indexes(), statSync(index).mode & 0o077]).toEqual([[expect.stringContaining("/state/")], 0]);
    const { ino } = statSync(index);
    await audit(folder, "sql", "out", denials);
    expect(statSync(index).ino).toBe(ino);
    for (const spoil of [() => rmSync(index), () => writeFileSync(index, "garbage".repeat(1000))]) {
      spoil();
      expect((await auditJson(folder, "sql", "out", denials)).rows).toEqual(expected);
    }
  });

  test("leaves no draft of a build that was killed, and spares one that is being written", async () => {
    const folder = storedRun();
    await audit(folder, "sql", "out", denials);
    const files = () => globSync(join(folder, "**/*.sqlite*")).sort();
    const [index] = files();
    for (const draft of [1, 2]) writeFileSync(`${index}.${draft}`, "");
    utimesSync(`${index}.1`, 0, 0);
    await audit(folder, "sql", "out", denials, "--rebuild");
    expect(files()).toEqual([index, `${index}.2`]);
  });

  test("follows the records, and joins each call to its own run's result", async () => {
    const folder = storedRun();
    const count = async () =>
      (await auditJson(folder, "sql", ".", "SELECT count(*) AS n FROM calls WHERE ok")).rows[0].n;
    expect(await count()).toBe(5);
    cpSync(join(folder, "out"), join(folder, "copy"), { recursive: true });
    expect(await count()).toBe(10);
    const file = join(folder, "copy/agent/worker/transcript.jsonl");
    writeFileSync(file, readFileSync(file, "utf8").replace('"decision":"allow"', '"decision":"ask"  '));
    expect((await auditJson(folder, "sql", ".", "SELECT id FROM calls WHERE decision = 'ask'")).rows).toEqual(
      [{ id: "call-6" }],
    );
  });

  test.each([
    "DELETE FROM records",
    "VACUUM INTO 'made'",
    "ATTACH 'made' AS m",
    "SELEC",
    "SELECT 1; SELECT 2",
    "SELECT ?",
    "SELECT json('{')",
  ])("refuses %s", async (sql) => {
    const folder = storedRun();
    expect(await auditJson(folder, "sql", "out", sql)).toMatchObject({
      exit: 2,
      error: expect.stringContaining("the query failed"),
    });
    expect(existsSync(join(folder, "made"))).toBe(false);
  });
});

test("a command is found under the process that lent its files, and at any time at which it ran", async () => {
  const { folder, find } = await succeed({
    files: { "data/pay": "" },
    services: { shell: { use: "shell" } },
    grants: { work: { service: "fs", ops: ["read", "list"] }, shell: { service: "shell", ops: ["run"] } },
    main: async ({ handles: { shell, work, kernel } }) => {
      await shell.call("run", ".", { command: "sleep 0.2; cat pay" }, { lend: { work } });
      await sleep(50);
      await codeOf(kernel.call("exec", "sh", { args: [{ toString: 1 }] }));
    },
  });
  const [{ id }, malformed] = find("call", { op: "exec" });
  const [{ at: ended }] = find("result", { id });
  const who = async (...flags) =>
    (await auditJson(folder, "log", "out", "--target", "pay", ...flags)).records;
  expect(await who("--process", "main", "--since", ended)).toMatchObject([
    { id, could: "could read", for: "main" },
  ]);
  expect(await who("--since", malformed.at)).toEqual([]);
  expect((await audit(folder, "log", "out")).stdout).toContain('{"toString":1}');
});

test("a target may be named from the working folder of `nucleus exec`", async () => {
  const folder = storedRun();
  writeFiles(folder, { "project/work/k": "" });
  await nucleus(join(folder, "project"), ["exec", "--read", ".", "--out", "../ran", "--", "true"]).ended;
  expect((await auditJson(folder, "log", "ran", "--target", "work/k")).records).toMatchObject([
    { could: "could read" },
  ]);
});
