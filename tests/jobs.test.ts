/** What needs no Temporal: ceilings, a stored job's records, and that the SDK stays away. The rest is in cluster/. */
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { appendFileSync, cpSync, globSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findJobs, verifyJob } from "../review/verify/job.ts";
import { noUsage } from "../runtime/chat/meter.ts";
import { runBatchOn } from "../runtime/jobs/batch/index.ts";
import { jobFolder, places } from "../runtime/jobs/folder.ts";
import { closingSchema, receiptSchema, signed } from "../runtime/jobs/format.ts";
import { sharedFolderOf } from "../runtime/jobs/host.ts";
import { needsOf, settingsWithin } from "../runtime/jobs/needs.ts";
import { requireFewTasks } from "../runtime/jobs/submit.ts";
import { batchProject, jsonl, task } from "./support/batch.ts";
import { nucleus, repository, temporaryFolder, writeFiles } from "./support/project.ts";
import { sha256 } from "./support/records.ts";

describe("a worker's ceiling", () => {
  const worker = {
    project: "/worker",
    leanProject: "/lake",
    settings: {
      models: {
        small: { baseUrl: "http://one/v1", keyEnv: "ONE" },
        big: { baseUrl: "http://two/v1", name: "qwen" },
      },
      grants: {
        read: ["/data"],
        write: ["cache"],
        except: ["/data/x"],
        hosts: ["*.example.org"],
        tokens: 100,
        plugins: true,
      },
      ask: { shell: ["all"] },
      tools: { own: { use: "./own.ts" }, math: true, web_fetch: false },
    },
  };
  const given = (settings, more) =>
    settingsWithin(worker, { ...needsOf({ project: "/home", settings }), ...more });

  test("a task that names nothing gets a model, and none of the worker's paths, hosts or tools", () => {
    const { model, grants, tools, ask } = given({});
    expect([model, tools, ask]).toEqual(["small", { math: false, web_fetch: false }, { shell: ["all"] }]);
    expect(grants).toEqual({ read: [], write: [], hosts: [], fetch: [], except: ["/data/x"], tokens: 100 });
  });

  test("one that names all of it gets that, and the restrictions of both sides", () => {
    const grants = {
      read: ["/data", "/worker/cache"],
      write: ["/worker/cache"],
      hosts: ["a.example.org"],
      tokens: 100,
      plugins: true,
    };
    const tools = { own: { use: "./another.ts" }, math: true, exec: false, web_fetch: true };
    const settings = given(
      { grants: { ...grants, except: ["y"] }, tools, ask: { files: ["remove"] } },
      { model: "qwen", baseUrl: "http://two/v1/", leanProject: "/lake" },
    );
    expect(settings).toMatchObject({ model: "big", grants: { ...grants, except: ["/data/x", "y"] } });
    expect(settings.tools).toEqual({ own: { use: "./own.ts" }, math: true, exec: false, web_fetch: false });
    expect(settings.ask).toEqual({ shell: ["all"], files: ["remove"] });
  });

  test("what the submitter hides inside a grant stays hidden, wherever the worker's project is", () => {
    const settings = { grants: { read: ["../data"], except: ["../data/y"] } };
    const needs = needsOf({ project: "/home", settings }, ["/data/tasks.jsonl", "/home/out"]);
    const { except } = settingsWithin({ ...worker, project: "/srv/worker" }, needs).grants;
    expect(except).toEqual(["/data/x", "../data/y", "/data/y", "/data/tasks.jsonl"]);
  });

  test.each([
    [{ grants: { read: ["/data/.env"] } }, {}, "read has /data/.env"],
    [{ grants: { write: ["/data"] } }, {}, "write has /data"],
    [{ grants: { hosts: ["example.com"] } }, {}, "hosts has"],
    [{ grants: { fetch: ["."] } }, {}, "fetch has"],
    [{ grants: { tokens: 101 } }, {}, "101"],
    [{ grants: { writeGit: true } }, {}, "writeGit"],
    [{ grants: { plugins: "allow" } }, {}, "plugins"],
    [{ mcpServers: { other: { command: "x" } } }, {}, "the tool other"],
    [{ roles: { critic: { model: "huge" } } }, {}, "the model huge"],
    [{}, { model: "huge" }, "the model huge"],
    [{}, { model: "small", baseUrl: "http://elsewhere/v1" }, "small at http://elsewhere/v1"],
    [{}, { leanProject: "/etc" }, "/etc"],
  ])("%j %j is refused", (settings, more, words) => expect(() => given(settings, more)).toThrow(words));

  test("a job has at most 100,000 tasks", () => {
    requireFewTasks(100_000, "sample");
    expect(() => requireFewTasks(100_001, "sample")).toThrow("at most 100,000 samples");
  });
});

