import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit, auditJson, storedRun } from "./support/audit.ts";
import { fileOps, nucleus, project, succeed, writeFiles } from "./support/project.ts";
import { readSeal } from "./support/records.ts";

/** Suggests, asks `whatif`, and then really runs the suggestion. */
async function tightened({ folder, run }) {
  const first = await run();
  expect(first.outcome, first.stderr).toMatchObject({ ok: true });
  const { stdout, stderr } = await audit(folder, "suggest", "out");
  expect(stdout, stderr).not.toBe("");
  writeFiles(folder, { "config.json": stdout });
  expect(await auditJson(folder, "whatif", "out", "--config", "config.json", "--check")).toMatchObject({
    exit: 0,
    ...{ refused: [], asked: [], changed: [], loosened: [] },
  });
  expect((await run()).outcome).toEqual(first.outcome);
  return JSON.parse(stdout);
}

test("a suggestion keeps only the ops, targets, hops, grants, programs and services that were needed", async () => {
  const made = project({
    files: { "data/a/1": "1", "data/a/2": "2", "data/b/1": "1", "data/c/real": "r", "data/d/1": "1" },
    services: { shell: { use: "shell" } },
    grants: {
      work: { service: "fs", ops: fileOps, delegate: 5 },
      spare: { service: "shell", ops: ["run"] },
    },
    programs: { child: async ({ handles }) => handles.part.call("read", "b/1"), idle: async () => {} },
    main: async ({ handles: { work }, spawn }) => [
      await work.call("read", "a/1"),
      await work.call("stat", "a/link"),
      await codeOf(work.call("remove", "../d/1")),
      await (await spawn("child", { grants: { part: { from: work, ops: ["read"], scope: ["b"] } } })).wait(),
    ],
  });
  symlinkSync("../d/hop", join(made.folder, "data/a/link"));
  symlinkSync("../c/real", join(made.folder, "data/d/hop"));
  const { start, services, programs } = await tightened(made);
  expect(start[0].grants).toEqual({
    kernel: { service: "kernel", ops: ["spawn"], scope: ["child"] },
    work: {
      service: "fs",
      ops: ["read", "stat"],
      scope: ["a/1", "a/link", "b", "c/real", "d/hop"],
      delegate: 1,
    },
  });
  expect([Object.keys(services), Object.keys(programs)]).toEqual([["fs"], ["main", "child"]]);

  start[0].grants.work.except = ["d"];
  services.fs.timeoutMs = 1;
  writeFiles(made.folder, { "other.json": { version: 1, start, services, programs } });
  expect(await auditJson(made.folder, "whatif", "out", "--config", "other.json")).toMatchObject({
    refused: [{ target: "a/link", reason: expect.stringContaining("d/hop") }],
    notes: ["the change to timeoutMs in services.fs is not simulated"],
  });
});

test("a suggestion keeps what commands, loans, served services and detached jobs need", async () => {
  const { start } = await tightened(
    project({
      files: { "data/src/a": "a", "data/build/b": "b", "data/private/c": "c" },
      services: { shell: { use: "shell" } },
      grants: {
        work: { service: "fs", ops: fileOps, delegate: 3 },
        shell: { service: "shell", ops: ["run", "start", "stop", "open"], delegate: 3 },
      },
      programs: {
        child: async ({ handles: { shell, work, note }, granted }) => {
          await granted("later");
          await note.call("put", "x");
          const job = shell.stream(
            "start",
            "j",
            { command: "cat b" },
            { lend: { w: { from: work, scope: ["build"] } } },
          );
          await job[Symbol.asyncIterator]().next();
          await codeOf(job.detach());
        },
      },
      main: async ({ handles: { work, shell, kernel }, spawn, serve }) => {
        const note = await serve("note", { targets: "name", ops: { put: { run: () => ({}) } } });
        const child = await spawn("child", { grants: { work, shell, kernel, note } });
        await child.grant("later", work);
        await child.wait();
        const lend = { src: { from: work, ops: ["read", "list"], scope: ["src"] } };
        return (await shell.call("run", ".", { command: "cat a" }, { lend })).stdout;
      },
    }),
  );
  expect(start[0].grants).toMatchObject({
    work: { scope: ["build", "src"], delegate: 1 },
    shell: { ops: ["run", "start"] },
  });
});

