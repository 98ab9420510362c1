/** One case of each kind that `npm run stress -- faults` has found. The disks are real. */
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { getSystemErrorName } from "node:util";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { explained } from "../runtime/disk.ts";
import { ifDiskIsFull } from "../runtime/hosting/refusal.ts";
import { hasOpenJob } from "../runtime/open-job.ts";
import { replaceFile } from "../sdk/disk.ts";
import { errnoOf } from "../sdk/errors.ts";
import { batchProject, task } from "./support/batch.ts";
import { chatProject } from "./support/chat.ts";
import { smallDisks } from "./support/disks.ts";
import { now, refusal } from "./support/model.ts";
import { cli, launch, nodeFlags, nucleus, repository, temporaryFolder } from "./support/project.ts";

async function onDisk() {
  const disk = temporaryFolder();
  const disks = await smallDisks([disk]);
  const [program, ...enter] = disks.enter;
  const inside = (args, options) => launch(program, [...enter, ...args], options).ended;
  const code = (text) => inside([process.execPath, "--input-type=module", "-e", text]);
  return { ...disks, disk, inside, code, command: [process.execPath, ...nodeFlags, cli] };
}

test("a database names its file and the cause, and a full disk is no reason to move it aside", async () => {
  const { disk, leave, restore, makeReadOnly, code } = await onDisk();
  const filling = `
    import { openInState } from "${repository}runtime/database.ts";
    const tell = (work) => { try { work() } catch (error) { console.log(error.message) } };
    tell(() => {
      const database = openInState("${disk}", "a.db", ["CREATE TABLE t (x)"]);
      const add = database.prepare("INSERT INTO t VALUES (zeroblob(500000))");
      tell(() => add.run());
      tell(() => database.transaction(() => add.run()).immediate());
    });`;
  leave(disk, 2);
  expect((await code(filling)).stdout).toBe(
    `${disk}/a.db cannot be opened: ENOSPC: no space left on device, write. Make room there, and try again.\n`,
  );
  leave(disk, 40);
  expect((await code(filling)).stdout).toBe(
    `ENOSPC: no space left on device, write '${disk}/a.db'\n`.repeat(2),
  );
  restore(disk);
  expect(await code(filling)).toMatchObject({ status: 0, stdout: "" });
  makeReadOnly(disk);
  expect((await code(filling)).stdout).toMatch(/a\.db cannot be opened: EROFS.*Mount it writable/);
});

test("a file that the disk has no room to replace stays whole, with no draft beside it", async () => {
  const { disk, seen, leave, code } = await onDisk();
  writeFileSync(seen(`${disk}/mine`), "old");
  leave(disk, 1);
  const { stderr } = await code(
    `import { replaceFile } from "${repository}sdk/disk.ts"; replaceFile("${disk}/mine", "x".repeat(9000));`,
  );
  expect(stderr).toContain(`no space left on device, write '${disk}/mine'`);
  expect(readdirSync(seen(disk)).sort()).toEqual([".page", "mine"]);
  expect(readFileSync(seen(`${disk}/mine`), "utf8")).toBe("old");
});

test("a result that standard output takes only half of fails the command", async () => {
  const { disk, leave, inside, command } = await onDisk();
  leave(disk, 1);
  const printing = [...command, "ask", "--graph", "--json"];
  const { status, stderr } = await inside([
    "sh",
    "-c",
    `{ head -c 4090 /dev/zero; "$@"; } >${disk}/out`,
    "sh",
    ...printing,
  ]);
  expect([status, stderr]).toEqual([
    2,
    expect.stringMatching(/^nucleus: the standard output is cut short: ENOSPC.*\n$/),
  ]);
});

test("a chat whose disk fills during a request ends with one line, and is resumed once there is room", async () => {
  const { disk, leave, restore, inside, command } = await onDisk();
  const chat = await chatProject((_, index) => {
    if (index === 0) leave(disk, 0);
    return "Done. ".repeat(2000);
  });
  const words = [
    "env",
    "-C",
    chat.project,
    ...command,
    "chat",
    ...chat.flags,
    "--state-dir",
    disk,
    "-qp",
    "Go.",
  ];
  const { status, stderr } = await inside(words, { env: chat.env });
  expect([status, stderr]).toEqual([
    2,
    `nucleus: ENOSPC: no space left on device, write '${disk}/history.db'. Make room there, and try again.\n`,
  ]);
  restore(disk);
  expect(await inside([...words, "--resume"], { env: chat.env })).toMatchObject({ status: 0 });
});

test("a sample that fails on a full disk gets no verdict, and runs again once there is room", async () => {
  const { disk, leave, restore, inside, command } = await onDisk();
  const filling = task("a", { prompt: "head -c 900000 /dev/zero >big || rm big", check: "test -e big" });
  const batch = await batchProject([filling]);
  const words = [
    "env",
    "-C",
    batch.project,
    ...command,
    "batch",
    "tasks.jsonl",
    "--out",
    `${disk}/out`,
    ...batch.flags,
  ];
  leave(disk, 50);
  expect((await inside(words, { env: batch.env })).stdout).toMatch(/^error +a .*the disk is full at /);
  restore(disk);
  expect((await inside(words, { env: batch.env })).stdout).toMatch(/^passed +a /);
});

