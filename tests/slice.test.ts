import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { nucleus, succeed, temporaryFolder, writeFiles } from "./support/project.ts";
import { expectSealed, readJsonl, readSeal } from "./support/records.ts";

async function slice() {
  const home = temporaryFolder();
  const name = "мой slice";
  expect((await nucleus(home, ["init", "--example", "slice", name]).ended).status).toBe(0);
  return {
    home,
    name,
    folder: join(home, name),
    run: () => nucleus(home, ["run", join(name, "config.json")]).ended,
  };
}

const decisions = (file) =>
  readJsonl(file)
    .filter(({ type }) => type === "call")
    .map(({ op, target, decision, code }) => `${op} ${target} ${code ?? decision}`);

test("the slice makes each of its decisions, shows it, and records it", async () => {
  const { folder, run } = await slice();
  const { status, stdout, stderr } = await run();
  expect(status, stderr).toBe(0);

  expect(decisions(join(folder, "out/agent/transcript.jsonl"))).toEqual([
    "list work allow",
    "read work/sub/hello.txt allow",
    "read secret.txt denied",
    "spawn worker denied",
    "spawn worker allow",
    "create work/report.txt allow",
  ]);
  expect(decisions(join(folder, "out/agent/worker/transcript.jsonl"))).toEqual([
    "read work/sub/hello.txt allow",
    "read work/top.txt denied",
    "create work/sub/new.txt denied",
    "read work/top.txt bad_handle",
    "read work/sub/hello.txt revoked",
  ]);
  expect(readFileSync(join(folder, "data/work/report.txt"), "utf8")).toContain("The worker read");
  expect(stderr).toContain('worker may not read work/top.txt: its grant "sub" covers work/sub');
  expect(stderr).toMatch(/a direct read of .*secret.txt fails/);
  expect(stdout).toMatch(/agent +process +ok.*\n +└─ worker +isolate +ok/);
  for (const path of [
    "out/agent/transcript.jsonl",
    "out/agent/worker/transcript.jsonl",
    "log/access.jsonl",
  ]) {
    expect(stdout).toContain(path);
  }
});

test("the files service sees exactly the calls that the kernel allowed", async () => {
  const { folder, run } = await slice();
  await run();
  const { run: id } = readSeal(join(folder, "out"));
  const allowed = expectSealed(join(folder, "out"))
    .filter(({ service, decision }) => service === "fs" && decision === "allow")
    .map((call) => ({
      run: id,
      id: call.id,
      caller: call.process,
      op: call.op,
      target: call.target,
      ok: true,
    }));
  expect(allowed).toHaveLength(4);
  expect(readJsonl(join(folder, "log/access.jsonl"))).toMatchObject(allowed);
});

test("a second run says that the report exists, and keeps the first run's records", async () => {
  const { folder, run } = await slice();
  await run();
  const first = readSeal(join(folder, "out"));
  const { status, stderr } = await run();
  expect(status).toBe(0);
  expect(stderr).toContain("work/report.txt: it already exists");
  expect(readdirSync(join(folder, "out.history"))).toEqual([first.run]);
  expect(readSeal(join(folder, "out.history", first.run))).toEqual(first);
  expectSealed(join(folder, "out.history", first.run));
  expect(readJsonl(join(folder, "log/access.jsonl"))).toHaveLength(8);
});

test("a script fails at the first step that ends otherwise than it expects", async () => {
  const { folder, run } = await slice();
  const config = readFileSync(join(folder, "config.json"), "utf8");
  writeFiles(folder, { "config.json": config.replace('"scope": ["work"]', '"scope": ["."]') });
  const { status, stdout } = await run();
  expect(status).toBe(1);
  expect(stdout).toContain("step 3 expected denied, and got ok");
});

test("a script can grant later, lend, sleep and kill", async () => {
  const { folder, run } = await slice();
  writeFiles(folder, {
    "scripts/agent.json": {
      steps: [
        { spawn: "worker", lend: { loan: { from: "work" } } },
        { sleepMs: 10 },
        { grant: "worker", grants: { late: { from: "work", ops: ["read"] } } },
        { wait: "worker" },
        { spawn: "worker" },
        { kill: "worker-2" },
        { wait: "worker-2", expect: "cancelled" },
        { spawn: "worker", as: "worker", expect: "exists" },
        { call: "nothing", op: "read", target: "work", expect: "bad_handle" },
      ],
    },
    "scripts/worker.json": {
      steps: [
        { until: "granted", handle: "late" },
        { call: "late", op: "read", target: "work/top.txt" },
        { call: "loan", op: "list", target: "work" },
      ],
    },
  });
  const { status, stderr } = await run();
  expect(status, stderr).toBe(0);
});

test("init overwrites nothing", async () => {
  const { home, name } = await slice();
  const { status, stderr } = await nucleus(home, ["init", "--example", "slice", name]).ended;
  expect([status, stderr]).toEqual([2, expect.stringContaining("config.json already exists")]);
});

test.each([
  ["batch", "batch copy/tasks.jsonl", "run.ts tasks.jsonl workspace"],
  ["lean", "prove copy/reverse.lean --no-model", "gauss.lean policy.ts reverse.lean"],
  ["quorum", "Mend it.' --project copy", "README.md leap.sh test.sh tests"],
  ["ultramath", "ultramath copy/problem.md --statement copy/problem.lean", "problem.lean problem.md"],
])("init copies the example %s, and says how to try it", async (name, command, files) => {
  const home = temporaryFolder();
  const { stdout } = await nucleus(home, ["init", "--example", name, "copy"]).ended;
  expect(stdout).toContain(`${command}\n`);
  expect(readdirSync(join(home, "copy")).sort().join(" ")).toBe(files);
});

test("with --json, init gives the copy's folder and the command that tries it", async () => {
  const home = temporaryFolder();
  const { stdout } = await nucleus(home, ["init", "--example", "slice", "my copy", "--json"]).ended;
  const command = ["nucleus", "run", "my copy/config.json"];
  expect(JSON.parse(stdout)).toEqual({ ok: true, folder: join(home, "my copy"), command });
});

test("the progress lines keep their columns beside a long name", async () => {
  const { stderr } = await succeed({
    services: { "a-service-with-a-long-name": { use: "files", root: "data" } },
    grants: { files: { service: "a-service-with-a-long-name", ops: ["list"] } },
    main: async ({ handles }) => handles.files.call("list", "."),
  });
  expect(stderr).toContain("_services/a-service-with-a-long-name start ");
  expect(new Set(stderr.match(/^\S+ +/gm).map(({ length }) => length)).size).toBe(1);
});