describe("the records of a job", () => {
  function stored() {
    const root = join(temporaryFolder(), "a job");
    cpSync(join(repository, "tests/stored/job-v1"), root, { recursive: true });
    const find = (pattern) => join(root, globSync(pattern, { cwd: root }).sort()[0]);
    const remove = (pattern) => rmSync(find(pattern), { recursive: true });
    const edit = (pattern, from, to) =>
      writeFileSync(find(pattern), readFileSync(find(pattern), "utf8").replace(from, to));
    const signAgain = (pattern, schema, change = (value) => value) => {
      const value = change(JSON.parse(readFileSync(find(pattern), "utf8")));
      writeFileSync(find(pattern), signed(schema, value, generateKeyPairSync("ed25519").privateKey));
    };
    return { root, find, remove, edit, signAgain };
  }

  test("of version 1 verify whole, and --key pins the submitter alone", async () => {
    const { root, find, signAgain } = stored();
    const { publicKey } = JSON.parse(readFileSync(find("closing.json"), "utf8"));
    const verify = () => nucleus(join(root, ".."), ["audit", "verify", ".", `--key=${publicKey}`]).ended;
    const { status, stdout } = await verify();
    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/2 tasks, 2 with one result.*the key that you pinned/s),
    ]);
    signAgain("closing.json", closingSchema);
    expect(await verify()).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("not signed by the pinned key"),
    });
  });

  test.each([
    ["a task", ({ remove }) => remove("attempts/0/1"), "it is missing"],
    ["a run", ({ remove }) => remove("attempts/0/0/*/runs/*"), "listed, and it is missing"],
    ["job.json", ({ remove }) => remove("job.json"), "it is missing"],
    [
      "the terms",
      ({ edit }) => edit("job.json", '"keep":false', '"keep":true'),
      "not the job that was closed",
    ],
    ["an input", ({ find }) => appendFileSync(find("blobs/*/*"), " "), "it was changed"],
    ["a verdict", ({ edit }) => edit("attempts/0/0/*/output.json", "passed", "failed"), "it was changed"],
    [
      "a record",
      ({ edit }) => edit("attempts/0/0/*/runs/*/chat/transcript.jsonl", "2026", "2025"),
      "is tampered",
    ],
    [
      "a receipt",
      ({ signAgain }) => signAgain("attempts/0/0/*/receipt.json", receiptSchema),
      "it was changed",
    ],
    ["the closing", ({ edit }) => edit("closing.json", '"at":"2', '"at":"1'), "its signature does not hold"],
    [
      "the list of results",
      ({ signAgain }) =>
        signAgain("closing.json", closingSchema, (closing) => delete closing.tasks[1].result && closing),
      "has no result",
    ],
    [
      "the attempts",
      ({ root, find }) =>
        cpSync(find("attempts/0/0/*"), join(root, "attempts/0/1/20260101T000000Z-00000000"), {
          recursive: true,
        }),
      "does not list",
    ],
    [
      "the runs",
      ({ root, find }) => cpSync(find("attempts/0/0/*/runs"), join(root, "runs"), { recursive: true }),
      "no receipt lists",
    ],
    [
      "the tasks",
      ({ root }) => writeFiles(root, { "attempts/0/2/20260101T000000Z-00000000/output.json": "{}" }),
      "no such task",
    ],
    [
      "an attempt that was lost",
      ({ signAgain }) =>
        signAgain("closing.json", closingSchema, (closing) => {
          closing.tasks[0].attempts["20260101T000000Z-00000000"] = null;
          return closing;
        }),
      "listed, and it is missing",
    ],
    ...["attempts/0/1", "attempts/0/1/*/runs", "attempts/0/1/*/runs/*"].map((pattern) => [
      `${pattern}, which is now a file`,
      ({ find, remove }) => {
        const path = find(pattern);
        remove(pattern);
        writeFileSync(path, "");
      },
      "it is missing",
    ]),
  ])("show a change to %s", (_, change, words) => {
    const job = stored();
    change(job);
    expect(findJobs(join(job.root, ".."))).toEqual([job.root]);
    const { status, faults } = verifyJob(job.root, {}).job;
    expect([status, faults[0]?.message]).toEqual(["tampered", expect.stringContaining(words)]);
  });

  test("are not mistaken for another program's files, and are missed once a batch's link leads nowhere", () => {
    const out = temporaryFolder();
    writeFiles(out, { "job.json": "{}", "closing.json": "{}", "blobs/sha256/a": "", "attempts/0/a/b": "" });
    expect(findJobs(out)).toEqual([]);
    writeFiles(out, { ".nucleus-batch": "", "jobs/notes": "" });
    symlinkSync(join(out, "gone"), join(out, "jobs/20260101T000000Z-00000000"));
    expect(findJobs(out).map((job) => verifyJob(job, {}).job.status)).toEqual(["tampered"]);
  });

  test("are unsealed without their closing", () => {
    const { root, remove } = stored();
    remove("closing.json");
    expect(verifyJob(root, {}).job.status).toBe("unsealed");
  });
});