test("a batch says that it is trying the model again", async () => {
  const batch = await batchProject([task("a")], { script: [refusal(503, "busy", now), "Done."] });
  expect((await batch.run()).stderr).toContain("a: scripted answered 503: busy. Trying again");
});

test("several that open one new database at the same instant all succeed", async () => {
  const [folder, count, files] = [temporaryFolder(), 3, 40];
  const opening = `
    const { workerData: arrived, parentPort } = require("node:worker_threads");
    const { connect } = require("${repository}runtime/database.ts");
    const faults = [];
    for (let file = 0; file < ${files}; file++) {
      if (Atomics.add(arrived, file, 1) === ${count - 1}) Atomics.notify(arrived, file);
      for (let seen; (seen = Atomics.load(arrived, file)) < ${count}; ) Atomics.wait(arrived, file, seen, 100);
      try { connect("${folder}/" + file, ["CREATE TABLE t (x)"]).close() } catch (error) { faults.push(error.message) }
    }
    parentPort.postMessage(faults);`;
  for (let file = 0; file < files; file++) writeFileSync(join(folder, String(file)), "");
  const workerData = new Int32Array(new SharedArrayBuffer(4 * files));
  const workers = Array.from(
    { length: count },
    () => new Worker(opening, { eval: true, workerData, execArgv: [] }),
  );
  const faults = await Promise.all(workers.map((worker) => once(worker, "message"))).finally(() =>
    Promise.all(workers.map((worker) => worker.terminate())),
  );
  expect(faults.flat(2)).toEqual([]);
});

test("--help puts every command in a group", async () => {
  const { stdout } = await nucleus(temporaryFolder(), ["--help"]).ended;
  expect(stdout.match(/^[A-Z][\w -]+:$/gm)).toEqual([
    ...["Options:", "Agents:", "Mathematics:", "Tools and programs:", "Servers:", "Set-up:"],
  ]);
});

test.each([
  ["state", (folder) => ["exec", "--state-dir", folder, "--", "true"]],
  ["an example", (folder) => ["init", "--example", "slice", folder]],
  ["fetched packages", () => ["setup", "temporal"]],
])("a folder for %s that cannot be made on a read-only disk is said to be so", async (_, wordsFor) => {
  const { disk, makeReadOnly, inside, command } = await onDisk();
  makeReadOnly(disk);
  const env = { XDG_CACHE_HOME: `${disk}/a` };
  const { status, stderr } = await inside([...command, ...wordsFor(`${disk}/a/b`)], { env });
  expect([status, stderr]).toEqual([2, expect.stringContaining(`read-only file system, mkdir '${disk}/a'`)]);
});

test("settings that cannot be saved on a read-only disk are said to be so", async () => {
  const { disk, makeReadOnly, code } = await onDisk();
  makeReadOnly(disk);
  const { stderr } = await code(`
    import { openSettings } from "${repository}runtime/settings/write.ts";
    openSettings("${disk}/state", "${disk}").setModel("a", {});`);
  expect(stderr).toContain("settings.json cannot be written: EROFS");
});

test("a quota that is used up is a full disk, though Node has no name for it", () => {
  const errno = -constants.errno.EDQUOT;
  const code = getSystemErrorName(errno);
  const error = Object.assign(new Error(`${code}: write`), { errno, code });
  expect(errnoOf(error)).toBe("EDQUOT");
  expect(explained(error).message).toContain("quota is used up");
  expect([error, explained(error)].map((one) => ifDiskIsFull(one)?.code)).toEqual(["quota", "quota"]);
});

test("a link in the place of a draft is not followed", () => {
  const folder = temporaryFolder();
  const [file, other] = [join(folder, "file"), join(folder, "other")];
  writeFileSync(other, "old");
  symlinkSync(other, `${file}.new`);
  replaceFile(file, "new", { isAlone: true });
  expect([file, other].map((path) => readFileSync(path, "utf8"))).toEqual(["new", "old"]);
});

test("an exploration whose disk fills ends with the cause, and no stack trace", async () => {
  const { disk, leave, inside, command } = await onDisk();
  const chat = await chatProject(() => {
    leave(disk, 0);
    return "Thinking. ".repeat(2000);
  });
  const words = ["ultramath", "Is n < 2^n?", "--members", "1", ...chat.flags, "--state-dir", disk];
  const { status, stdout, stderr } = await inside(["env", "-C", chat.project, ...command, ...words], {
    env: chat.env,
  });
  expect([status > 0, stdout + stderr]).toEqual([true, expect.stringMatching(/no space left|no room/)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("a record of trust that cannot be reached does not lift its except rules", async () => {
  const { disk, seen, code } = await onDisk();
  mkdirSync(seen(`${disk}/trust`), 0);
  const { stderr } = await code(`
    import { trustedSettings } from "${repository}runtime/settings/trust.ts";
    trustedSettings("${disk}", "${disk}", () => {});`);
  expect(stderr).toMatch(/trust\/\w+\.json: the file cannot be read \(EACCES\)/);
});

test("a folder of jobs that cannot be entered is not taken for one with no open job", () => {
  const desk = { stateFolder: temporaryFolder(), about: "out" };
  expect(hasOpenJob(desk)).toBe(false);
  // A mode would not keep root out.
  symlinkSync("jobs", join(desk.stateFolder, "jobs"));
  expect(() => hasOpenJob(desk)).toThrow("ELOOP");
});
