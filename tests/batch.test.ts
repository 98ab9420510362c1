/** What a sample does, and what its result says. */
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { batchProject, obedient, promptIn, task } from "./support/batch.ts";
import { call, commitAll, git, toolsIn } from "./support/chat.ts";
import { cli, eventually, launch } from "./support/project.ts";
import { expectSealed, readJsonl } from "./support/records.ts";

const filesIn = (patch) => [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path);

test("each sample has its own copy, conversation and track, and the workspace stays as it was", async () => {
  const batch = await batchProject([task("t", { prompt: "echo two >> a.txt; pwd", check: "cat a.txt" })]);
  const { status, summary, results } = await batch.run(["--samples", "2"]);
  expect([status, summary]).toMatchObject([
    0,
    { ok: true, total: 2, counts: { passed: 2 }, usage: { requests: 4 }, results: batch.file },
  ]);
  expect(results.map(({ sample }) => sample).sort()).toEqual([1, 2]);
  for (const key of ["answer", "conversation", "track"]) expect(results[0][key]).not.toBe(results[1][key]);
  for (const result of results) {
    expect(result).toMatchObject({
      ...{ v: 1, id: "t", status: "passed", stop: "answered", model: "scripted", usage: { requests: 2 } },
      patch: expect.stringContaining(" one\n+two\n"),
      check: { status: 0, output: "one\ntwo\n" },
    });
    expect(readJsonl(result.track).at(-1)).toMatchObject({ type: "ended", answer: result.answer });
    expectSealed(result.out);
    expect(JSON.stringify(expectSealed(result.commandsOut))).toContain("cat a.txt");
  }
  expect(batch.read("ws/a.txt")).toBe("one\n");
  expect(readdirSync(batch.out).sort()).toEqual([".nucleus-batch", "results.jsonl"]);
});

test("a check decides the status, and without one the agent's ending does", async () => {
  const script = (body) => (promptIn(body) === "loop" ? call("list_dir") : "Done.");
  const batch = await batchProject(
    [
      task("answers"),
      task("loops", { prompt: "loop" }),
      task("loops but passes", { prompt: "loop", check: "true" }),
      task("fails", { check: "echo out; echo err >&2; echo out; exit 3" }),
      task("bad setup", { prompt: "never", setup: "echo broken; exit 4", check: "true" }),
    ],
    { script },
  );
  const { status, by } = await batch.run(["--max-turns", "2"]);
  expect([status, by]).toMatchObject([
    1,
    {
      answers: { status: "answered", answer: "Done.", patch: "" },
      loops: { status: "unfinished", stop: "turn_limit" },
      "loops but passes": { status: "passed", stop: "turn_limit" },
      fails: { status: "failed", check: { status: 3, output: "out\nerr\nout\n" } },
      "bad setup": { status: "error", error: "setup ended with status 4", setup: { output: "broken\n" } },
    },
  ]);
  expect(batch.prompts()).not.toContain("never");
});

test("the agent, setup and check each stop at their own time limit", async () => {
  const script = (body) => (promptIn(body) === "ramble" ? { text: "Well", hang: true } : "Done.");
  const batch = await batchProject(
    [
      task("agent", { prompt: "ramble", check: "true" }),
      task("setup", { setup: "sleep 60" }),
      task("check", { check: "echo begun; sleep 60" }),
    ],
    { script },
  );
  const limits = ["--timeout", "8", "--setup-timeout", "1", "--check-timeout", "2"];
  expect((await batch.run([...limits, "--concurrency", "2"])).by).toMatchObject({
    agent: { status: "passed", stop: "timeout", error: "it reached its limit of 8 s" },
    setup: { status: "error", error: "setup passed its time limit" },
    check: { status: "failed", check: { stopped: "time", output: "begun\n" } },
  });
});

test.each(["a repository", "a plain folder"])(
  "the patch of %s applies, and leaves out ignored files and the work of setup and check",
  async (kind) => {
    const prompt = `echo two >> a.txt; rm gone; chmod +x run; ln -s a.txt link; printf '\\0\\377' > bytes
      mkdir build 'ü b'; echo x | tee build/x debug.log 'ü b/:c' >> kept.log`;
    const files = { "ws/.gitignore": "build/\n", "ws/gone": "x\n", "ws/run": "x\n", "ws/kept.log": "" };
    const batch = await batchProject([task("t", { prompt, setup: "touch made", check: "touch checked" })], {
      files,
    });
    const workspace = join(batch.project, "ws");
    if (kind === "a repository") commitAll(workspace);
    writeFileSync(join(workspace, ".gitignore"), "build/\n*.log\n");
    const { patch, patchError, copy } = (await batch.run(["--keep"])).by.t;
    expect(patchError).toBeUndefined();

    const applied = join(batch.folder, "applied");
    cpSync(workspace, applied, { recursive: true });
    writeFileSync(join(batch.folder, "patch"), patch);
    git(applied, "apply", join(batch.folder, "patch"));
    const { stdout } = await launch("diff", ["-rq", "--no-dereference", "-x", ".git", applied, copy]).ended;
    const tracked = kind === "a repository" ? [] : ["kept.log"];
    expect(stdout.match(/[\w.]+(?=( differ)?\n)(?<!differ)/g).sort()).toEqual(
      ["build", "checked", "debug.log", "made", ...tracked].sort(),
    );
    expect(patch).toContain("new mode 100755");
  },
);

