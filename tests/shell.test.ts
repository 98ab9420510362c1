import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileOps, isolations, nucleus, project, succeed, writeFiles } from "./support/project.ts";

const shellOps = ["run", "open", "send", "start", "list", "output", "wait", "stop"];
const setting = {
  files: { "data/work/a": "a", "data/work/sub/b": "b", "data/secret": "secret" },
  services: { shell: { use: "shell" } },
  grants: {
    work: { service: "fs", ops: fileOps, scope: ["work"], delegate: 2 },
    shell: { service: "shell", ops: shellOps, delegate: 2 },
  },
};
const withShell = (description) => succeed({ ...setting, ...description });

test.each(isolations)(
  "a read-only agent in a %s is read-only in its shell, and so is its child",
  async (isolation) => {
    const { value, folder } = await withShell({
      isolation,
      main: async ({ spawn, handles: { shell, kernel } }) =>
        (
          await spawn("reader", {
            grants: { shell, kernel, work: { from: "work", ops: ["read", "list"], delegate: 1 } },
          })
        ).wait(),
      programs: {
        reader: async ({ handles: { shell, work }, spawn }) => {
          const wider = { work: { from: work, ops: ["read", "list", "write"] } };
          const run = (command, lend) => shell.call("run", ".", { command }, { lend });
          const { status, stdout, stderr } = await run("cat a ../secret; rm a", { work });
          const bare = await run("ls", {});
          return [
            status,
            stdout,
            stderr,
            bare.stdout,
            await codeOf(run("rm a", wider)),
            await codeOf(spawn("reader", { grants: wider })),
          ];
        },
      },
    });
    expect(value).toEqual([
      1,
      "a",
      expect.stringMatching(/No such file.*Read-only/s),
      "",
      "denied",
      "denied",
    ]);
    expect(existsSync(join(folder, "data/work/a"))).toBe(true);
  },
);

test("exec takes input, streams output, and keeps the head and tail of what is too long", async () => {
  const { value, find } = await withShell({
    main: async ({ handles: { kernel, work } }) => {
      const chunks = [];
      const input = ["é", { base64: "eA==" }];
      for await (const chunk of kernel.stream("exec", "cat", { stdin: "1", stream: "text" }, { input }))
        chunks.push(chunk.stdout ?? "");
      const flood = "echo first; yes 🌍 | head -c 30000000; echo last";
      return {
        streamed: chunks.join(""),
        flooded: await kernel.call("exec", "sh", { args: ["-c", `${flood}; (${flood}) >&2`] }),
        endless: (await kernel.call("exec", "yes", { limits: { outputBytes: 1 << 20, timeMs: 60_000 } }))
          .stopped,
        late: await kernel.call("exec", "sh", {
          args: ["-c", "echo so far; sleep 60"],
          limits: { timeMs: 1500 },
        }),
        folder: (await kernel.call("exec", "ls", { cwd: "work/sub" }, { lend: { work } })).stdout,
        refused: [
          await codeOf(kernel.call("exec", "ls", { cwd: "elsewhere" }, { lend: { work } })),
          await codeOf(kernel.call("exec", "ls", { args: ["\0"] })),
          await codeOf(kernel.call("exec", "ls", { env: { "A=1; B": "" } })),
          await codeOf(kernel.call("exec", "cat", {}, { input: [7] })),
        ],
      };
    },
  });
  expect(value).toMatchObject({
    streamed: "1éx",
    endless: "output",
    late: { status: 124, stopped: "time", stdout: "so far\n" },
    folder: "b\n",
    refused: ["not_found", "invalid", "invalid", "invalid"],
  });
  for (const name of ["stdout", "stderr"]) {
    const { size, dropped, [name]: text } = value.flooded;
    const [head, tail] = text.split(`\n[${dropped[name]} bytes dropped]\n`);
    expect([head.slice(0, 8), tail.slice(-8), text.includes("\ufffd")]).toEqual([
      "first\n🌍",
      "🌍\nlast\n",
      false,
    ]);
    expect([size[name], Buffer.byteLength(head + tail) + dropped[name]]).toEqual([30_000_011, 30_000_011]);
  }
  expect(find("result")[1]).toMatchObject({
    value: { status: 0 },
    abridged: ["value.stdout", "value.stderr"],
  });
});

test("a scope that is a link mounts nothing", async () => {
  const { folder, run } = project({
    ...setting,
    main: async ({ handles: { kernel } }) =>
      (
        await kernel.call(
          "exec",
          "sh",
          {
            args: ["-c", "find / -path /usr -prune -o -name secret -print; echo end"],
            limits: { timeMs: 60_000 },
          },
          { lend: { up: { from: "work", scope: ["work/up", "work/up/secret"] } } },
        )
      ).stdout,
  });
  symlinkSync("..", join(folder, "data/work/up"));
  expect((await run()).value).toBe("end\n");
});