describe("a submitter", () => {
  const { privateKey } = generateKeyPairSync("ed25519");
  const attempt = "20260101T000000Z-00000000";

  /** `work` stands in for Temporal and its workers. */
  function submitter(ids) {
    const root = temporaryFolder();
    writeFiles(root, { "project/ws/a": "", "project/tasks.jsonl": jsonl(ids.map((id) => task(id))) });
    const [shared, out] = [sharedFolderOf(join(root, "shared")), join(root, "project/tasks.out")];
    function submit(work, options) {
      const leave = new AbortController();
      const cancelled = Promise.withResolvers();
      async function run({ job, digest }) {
        const folder = jobFolder(join(shared, job));
        function finish(task, fields) {
          const path = `${places.attempts(task)}/${attempt}`;
          const output = JSON.stringify({
            answer: "",
            patch: "",
            omitted: [],
            seconds: 1,
            usage: noUsage,
            ...fields,
          });
          const receipt = {
            v: 1,
            type: "receipt",
            worker: "w",
            role: "task",
            job: digest,
            task,
            attempt,
            runs: {},
          };
          folder.write(`${path}/output.json`, output);
          folder.write(
            `${path}/receipt.json`,
            signed(receiptSchema, { ...receipt, output: sha256(output) }, privateKey),
          );
          folder.write(places.result(task), JSON.stringify(attempt), true);
        }
        await work({ folder, finish, cancelled: cancelled.promise, leave: () => leave.abort() });
        return {};
      }
      const dispatcher = { run, cancel: async () => cancelled.resolve(), obstacle: async () => undefined };
      const all = { project: join(root, "project"), stateDir: join(root, "state"), ...options };
      return runBatchOn(
        { dispatcher, shared, keyFiles: [] },
        join(root, "project/tasks.jsonl"),
        all,
        leave.signal,
      );
    }
    return { root, submit, verified: () => findJobs(out).map((job) => verifyJob(job, {}).job) };
  }

  test("links an open job from its results, and takes no old errors for an outage when it collects that", async () => {
    const { submit, verified } = submitter(["a", "b", "c", "d"]);
    await submit(({ finish, leave }) => {
      for (const task of [0, 1, 2]) finish(task, { status: "error", stop: "failed" });
      leave();
    });
    expect(verified()).toMatchObject([{ status: "unsealed" }]);
    const { error, counts } = await submit(({ finish }) => finish(3, { status: "passed" }));
    expect([error, counts.error, counts.passed]).toEqual([undefined, 3, 1]);
    expect(verified()).toMatchObject([{ status: "intact", results: 4, stopped: undefined }]);
  });

  test("stops an open job that has a task which was since removed, and submits only what is left", async () => {
    const { root, submit, verified } = submitter(["done", "removed", "left"]);
    await submit(({ finish, leave }) => {
      finish(0, { status: "passed" });
      leave();
    });
    writeFiles(root, { "project/tasks.jsonl": jsonl([task("done"), task("left")]) });
    const jobs = [({ cancelled }) => cancelled, ({ finish }) => finish(0, { status: "passed" })];
    expect(await submit((job) => jobs.shift()(job))).toMatchObject({ ok: true, counts: { passed: 2 } });
    expect(
      verified()
        .map(({ status, results, stopped }) => `${status} ${results} ${stopped}`)
        .sort(),
    ).toEqual(["intact 1 its tasks changed", "intact 1 undefined"]);
  });

  test("says so if a job ends without a result, and brings nothing unsigned home from a lost attempt", async () => {
    const { submit, verified } = submitter(["a"]);
    const { error, jobs } = await submit(({ folder }) => {
      const path = `${places.attempts(0)}/${attempt}`;
      folder.write(`${path}/started.json`, JSON.stringify({ v: 1, worker: "w", role: "task" }));
      folder.write(`${path}/output.json`, "{}");
    });
    expect(error).toContain("has no result of 1 task");
    expect(verified()).toMatchObject([{ status: "intact", results: 0, lost: [{ worker: "w" }] }]);
    writeFiles(jobs[0], { [`${places.attempts(0)}/${attempt}/output.json`]: "{}" });
    expect(verified()).toMatchObject([{ status: "tampered" }]);
  });

  test("keeps a verdict whose copy is too deep to be kept", async () => {
    const { submit } = submitter(["a"]);
    const warnings = [];
    const { ok } = await submit(
      ({ folder, finish }) => {
        const cwd = folder.makeFolder(`${places.attempts(0)}/${attempt}/copy`);
        execFileSync("mkdir", ["-p", `${"x".repeat(200)}/`.repeat(25)], { cwd });
        finish(0, { status: "passed" });
      },
      { keep: true, onWarning: (text) => warnings.push(text) },
    );
    expect([ok, warnings]).toEqual([true, [expect.stringContaining("cannot be kept")]]);
  });

  test("refuses a file for a shared folder", () => {
    const root = temporaryFolder();
    writeFiles(root, { file: "" });
    expect(() => sharedFolderOf(join(root, "file"))).toThrow("cannot be used");
  });
});

test("a batch needs no SDK, which the package does not install, and --temporal says how to get it", async () => {
  expect(readFileSync(join(repository, "package-lock.json"), "utf8")).not.toContain("@temporalio");
  const { run, start, refused, folder } = await batchProject([task("a")]);
  const options = { env: { XDG_CACHE_HOME: join(folder, "empty") } };
  expect((await run([], options)).summary.ok).toBe(true);
  expect(await start(["--temporal", "127.0.0.1"], options).ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("nucleus setup temporal"),
  });
  expect(await refused(["--shared", "x"])).toContain("need --temporal");
  expect(await refused(["--temporal", "http://127.0.0.1:7233"])).toContain("with no scheme");
});