test("thousands of ignored files are all left out, and a file too large for the patch is named", async () => {
  const prompt =
    "mkdir build; seq -f build/a-rather-long-name-%g 3000 | xargs touch; truncate -s 17M big; touch z";
  const batch = await batchProject([task("t", { prompt })], { files: { "ws/.gitignore": "build\n" } });
  const { patch, omitted } = (await batch.run()).by.t;
  expect([filesIn(patch), omitted]).toEqual([["z"], ["big"]]);
});

test("the agent's jobs are dead before the patch is taken and the check runs", async () => {
  const job = "for i in $(seq 3000); do echo $i >> log; sleep 0.01; done";
  const script = [
    call("exec", { command: `(${job}) >/dev/null 2>&1 & until [ -s log ]; do sleep 0.01; done` }),
    "Done.",
  ];
  const batch = await batchProject([task("t", { check: "sleep 0.5; wc -l < log" })], { script });
  const { patch, check } = (await batch.run()).by.t;
  expect(Number(check.output)).toBe(patch.match(/^\+\d+$/gm).length);
});

test("setup and check see the copy, and no other file, no key and no network", async () => {
  const batch = await batchProject([], { outside: { "secret.txt": "secret" } });
  const probe = `cat ${batch.folder}/secret.txt ${batch.project}/tasks.jsonl ${batch.file}
    echo x > ${batch.project}/ws/a.txt; echo "key=$NUCLEUS_API_KEY"
    (: > /dev/tcp/127.0.0.1/${new URL(batch.server.url).port}) && echo dialled; cat a.txt`;
  batch.setTasks([task("t", { setup: probe, check: probe })]);
  const { setup, check } = (await batch.run([], { env: { NUCLEUS_API_KEY: "sk-0123456789" } })).by.t;
  for (const { output } of [setup, check]) {
    expect(output.match(/No such file/g)).toHaveLength(4);
    expect(output).toMatch(/key=\n.*\none\n$/s);
    expect(output).not.toContain("dialled");
  }
  expect(batch.read("ws/a.txt")).toBe("one\n");
});

test("a command that the copy's git is told to run never runs on the host", async () => {
  const batch = await batchProject([], { settings: { grants: { writeGit: true } } });
  commitAll(join(batch.project, "ws"));
  const mark = join(batch.folder, "ran");
  const prompt = `git config core.fsmonitor 'touch ${mark}; false' && echo two >> a.txt`;
  batch.setTasks([task("t", { prompt, workspace: { repo: "ws", commit: "HEAD" } })]);
  expect(filesIn((await batch.run()).by.t.patch)).toEqual(["a.txt"]);
  expect(existsSync(mark)).toBe(false);
});

test("no more samples run at once than --concurrency allows", async () => {
  const held = [];
  const script = () => new Promise((answer) => held.push(answer));
  const batch = await batchProject([task("t")], { script });
  const running = batch.run(["--samples", "4", "--concurrency", "2"]);
  for (let answered = 0; answered < 4; answered++) {
    await eventually(() => expect(held).toHaveLength(Math.min(4, answered + 2)));
    expect(readdirSync(join(batch.state, "conversations"))).toHaveLength(held.length);
    held[answered]("Done.");
  }
  expect((await running).summary.counts.answered).toBe(4);
});

test("--system-prompt, --role and --read-only reach the agent, and setup still writes", async () => {
  const batch = await batchProject([task("t", { prompt: "cat made; touch b", setup: "echo hi > made" })], {
    files: { "prompt.md": "Be brief." },
    settings: { roles: { runner: { description: "Runs.", prompt: "Only run.", tools: ["exec"] } } },
  });
  const { by } = await batch.run(["--system-prompt", "prompt.md", "--role", "runner", "--read-only"]);
  expect(by.t).toMatchObject({ role: "runner", patch: "", answer: expect.stringMatching(/hi.*Read-only/s) });
  expect(batch.bodies()[0].messages[0].content).toMatch(/^Be brief\..*Only run\./s);
  expect(toolsIn(batch.bodies()[0])).toEqual(["exec", "job"]);
});

test("--print-config prints the first sample's composition, and makes nothing", async () => {
  const batch = await batchProject([task("t", { prompt: "First." })]);
  const { stdout } = await batch.start(["--print-config"]).ended;
  expect(JSON.parse(stdout).start[0].args.prompt).toBe("First.");
  expect([existsSync(batch.out), batch.bodies()]).toEqual([false, []]);
});

test("results go to standard output and progress to standard error, which --quiet silences", async () => {
  const batch = await batchProject([task("t", { check: "false" })]);
  const { stdout, stderr } = await batch.start().ended;
  expect(stdout).toMatch(/^failed +t \(.*\): the check ended with status 1\n1 sample: 1 failed\ntokens/);
  expect(stderr).toBe("0/1 done\n1/1 done, 1 failed\n");
  expect((await batch.start(["--quiet"]).ended).stderr).toBe("");
});

test("a terminal gets a bar, and the text of ids and servers stays text", async () => {
  const script = (body) =>
    promptIn(body) === "bad" ? { status: 400, body: "no \x1b]0;title\x07" } : obedient(body);
  const batch = await batchProject([task("a\x1b[2J\nb"), task("c", { prompt: "bad" })], { script });
  const line = [process.execPath, cli, "batch", "tasks.jsonl", ...batch.flags].join(" ");
  const log = join(batch.folder, "log");
  await launch("script", ["-qec", line, log], { cwd: batch.project, env: { ...batch.env, TERM: "xterm" } })
    .ended;
  const screen = readFileSync(log, "utf8");
  expect(screen).toMatch(/█{10}░{10} 1\/2 .*█{20} 2\/2/s);
  expect(screen).toContain("a\\u{1b}[2J\\nb");
  expect(screen.replaceAll("\r\x1b[K", "")).not.toContain("\x1b");
});
