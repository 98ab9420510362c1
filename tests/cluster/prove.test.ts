import { createPrivateKey } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { receiptSchema, signed } from "../../runtime/jobs/format.ts";
import { clusterFor, readJson } from "../support/cluster.ts";
import { eventually, repository } from "../support/project.ts";
import {
  diagonal,
  diagonalProof,
  expectPlainLeanAccepts,
  fenced,
  problemText,
  proveProject,
} from "../support/prove.ts";
import { readRecords, sha256 } from "../support/records.ts";

const example = (name) => readFileSync(join(repository, "examples/lean", name), "utf8");
const recordsOf = (runs) => runs.flatMap(({ folder }) => readRecords(folder));
const leanOps = (records) =>
  new Set(records.filter(({ type, service }) => type === "call" && service === "lean").map(({ op }) => op));

test("one search makes moves on two workers, outlasts the one that leads it, and is verified again at home", async () => {
  const gate = Promise.withResolvers();
  const chat = await proveProject({ "a.lean": diagonal }, () =>
    gate.promise.then(() => fenced(diagonalProof)),
  );
  const { worker, flags, inShared, verify } = clusterFor(chat);
  const workers = await Promise.all(["one", "two"].map((name) => worker(name, { args: chat.flags })));
  const proving = chat.command([
    "prove",
    "a.lean",
    "--json",
    "--policy",
    "model-first",
    "--workers",
    "12",
    "--lost-after",
    "5",
    ...flags,
  ]);
  await eventually(() => expect(inShared("progress/0/0")).toHaveLength(1));
  await eventually(() => expect(workers.some(({ output }) => output.stderr.includes("helping"))).toBe(true));
  const lead = workers.find(({ output }) => output.stderr.includes("started task"));
  await eventually(() => expect(chat.prompts().length).toBeGreaterThan(0));
  lead.child.kill("SIGKILL");
  gate.resolve();

  const { status, stdout, stderr } = await proving.ended;
  const report = JSON.parse(stdout);
  expect([status, report.solved, lead.is(report.worker)], stderr).toEqual([0, true, false]);
  expect(stderr).toContain("resuming");
  await expectPlainLeanAccepts(join(chat.project, "a.proof.lean"));
  const { ok, job, runs } = await verify(report.out);
  expect([ok, job.results, job.lost.length]).toEqual([true, 1, 1]);
  const own = recordsOf(runs.filter(({ signer }) => signer.own));
  expect(leanOps(own)).toEqual(new Set(["pose", "check", "confirm"]));
  expect(own.findLast(({ value }) => value?.fresh).value).toMatchObject({
    verified: true,
    candidate: sha256(report.proof),
  });
});

test("a helper makes moves with Lean alone, a folder's problems each get a result, and a forged proof counts for nothing", async () => {
  const chat = await proveProject({
    "all/reverse.lean": example("reverse.lean"),
    "policy.ts": example("policy.ts"),
    "some/easy.lean": problemText({ statement: "theorem easy (n : Nat) : n ≤ n + 1" }),
    "some/false.lean": problemText({ statement: "theorem wrong (n : Nat) : n < 3" }),
    "some/none.lean": "-- sorry\n",
  });
  const { worker, flags, inShared, verify, temporal, workflowId } = clusterFor(chat);
  const prove = (...args) => chat.command(["prove", "--json", "--no-model", ...flags, ...args]);

  const waiting = prove("some", "--policy", "policy.ts");
  await waiting.shows("no worker polls");
  waiting.child.kill("SIGKILL");
  const workers = await Promise.all(["one", "two"].map((name) => worker(name, { args: chat.flags })));
  await temporal("workflow", "result", "-w", workflowId());

  // A worker that lies, and signs its lie.
  const attempt = inShared(`attempts/0/1/${readJson(inShared("results/0/1")[0])}/output.json`)[0];
  const [output, receipt] = [readJson(attempt), readJson(join(dirname(attempt), "receipt.json"))];
  expect(output.stop).toBe("counterexample");
  output.stop = "proved";
  output.snapshot.tree.goals[0].proof = { text: "by\n  sorry", step: 0, order: 1 };
  writeFileSync(attempt, JSON.stringify(output));
  const key = createPrivateKey(
    readFileSync(join(workers.find(({ is }) => is(receipt.worker)).state, "keys/seal.key")),
  );
  const forged = signed(receiptSchema, { ...receipt, output: sha256(JSON.stringify(output)) }, key);
  writeFileSync(join(dirname(attempt), "receipt.json"), forged);

  const collected = await prove("some", "--policy", "policy.ts").ended;
  expect([collected.status, JSON.parse(collected.stdout).problems]).toMatchObject([
    1,
    [
      { solved: true, theorem: "easy" },
      { solved: false, proof: null, stop: "failed", reason: expect.stringContaining("does not accept") },
      { stop: "invalid" },
    ],
  ]);
  expect(["easy", "false"].map((name) => existsSync(join(chat.project, `some/${name}.proof.lean`)))).toEqual([
    true,
    false,
  ]);

  const report = JSON.parse((await prove("all/reverse.lean").ended).stdout);
  expect(report.solved).toBe(true);
  await expectPlainLeanAccepts(report.file);
  const { ok, job, runs } = await verify(report.out);
  expect([ok, job.workers.length, chat.prompts()]).toEqual([true, 2, []]);
  const helping = job.workers.find(({ name }) => name !== report.worker).fingerprint;
  const helped = recordsOf(runs.filter(({ signer }) => signer.fingerprint === helping));
  expect(leanOps(helped)).toEqual(new Set(["pose", "explore"]));
});

test("a job that was left open is stopped once its folder has more problems or others, and with them each one's share of the budget", async () => {
  const chat = await proveProject({ "some/a.lean": "theorem a : 1 = 2 := sorry\n" });
  const { flags, inShared } = clusterFor(chat);
  const submit = () => chat.command(["prove", "some", "--max-tokens", "9000", ...flags]);
  async function leftOpen() {
    const started = submit();
    await started.shows("no worker polls");
    started.child.kill("SIGTERM");
    await started.ended;
    return inShared("job.json");
  }
  const before = await leftOpen();
  writeFileSync(join(chat.project, "some/a.lean"), "theorem a : 1 = 1 := sorry\n");
  writeFileSync(join(chat.project, "some/b.lean"), "theorem b : 2 = 2 := sorry\n");
  const after = await leftOpen();
  expect([before.length, after.length, before[0] === after[0]]).toEqual([1, 1, false]);
});
