import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, project, succeed, writeFiles } from "./support/project.ts";
import { readSeal, sha256, signatureHolds } from "./support/records.ts";

const work = { service: "fs", ops: ["read", "create", "stat"], delegate: 1 };

test("a payload is whole up to 2 KiB and a digest past it, while targets and grants are always whole", async () => {
  const scope = Array.from({ length: 100 }, (_, index) => `${"long/".repeat(10)}${index}`);
  const { find } = await succeed({
    grants: { work },
    args: { scope },
    programs: { child: async () => {} },
    main: async ({ handles, spawn, args }) => {
      await handles.work.call("create", "./at", { text: "x".repeat(2048 - 11) });
      await handles.work.call("create", "over", { text: "x".repeat(2049 - 11) });
      await handles.work.call("read", "over");
      await codeOf(handles.work.call("read", "y/".repeat(2000), { offset: "\ud83d" }));
      await spawn("child", { args, grants: { work: { from: "work", scope: args.scope } } });
    },
  });
  const [at, over, read, long, spawn] = find("call");
  const json = JSON.stringify({ text: "x".repeat(2038) });
  const digest = { size: 2049, sha256: sha256(json), preview: json.slice(0, 256) };
  expect(at).toMatchObject({ target: "at", rawTarget: "./at", args: { text: "x".repeat(2037) }, lent: [] });
  expect(over).toMatchObject({ args: digest, abridged: ["args"] });
  expect(over).not.toHaveProperty("rawTarget");
  expect(find("result", { id: read.id })).toMatchObject([
    { value: digest, abridged: ["value"], spent: { calls: 1 } },
  ]);
  expect([long.target.length, long.args]).toEqual([3999, { offset: "\ufffd" }]);
  expect(spawn).toMatchObject({
    service: "kernel",
    args: { grants: { work: { scope } } },
    abridged: ["args.args"],
  });
});

test("a call is on disk before its service sees it", async () => {
  const { out, start, finish, folder } = project({
    services: {
      slow: {
        folders: { marks: { path: "data", write: true } },
        code: () => ({
          targets: "name",
          ops: {
            mark: {
              run: () =>
                process.getBuiltinModule("node:fs").writeFileSync("/mnt/marks/seen", "") ?? forever(),
            },
          },
        }),
      },
    },
    grants: { slow: { service: "slow", ops: ["mark"] } },
    main: async ({ handles }) => handles.slow.call("mark", "x", {}, { timeoutMs: 60_000 }),
  });
  const started = start();
  await eventually(() => expect(readdirSync(join(folder, "data"))).toEqual(["seen"]));
  expect(readFileSync(join(out, "main/transcript.jsonl"), "utf8")).toContain('"op":"mark"');
  started.child.kill("SIGINT");
  await finish(started);
});

test("if a record cannot be written, its call does not happen and the run stops unsealed", async () => {
  const { folder, out, start } = project({
    grants: { work },
    programs: { child: async ({ handles }) => handles.work.call("create", "made", { text: "" }) },
    main: async ({ handles, spawn }) => {
      console.log("waiting");
      for (let tries = 0; tries < 3000 && (await codeOf(handles.work.call("stat", "go"))) !== "ok"; tries++)
        await sleep(20);
      await Promise.all([
        spawn("child", { grants: { work: handles.work } }),
        handles.work.call("create", "after", { text: "" }),
      ]);
    },
  });
  const started = start();
  await started.shows("waiting");
  writeFiles(folder, { "out/main/child": "a file where a transcript's folder must go", "data/go": "" });
  const { status, stderr } = await started.ended;
  expect([status, stderr]).toEqual([1, expect.stringContaining("aborted, and is not sealed")]);
  expect(readdirSync(join(folder, "data"))).toEqual(["go"]);
  expect(readSeal(out).state).toBe("running");
});

test("the seal is signed by a lasting key outside the run, and all of it is private", async () => {
  const { run, folder, out } = project({
    grants: { work },
    main: async ({ handles }) => handles.work.call("stat"),
  });
  await run();
  const first = readSeal(out);
  await run();
  const seal = readSeal(out);
  expect(seal).toMatchObject({ v: 1, state: "finished", publicKey: first.publicKey });
  expect(signatureHolds({ ...seal, transcripts: first.transcripts })).toBe(false);
  const paths = [
    "out",
    "out.history",
    "out/seal.json",
    "out/main/transcript.jsonl",
    "log/access.jsonl",
    "state/nucleus/keys/seal.key",
  ];
  expect(paths.filter((path) => statSync(join(folder, path)).mode & 0o077)).toEqual([]);
});

test.each([
  [
    "a key that others can read",
    (folder) => chmodSync(join(folder, "state/nucleus/keys/seal.key"), 0o644),
    "chmod 600",
  ],
  [
    "a damaged key",
    (folder) => writeFiles(folder, { "state/nucleus/keys/seal.key": "" }),
    "not an Ed25519 private key",
  ],
])("%s stops a run before it moves anything", async (_, spoil, message) => {
  const { run, start, folder } = project({ main: async () => {} });
  await run();
  spoil(folder);
  expect(await start().ended).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(readdirSync(folder)).not.toContain("out.history");
});

test("a folder of the user's own files is not taken for records", async () => {
  const { start, out } = project({ main: async () => {}, files: { "out/thesis.txt": "mine" } });
  expect(await start().ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not a run's records"),
  });
  expect(readdirSync(out)).toEqual(["thesis.txt"]);
});

test("a live run keeps its folder, and a killed run's records go to the history", async () => {
  const { start, out } = project({ main: async () => console.log("running") ?? sleep(60_000) });
  const first = start();
  await first.shows("running");
  expect(await start().ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("another run is writing"),
  });
  const { run } = readSeal(out);
  first.child.kill("SIGKILL");
  await first.ended;
  await start().shows("running");
  expect(readdirSync(join(`${out}.history`, run))).toContain("main");
});
