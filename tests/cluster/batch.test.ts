import { randomBytes } from "node:crypto";
import { existsSync, globSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cacheFolder } from "../../runtime/places.ts";
import { batchProject, obedient, promptIn, task } from "../support/batch.ts";
import { commitAll } from "../support/chat.ts";
import { clusterFor } from "../support/cluster.ts";
import { descendantsOf, isRunning } from "../support/processes.ts";
import { eventually } from "../support/project.ts";
import { expectSealed } from "../support/records.ts";

const key = "sk-only-on-the-workers";
const modelAt = (baseUrl) => ({ models: { scripted: { baseUrl, keyEnv: "WORKER_KEY" } } });

async function project(tasks, options) {
  const batch = await batchProject(tasks, options);
  const cluster = clusterFor(batch);
  const worker = (name, settings, rest) =>
    cluster.worker(name, {
      settings: { ...modelAt(batch.server.url), ...settings },
      env: { WORKER_KEY: key },
      ...rest,
    });
  const submit = (...args) => batch.command(["batch", "tasks.jsonl", "--json", ...cluster.flags, ...args]);
  async function run(...args) {
    const ended = await submit(...args).ended;
    return { ...ended, summary: JSON.parse(ended.stdout) };
  }
  return { ...batch, ...cluster, worker, submit, run };
}