test("revoking a mounted handle kills the command, and what it made at an except is still moved aside", async () => {
  const { value, find, folder } = await withShell({
    main: async ({ spawn, handles: { shell, work } }) => {
      const child = await spawn("child", { grants: { shell, work } });
      while ((await codeOf(work.call("stat", "work/.git"))) !== "ok") await sleep(20);
      await child.revoke("work");
      return child.wait();
    },
    programs: {
      child: async ({ handles: { shell, work } }) =>
        codeOf(
          shell.call("run", ".", { command: "mkdir .git; sleep 20; touch survived" }, { lend: { work } }),
        ),
    },
  });
  expect(value).toBe("cancelled");
  expect(find("mask")).toHaveLength(1);
  expect(readdirSync(join(folder, "data/work"))).toEqual(["a", "sub"]);
});

test("a shell keeps its folder and variables, and survives its commands' mistakes", async () => {
  const commands = [
    "cd sub; export A=1; f() { echo f$A; }",
    "f; cat b; echo err >&2; false",
    "cat; echo 'unclosed",
    "printf 'a\\0b'; cat",
    `echo ${"x".repeat(100_000)} | wc -c`,
    "exec >/dev/null; echo hidden",
    "exit 3",
  ];
  const { value, find } = await withShell({
    args: commands,
    main: async ({ handles: { shell, work }, args }) => {
      const open = async () => {
        const opened = shell.stream("open", "s", {}, { lend: { work } });
        await opened[Symbol.asyncIterator]().next();
        return opened;
      };
      const first = await open();
      const twice = await codeOf(open());
      const results = await Promise.all(args.map((command) => shell.call("send", "s", { command })));
      const ended = await first.result;
      const gone = await codeOf(shell.call("send", "s", { command: "true" }));
      await open();
      return {
        results,
        twice,
        ended,
        gone,
        late: await shell.call("send", "s", { command: "echo so far; sleep 60", timeMs: 1000 }),
      };
    },
  });
  expect(value).toMatchObject({
    results: [
      { status: 0, stdout: "", stderr: "" },
      { status: 1, stdout: "f1\nb", stderr: "err\n" },
      { status: 2, stderr: expect.stringContaining("unexpected EOF") },
      { status: 0, stdout: "a\0b" },
      { stdout: "100001\n" },
      { status: 0, stdout: "" },
      { status: 3, shellEnded: true },
    ],
    twice: "exists",
    ended: { state: "exited", status: 3 },
    gone: "not_found",
    late: { status: 124, stdout: "so far\n", shellEnded: true },
  });
  expect(find("call", { op: "send" })[4].args.command).toBe(commands[4]);
});

test("a job runs in the background, and belongs to its caller alone", async () => {
  const { value } = await withShell({
    main: async ({ handles: { shell, work }, spawn }) => {
      const start = (name, command) =>
        shell.stream("start", name, { command }, { lend: { work } })[Symbol.asyncIterator]().next();
      await start("build", "echo one; until test -e go; do sleep 0.05; done; echo two; exit 4");
      await start("server", "sleep 60");
      while ((await shell.call("output", "build")).stdout === "") await sleep(20);
      const early = await shell.call("wait", "build", { timeMs: 10 });
      const other = await (await spawn("other", { grants: { shell } })).wait();
      await work.call("create", "work/go", { text: "" });
      const done = await shell.call("wait", "build");
      await shell.call("stop", "server");
      return { early, other, done, listed: (await shell.call("list")).entries };
    },
    programs: {
      other: async ({ handles: { shell } }) => [
        (await shell.call("list")).entries,
        ...(await Promise.all(["output", "wait", "stop"].map((op) => codeOf(shell.call(op, "build"))))),
      ],
    },
  });
  expect(value).toMatchObject({
    early: { state: "running", stdout: "one\n" },
    other: [[], "not_found", "not_found", "not_found"],
    done: { state: "exited", status: 4, stdout: "one\ntwo\n" },
    listed: [
      { name: "build", state: "exited" },
      { name: "server", state: "stopped" },
    ],
  });
});