test("a suggestion for many targets names their folders, and never more than was granted", async () => {
  const { start } = await tightened(
    project({
      grants: { work: { service: "fs", ops: fileOps, scope: ["logs", "docs"] } },
      main: async ({ handles: { work } }) => {
        for (let index = 0; index < 600; index++)
          await codeOf(work.call("stat", `logs/${index % 2}/${index}`));
        await codeOf(work.call("stat", "docs/one"));
      },
    }),
  );
  expect(start[0].grants).toEqual({
    work: { service: "fs", ops: ["stat"], scope: ["docs/one", "logs/0", "logs/1"] },
  });
});

test.each([
  ["the same policy", {}, {}],
  ["no create", { ops: ["read", "list"] }, { refused: ["call-11 denied"] }],
  ["an except", { except: ["work/sub"] }, { refused: ["call-2 denied", "call-6 denied"] }],
  ["no delegation", { delegate: 0 }, { refused: ["call-5 denied", "call-6 unavailable"] }],
  ["a budget", { budget: { calls: 2 } }, { refused: ["call-6 exhausted", "call-11 exhausted"] }],
  ["an ask", { ask: ["create"] }, { asked: ["call-11"] }],
  ["a wider grant", { scope: ["."], ops: fileOps }, { loosened: ["call-3", "call-4"] }],
])(
  "whatif with %s finds the calls that it would change, from the copied folder alone",
  async (_, change, expected) => {
    const folder = storedRun();
    const other = readSeal(join(folder, "out")).composition.written;
    Object.assign(other.start[0].grants.work, change);
    writeFiles(folder, { "other.json": `\ufeff// a comment\r\n${JSON.stringify(other)}` });
    const before = readdirSync(folder, { recursive: true });
    const found = await auditJson(folder, "whatif", "out", "--config", "other.json", "--check");
    for (const list of ["refused", "asked", "loosened"])
      expect(found[list].map(({ id, code = "" }) => `${id} ${code}`.trim())).toEqual(expected[list] ?? []);
    expect([found.allowed, found.exit]).toEqual([5, expected.refused ? 1 : 0]);
    expect(readdirSync(folder, { recursive: true })).toEqual(before);
  },
);

test("whatif sees a command's mounts change, and loads no module", async () => {
  const { folder } = await succeed({
    grants: { work: { service: "fs", ops: fileOps } },
    main: async ({ handles: { kernel, work } }) => kernel.call("exec", "true", {}, { lend: { work } }),
  });
  const other = readSeal(join(folder, "out")).composition.written;
  other.start[0].grants.work.ops = ["read", "list"];
  other.services.extra = { use: "./missing.mjs" };
  writeFiles(folder, { "other.json": other });
  expect((await audit(folder, "whatif", "out", "--config", "other.json")).stdout).toMatch(
    /refused none of the 1 call.*other mounts.*data \(read\)/s,
  );
  other.start[0].grants.work.ops = ["raed"];
  writeFiles(folder, { "other.json": other });
  expect(await audit(folder, "whatif", "out", "--config", "other.json")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/other.json:\d+:\d+: .*Did you mean "read"/),
  });
});

test("--check still fails when nobody reads what it prints", async () => {
  const { folder } = await succeed({
    args: `ghp_${"aB3".repeat(12)}`,
    grants: { work: { service: "fs", ops: ["stat"] } },
    main: async ({ handles }) => handles.work.call("stat"),
  });
  const other = readSeal(join(folder, "out")).composition.written;
  other.start[0].grants.work.ops = ["read"];
  writeFiles(folder, { "other.json": other });
  const statuses = [];
  for (const command of ["whatif out --config other.json", "secrets out"]) {
    const { child, ended } = nucleus(folder, ["audit", ...command.split(" "), "--check"]);
    child.stdout.destroy();
    statuses.push((await ended).status);
  }
  expect(statuses).toEqual([1, 1]);
});