test("a job outlasts a killed worker and then its killed submitter, and each sample has exactly one result", async () => {
  const ids = ["a", "b", "c", "d", "e", "f"];
  const gate = Promise.withResolvers();
  const { worker, submit, run, lines, prompts, out, temporal, workflowId, verify, inShared, shared, server } =
    await project(
      ids.map((id) =>
        task(id, {
          prompt: `echo ${id} >> a.txt # SECRET-PROMPT`,
          check: `test "$(tail -n +2 a.txt)" = ${id}`,
        }),
      ),
      {
        // More than Temporal takes in one payload.
        files: { "ws/large.bin": randomBytes(3 << 20) },
        async script(body) {
          if (body.messages.at(-1).role === "user" && prompts().length > 2) await gate.promise;
          return obedient(body);
        },
      },
    );
  const [doomed, survivor] = await Promise.all([worker("one"), worker("two")]);
  const first = submit("--lost-after", "5");
  await eventually(() => expect([prompts().length, lines().length]).toEqual([4, 2]));

  const [workflow, sandboxes] = [workflowId(), descendantsOf(doomed.child.pid)];
  doomed.child.kill("SIGKILL");
  await eventually(() => expect(sandboxes.filter(isRunning)).toEqual([]));
  first.child.kill("SIGKILL");
  await first.ended;
  gate.resolve();
  await temporal("workflow", "result", "-w", workflow);
  expect([inShared("results/0/*").length, lines().length, prompts().length]).toEqual([6, 2, 7]);

  const history = JSON.stringify(await temporal("workflow", "show", "-w", `${workflow}-page-0`));
  const payloads = [...history.matchAll(/"data":"([^"]*)"/g)].map(([, data]) => atob(data));
  expect(payloads.length).toBeGreaterThan(6);
  expect(payloads.filter((text) => text.length > 300 || text.includes("SECRET-PROMPT"))).toEqual([]);

  expect((await run("--timeout", "9")).stderr).toContain("is still open, with other flags");
  // Collecting needs no worker.
  survivor.child.kill("SIGTERM");
  expect((await survivor.ended).status).toBe(0);
  const { status, summary, stderr } = await run();
  expect([status, summary.skipped, summary.counts.passed], stderr).toEqual([0, 2, 6]);
  expect(
    lines()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(ids);
  expect(lines().every(({ id, patch }) => patch.includes(`+${id}\n`))).toBe(true);
  expect([prompts().length, readdirSync(shared)]).toEqual([7, []]);
  expect(new Set(server.requests.map(({ headers }) => headers.authorization))).toEqual(
    new Set([`Bearer ${key}`]),
  );
  for (const result of lines()) for (const records of [result.out, result.commandsOut]) expectSealed(records);

  const { ok, job } = await verify(out);
  expect([ok, job.tasks, job.results, job.signer.own]).toEqual([true, 6, 6, true]);
  expect(new Set(job.workers.map(({ fingerprint }) => fingerprint)).size).toBe(2);
  expect(job.lost.map(({ worker }) => doomed.is(worker))).toEqual([true]);

  const before = readdirSync(join(doomed.state, "runs")).length;
  await worker("one");
  expect(readdirSync(join(doomed.state, "runs")).length).toBe(before + 1);
  expect(globSync(["state/nucleus/workers/*/*", "tmp/*"], { cwd: doomed.home })).toHaveLength(2);
});

test("a task gets what it names, only within its worker's ceiling, and never the shared folder", async () => {
  const {
    worker,
    run,
    lines,
    folder,
    project: here,
    setSettings,
    setTasks,
    prompts,
    shared,
    out,
    verify,
  } = await project([], {
    outside: { "data/one/x": "ONE", "data/two/x": "TWO", "private/x": "PRIVATE" },
  });
  const [one, two] = ["data/one", "data/two"].map((path) => join(folder, path));
  const { state } = await worker(
    "host",
    { grants: { read: [one, two], tokens: 500_000 } },
    { concurrency: 2 },
  );
  commitAll(join(here, "ws"));
  setTasks([
    task("look", {
      prompt: `cat ${one}/x ${two}/x; ls '${shared}' ${state}; env | grep -c sk-only; echo new > made`,
      workspace: { repo: "ws", commit: "HEAD" },
    }),
    task("missing", { workspace: { repo: "ws", commit: "nothing" } }),
  ]);

  setSettings({ grants: { read: [one, join(folder, "private")], hosts: ["example.com"] } });
  const refused = await run("--model", "other", "--max-tokens", "500001");
  expect([refused.status, refused.summary.notRun, prompts()]).toEqual([1, 1, []]);
  for (const words of ["refused it", "private", "example.com", "the model other", "500001"])
    expect(refused.summary.error).toContain(words);
  expect((await verify(refused.summary.jobs[0])).job).toMatchObject({ status: "intact", results: 0 });

  setSettings({ grants: { read: [one] } });
  await run("--keep", "--max-tokens", "500000");
  const by = Object.fromEntries(lines().map((result) => [result.id, result]));
  expect(by.missing).toMatchObject({
    status: "error",
    error: expect.stringContaining("does not give the commit"),
  });
  expect(by.look).toMatchObject({ status: "answered", commit: expect.stringMatching(/^\w{40}$/) });
  expect(by.look.answer).toContain("ONE");
  expect(by.look.answer).not.toContain("TWO");
  expect(by.look.answer.match(/No such file/g)).toHaveLength(3);
  expect(by.look.answer).toMatch(/^ONE0$/m);
  expect([by.look.copy.startsWith(out), readFileSync(join(by.look.copy, "made"), "utf8")]).toEqual([
    true,
    "new\n",
  ]);
  expect(readFileSync(by.look.track, "utf8")).toContain("tool_call");
});

test("a job waits for a worker, a worker that is stopped hands its task on, and Ctrl-C seals what is running", async () => {
  const tasks = [task("swapped", { workspace: "other" }), task("hangs", { prompt: "hang" }), task("never")];
  const { worker, submit, run, lines, prompts, inShared, folder, verify, out } = await project(tasks, {
    files: { "other/b.txt": "two\n" },
    outside: { "private/x": "PRIVATE" },
    script: (body) => (promptIn(body) === "hang" ? { text: "…", hang: true } : "done"),
  });
  const left = submit("--concurrency", "1");
  await left.shows("no worker polls");
  left.child.kill("SIGTERM");
  expect((await left.ended).stderr).toContain("goes on without this command");
  const astray = submit("--task-queue", "another");
  await astray.shows("stop the job with Ctrl-C and submit it again");
  astray.child.kill("SIGHUP");
  await astray.ended;
  const [workspace] = inShared("workspaces/0");
  rmSync(workspace, { recursive: true });
  symlinkSync(join(folder, "private"), workspace);

  const first = await worker("one", {}, { args: ["--drain", "3600"] });
  await eventually(() => expect(prompts()).toEqual(["hang"]));
  first.child.kill("SIGTERM");
  await first.shows("Ctrl-C ends the wait");
  first.child.kill("SIGINT");
  expect((await first.ended).status).toBe(0);
  expect(readdirSync(join(first.home, "tmp"))).toEqual([]);
  const again = submit();
  const second = await worker("two");
  await eventually(() => expect(prompts()).toEqual(["hang", "hang"]));
  again.child.kill("SIGINT");
  const { status, stdout } = await again.ended;
  expect([status, JSON.parse(stdout).notRun]).toEqual([1, 1]);
  expect(lines()).toMatchObject([
    { id: "swapped", status: "error", error: "the workspace is not a folder" },
    { id: "hangs", status: "interrupted" },
  ]);
  expect(second.is(lines()[1].worker)).toBe(true);
  const { job } = await verify(out);
  expect(job).toMatchObject({ status: "intact", results: 2, stopped: "it was stopped", lost: [] });
  expect(job.workers.map(({ attempts }) => attempts)).toEqual([2, 1]);

  writeFileSync(join(folder, "project/tasks.jsonl"), JSON.stringify(task("never")));
  expect((await run()).summary).toMatchObject({ ok: true, counts: { answered: 1 } });
  expect(existsSync(join(out, ".scratch"))).toBe(false);
});

test("a worker whose settings grant the shared folder does not start, even if they spell it with ~", async () => {
  const { startWorker, folder, shared } = await project([]);
  const settings = { grants: { read: [shared.replace(folder, "~")] } };
  const env = { HOME: folder, XDG_CACHE_HOME: join(cacheFolder(), "..") };
  const worker = startWorker("host", { settings, env });
  await eventually(() => expect(worker.output.stderr).toMatch(/is ready|Remove it/));
  expect(worker.output.stderr).toContain("holds other tasks or keys");
  expect((await worker.ended).status).toBe(2);
});