test("a detached job outlives its worker with the worker's authority, and its end is reported to the root", async () => {
  const { value, find } = await withShell({
    main: async ({ handles: { shell, kernel, work }, spawn, adopted }) => {
      const sub = { from: work, ops: ["read", "list"], scope: ["work/sub"] };
      const worker = await spawn("worker", {
        grants: { shell, kernel, sub, brief: { ...sub, ttlMs: 6000 }, taken: sub },
      });
      const seenByWorker = await worker.wait();
      const [job, expiring, revoked, raw] = [
        await adopted(),
        await adopted(),
        await adopted(),
        await adopted(),
      ];
      const listed = (await shell.call("list")).entries.map(({ name }) => name);
      await work.call("create", "work/sub/go", { text: "" });
      await worker.revoke("taken");
      const ends = { job: await job.result, raw: (await raw.result).size.stdout };
      return {
        seenByWorker,
        from: job.from,
        listed,
        ...ends,
        cut: [await codeOf(revoked.result), await codeOf(expiring.result)],
      };
    },
    programs: {
      worker: async ({ handles: { shell, kernel, sub, brief, taken } }) => {
        const wait = "until test -e go; do sleep 0.05; done";
        const jobs = [
          shell.stream("start", "job", { command: `${wait}; cat b ../a; touch new` }, { lend: { sub } }),
          shell.stream("start", "expiring", { command: "sleep 60" }, { lend: { brief } }),
          shell.stream("start", "revoked", { command: "sleep 60" }, { lend: { taken } }),
          kernel.stream(
            "exec",
            "sh",
            { args: ["-c", `${wait}; yes | head -c 5000000`], stream: "text" },
            { lend: { sub } },
          ),
        ];
        for (const job of jobs) await job.detach();
        await shell.stream("start", "left", { command: "sleep 60" })[Symbol.asyncIterator]().next();
        return [await jobs[0].result, await codeOf(shell.call("stop", "job"))];
      },
    },
  });
  expect(value).toMatchObject({
    seenByWorker: [{ detached: true }, "not_found"],
    from: "main/worker",
    listed: ["worker/job", "worker/expiring", "worker/revoked"],
    job: { status: 1, stdout: "b", stderr: expect.stringMatching(/No such file.*Read-only/s) },
    raw: 5_000_000,
    cut: ["cancelled", "cancelled"],
  });
  const idOf = (target) => find("call", { op: "start", target })[0].id;
  expect(find("result", { id: idOf("job") })).toMatchObject([{ process: "main", ok: true }]);
  expect(find("result", { id: idOf("left") })).toMatchObject([{ process: "main/worker", code: "cancelled" }]);
});

test("a script can run commands, check what they give, and detach a job", async () => {
  const lend = { work: { from: "work" } };
  const { folder } = project({
    ...setting,
    main: { use: "script", script: "main.json" },
    programs: { worker: { use: "script", script: "worker.json" } },
  });
  writeFiles(folder, {
    "worker.json": {
      steps: [
        { call: "shell", op: "start", target: "j", args: { command: "sleep 60" }, lend, background: "job" },
        { detach: "job" },
      ],
    },
    "main.json": {
      steps: [
        { spawn: "worker", grants: { ...lend, shell: { from: "shell" }, kernel: { from: "kernel" } } },
        { wait: "worker" },
        { call: "shell", op: "output", target: "worker/j", returns: { state: "running" } },
        { call: "shell", op: "run", args: { command: "cat a" }, lend, returns: { stdout: "a" } },
        { call: "shell", op: "run", args: { command: "cat ../secret" }, lend, returns: { status: 0 } },
      ],
    },
  });
  const { status, stdout } = await nucleus(folder, ["run", "config.json"]).ended;
  expect([status, stdout]).toEqual([1, expect.stringContaining("step 5 expected status to be 0, and got 1")]);
});

test("a lasting shell keeps $?, and under set -e ends only where bash would", async () => {
  const { value } = await withShell({
    main: async ({ handles: { shell } }) => {
      await shell
        .stream("open", "s", { env: { PATH: "/nowhere" } })
        [Symbol.asyncIterator]()
        .next();
      const seen = [];
      for (const command of [
        "false",
        "echo $?",
        "set -eu",
        "false && true",
        "! true # no",
        "echo $?",
        "false",
      ]) {
        const { status, stdout, shellEnded = false } = await shell.call("send", "s", { command });
        seen.push(`${status} ${stdout.trim()} ${shellEnded}`);
      }
      return seen;
    },
  });
  expect(value).toEqual([
    "1  false",
    "0 1 false",
    "0  false",
    "1  false",
    "1  false",
    "0 1 false",
    "1  true",
  ]);
});

test("a job counts bytes and not characters, and one whose call is cancelled is stopped", async () => {
  const { value } = await withShell({
    main: async ({ handles: { shell, work } }) => {
      const { size } = await shell.call("start", "bytes", { command: "printf '\\377\\377'" });
      for await (const _ of shell.stream("start", "left", { command: "sleep 20" }, { lend: { work } })) break;
      const dashed = await shell.call("run", ".", { command: "-x" });
      return [size.stdout, (await shell.call("wait", "left")).state, dashed.status];
    },
  });
  expect(value).toEqual([2, "stopped", 127]);
});
