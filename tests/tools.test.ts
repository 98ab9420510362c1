/** The file tools and the shell, as a model calls them, and how tools follow handles. */

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { toolsIn } from "./support/chat.ts";
import { eventually, writeFiles } from "./support/project.ts";
import { calling, converse, failure, having, tryTools } from "./support/tools.ts";

const read = (path, more) => ["read_file", { path, ...more }];
const write = (path, content = "new") => ["write_file", { path, content }];
const edit = (path, old_string, new_string) => ["edit_file", { path, old_string, new_string }];
const exec = (command, more) => ["exec", { command, ...more }];
const job = (action, name, more) => ["job", { action, job: name, ...more }];
const numbered = (count) => Array.from({ length: count }, (_, at) => `line ${at + 1} é\n`).join("");
const png = (bytes) => Buffer.concat([Buffer.from("89504e470d0a1a0a00", "hex")], bytes);

describe("a model's tools", () => {
  const searching = ["read_file", "list_dir", "glob", "grep", "git", "ast"];
  const lasting = ["memory_read", "memory_write", "context_occupancy", "context_compact"];
  const rest = ["read_pdf", "spawn", "run_code", ...lasting];

  test("follow the handles, as a person grants and revokes", async () => {
    const attempt = (name) => [
      calling({ [name]: write("a"), [`${name}Shell`]: exec("echo x > b") }),
      "Done.",
    ];
    const chat = await converse(["before", "granted", "revoked", "bare"].flatMap(attempt), {
      chat: { readOnly: true },
    });
    const { conversation } = chat;
    async function offered() {
      await conversation.send("Go.");
      // Whether prove is offered depends on the host.
      return toolsIn(chat.bodies().at(-1)).filter((name) => name !== "prove");
    }
    const sdk = () =>
      JSON.stringify(
        chat
          .bodies()
          .at(-1)
          .tools.find((tool) => tool.function.name === "run_code"),
      );

    expect(await offered()).toEqual([...searching, "exec", "job", ...rest]);
    expect(sdk()).toMatch(/^(?!.*write_file).*read_file/);
    const name = await conversation.grant("write .");
    expect(await offered()).toEqual(expect.arrayContaining(["write_file", "edit_file"]));
    expect(sdk()).toContain("write_file");
    conversation.revoke(name);
    expect(await offered()).toEqual([...searching, "exec", "job", ...rest]);
    for (const grant of ["shell", "search", "pdf", "spawn", "code"]) conversation.revoke(grant);
    expect(await offered()).toEqual(["read_file", "list_dir", ...lasting]);

    expect(chat.said()).toEqual({
      before: failure("denied", 'The missing grant is "write a"'),
      beforeShell: having('the missing grant is "write"'),
      granted: "Wrote 3 bytes.",
      grantedShell: having("[Exit status 0."),
      revoked: failure("revoked", '"write a"'),
      revokedShell: having("Read-only file system"),
      bare: failure("revoked"),
      bareShell: failure("revoked", 'The missing grant is "shell"'),
    });
    expect(JSON.stringify(chat.bodies().at(-1))).toContain(`The person has revoked ${name}`);
  });

  test("that the settings take away take their handle with them", async () => {
    const { said, find, bodies } = await tryTools(
      { direct: exec("true"), byCode: ["run_code", { code: 'return tools.exec({ command: "true" })' }] },
      { settings: { tools: { exec: false, git: false } } },
    );
    expect(toolsIn(bodies()[0]).filter((name) => ["exec", "job", "git"].includes(name))).toEqual([]);
    expect(said).toEqual({
      direct: failure("not_found", "Your tools: read_file, write_file"),
      byCode: having("tools.exec is not a function"),
    });
    const [{ grants }] = find("start", { process: "chat/agent" });
    expect(grants.map(({ service }) => service)).not.toContain("shell");
    expect(grants.find(({ name }) => name === "search").ops).toEqual(["grep", "glob", "ast"]);
  });
});

test("read_file gives ranges, says where to read on, and refuses what is not text", async () => {
  const { said } = await tryTools(
    ({ project }) => ({
      whole: read(`${project}/three`),
      range: read("three", { offset: 2, limit: 1 }),
      last: read("three", { offset: 3, limit: 1 }),
      past: read("three", { offset: 4 }),
      empty: read("empty"),
      big: read("big"),
      deep: read("big", { offset: 249_999 }),
      long: read("long"),
      afterLong: read("long", { offset: 2 }),
      windows: read("windows"),
      binary: read("binary"),
      latin: read("latin"),
      folder: read("."),
      missing: read("nowhere"),
      home: read("~/a"),
      nulls: read("three", { offset: null, limit: null }),
      quoted: read("three", { offset: "3" }),
      misnamed: ["read_file", { file_path: "three" }],
      mistyped: read("three", { offset: "third" }),
    }),
    {
      files: {
        three: "a\nb\nc",
        empty: "",
        big: numbered(250_000),
        long: `${"x".repeat(2 << 20)}\nnext\n`,
        windows: "\ufeffa\r\nb\r\n",
        binary: Buffer.from([0x7f, 0x45, 0, 0]),
        latin: Buffer.from("café\n", "latin1"),
      },
    },
  );
  expect(said).toMatchObject({
    whole: "a\nb\nc",
    range: "b\n[Lines 2 to 2. For more, use offset 3.]",
    last: "c",
    past: failure("invalid", "only 3 lines"),
    empty: "(The file is empty.)",
    deep: "line 249999 é\nline 250000 é\n",
    long: expect.stringMatching(/^x{29000,30000}\n\[Line 1 is too long.*offset 2\.\]$/),
    afterLong: "next\n",
    windows: "a\r\nb\r\n",
    binary: failure("invalid", "not UTF-8 text"),
    latin: failure("invalid", "not UTF-8 text"),
    folder: failure("invalid", "it is a folder"),
    missing: failure("not_found", "nowhere"),
    home: failure("invalid", "~ is not expanded"),
    nulls: "a\nb\nc",
    quoted: "c",
    misnamed: failure("invalid", "read_file takes path, offset, limit"),
    mistyped: failure("invalid", "offset: Invalid input: expected number"),
  });
  const next = Number(/offset (\d+)/.exec(said.big)[1]);
  expect(said.big).toBe(`${numbered(next - 1)}[Lines 1 to ${next - 1}. For more, use offset ${next}.]`);
});

test("read_file shows images of up to 2 MiB, by their real type", async () => {
  const { said, bodies } = await tryTools(
    {
      small: read("a.JPG"),
      full: read("full.png"),
      again: read("full.png"),
      over: read("over.png"),
      fake: read("fake.png"),
    },
    {
      files: {
        "a.JPG": png(40),
        "full.png": png(2 << 20),
        "over.png": png((2 << 20) + 1),
        "fake.png": "text",
      },
    },
  );
  expect(said).toMatchObject({
    over: failure("limit", "smaller copy"),
    fake: failure("invalid", "not a PNG"),
  });
  const urls = bodies()[1]
    .messages.at(-1)
    .content.flatMap(({ image_url }) => image_url?.url ?? []);
  expect(urls).toHaveLength(3);
  expect(urls[0]).toBe(`data:image/png;base64,${png(40).toString("base64")}`);
});

test("write_file, edit_file and list_dir do what they say, in the order of the calls", async () => {
  const chat = await tryTools(
    {
      mode: exec("chmod +x run.sh; ln -s run.sh link; mkdir none"),
      created: write("new/deep/a.txt", "é"),
      seen: read("new/deep/a.txt"),
      replaced: write("run.sh"),
      overFolder: write("new"),
      underFile: write("run.sh/a"),
      hidden: write(".env"),
      edited: edit("windows", "a\nb", "$& one\ntwo"),
      absent: edit("twice", "y", ""),
      several: edit("twice", "x", ""),
      noFile: edit("nowhere", "x", ""),
      listed: ["list_dir", {}],
      empty: ["list_dir", { path: "none" }],
      ofFile: ["list_dir", { path: "twice" }],
    },
    { files: { "run.sh": "old", windows: "\ufeffa\r\nb\r\nc\n", twice: "x x", ".env": "kept" } },
  );
  expect(chat.said).toMatchObject({
    created: "Wrote 2 bytes.",
    seen: "é",
    overFolder: failure("invalid", "folder"),
    underFile: having("Error"),
    hidden: failure("denied", '"write .env"'),
    edited: "Edited.",
    absent: failure("not_found", "old_string does not occur"),
    several: failure("invalid", "old_string"),
    noFile: failure("not_found"),
    listed: "link@\nnew/\nnone/\nrun.sh\ntwice\nwindows",
    empty: "(The folder is empty.)",
    ofFile: having("not a folder"),
  });
  expect(["run.sh", "windows", "twice", ".env"].map(chat.read)).toEqual([
    "new",
    "\ufeff$& one\r\ntwo\r\nc\n",
    "x x",
    "kept",
  ]);
  expect(statSync(join(chat.project, "run.sh")).mode & 0o100).toBe(0o100);
});

test("a path outside the project works as far as the settings grant it", async () => {
  const { said, folder } = await tryTools(
    {
      read: read("../docs/a"),
      write: write("../docs/a"),
      made: write("../out/deep/b"),
      near: read("../docs-old/a"),
    },
    {
      outside: { "docs/a": "text", "docs-old/a": "old", "out/keep": "" },
      settings: { grants: { read: ["../docs"], write: ["../out"] } },
    },
  );
  expect(said).toMatchObject({
    read: "text",
    write: failure("denied", `"write ${folder}/docs/a"`),
    near: failure("denied", `"read ${folder}/docs-old/a"`),
  });
  expect(readFileSync(join(folder, "out/deep/b"), "utf8")).toBe("new");
});

test("a model that guesses at an absolute path is told where the project is", async () => {
  const { said, project, find } = await tryTools({ guess: read("/work/calc.py") });
  expect(said.guess).toEqual(failure("denied", `/work/calc.py is outside the project, ${project}. If you`));
  expect(find("call", { decision: "deny", op: "read" })).toHaveLength(1);
});

describe("exec", () => {
  test("keeps its folder and variables, and starts afresh after an exit or a timeout", async () => {
    const { said, project } = await tryTools({
      set: exec("mkdir sub && cd sub && export A=1"),
      kept: exec("echo $A $PWD; echo oops >&2; false"),
      input: exec("cat"),
      unclosed: exec("echo 'open"),
      still: exec("echo $A"),
      unknown: exec("no-such-program"),
      flood: exec("seq 300000"),
      exit: exec("exit 3"),
      fresh: exec("echo [$A] $PWD"),
      slow: exec("echo begun; sleep 30", { timeout: 0.5 }),
      after: exec("echo fine"),
    });
    expect(said).toMatchObject({
      kept: `1 ${project}/sub\n[stderr]\noops\n[Exit status 1.]`,
      input: "[Exit status 0.]",
      unclosed: having("unexpected EOF"),
      still: "1\n[Exit status 0.]",
      unknown: having('"toolchains"'),
      flood: expect.stringMatching(/^1\n2\n.*characters left out.*\n300000\n\[Exit status 0\.\]$/s),
      exit: having("Exit status 3. The shell has ended"),
      fresh: `[] ${project}\n[Exit status 0.]`,
      slow: expect.stringMatching(/^begun\n.*time limit/),
      after: "fine\n[Exit status 0.]",
    });
    expect(said.flood.length).toBeLessThan(30_100);
  });

  test("does not run a command in another folder than the model expects, when a grant ends the shell", async () => {
    const calls = { enter: exec("cd sub"), stale: exec("touch a"), again: exec("pwd"), later: exec("true") };
    const script = Object.entries(calls).flatMap(([id, each]) => [calling({ [id]: each }), "Done."]);
    const { conversation, said, project } = await converse(script, { files: { "sub/b": "" } });
    for (const id of Object.keys(calls)) {
      await conversation.send("Go.");
      if (id !== "stale") await conversation.grant("read sub");
    }
    expect(said()).toMatchObject({
      stale: failure("failed", "This was not run"),
      again: `${project}\n[Exit status 0.]`,
      later: having("The earlier shell has ended"),
    });
    expect(existsSync(join(project, "a"))).toBe(false);
  });

  test.each([".env", ".git"])("leaves a %s that the person makes while the shell is idle", async (name) => {
    const script = [
      calling({ open: exec("true") }),
      "Done.",
      calling({ look: exec(`echo x >> ${name}/config`) }),
      "Done.",
    ];
    const { conversation, said, project, events } = await converse(script);
    const { out } = await conversation.send("Go.");
    await setTimeout(2000);
    writeFiles(project, { [`${name}/config`]: "mine" });
    await eventually(() =>
      expect(readFileSync(join(out, "_services/shell/transcript.jsonl"), "utf8")).toContain(
        "created on the host",
      ),
    );
    await conversation.send("Go.");
    await conversation.close();
    expect(said().look).toContain("Read-only");
    expect(readFileSync(join(project, name, "config"), "utf8")).toBe("mine");
    expect(events.filter(({ type }) => type === "notice")).toEqual([]);
  });

  test("takes away a .env and a .git that a command makes after a sleep, and says where to", async () => {
    const { stderr, project } = await tryTools({ late: exec("sleep 1; mkdir .git .env; sleep 1") });
    expect(stderr.match(/\.\w+(?= appeared while .* It is now .*aside)/g)).toEqual([".env", ".git"]);
    expect(readdirSync(project)).toEqual([]);
  });

  test("starts jobs that outlive the turn, and can be read, awaited and stopped", async () => {
    const gate = "echo begun; touch begun; for i in $(seq 600); do [ -e go ] && exit 7; sleep 0.05; done";
    const chat = await converse([
      calling({
        first: exec(gate, { background: true }),
        second: exec("sleep 30; touch late", { background: "True" }),
        begun: exec("until [ -e begun ]; do sleep 0.05; done", { timeout: 30 }),
      }),
      "Started.",
      calling({
        early: job("wait", "job-1", { timeout: 0.2 }),
        open: write("go"),
        ended: job("wait", "job-1"),
        again: job("output", "job-1"),
        stopped: job("stop", "job-2"),
        unknown: job("output", "job-9"),
      }),
      "Done.",
    ]);
    await chat.conversation.send("Start.");
    await chat.conversation.send("Look.");
    expect(chat.said()).toMatchObject({
      first: "[Job job-1: running.]",
      early: "begun\n[Job job-1: running.]",
      ended: "begun\n[Job job-1: exited. Exit status 7.]",
      again: "begun\n[Job job-1: exited. Exit status 7.]",
      stopped: "[Job job-2: stopped.]",
      unknown: failure("not_found", "job-9"),
    });
    expect(existsSync(join(chat.project, "late"))).toBe(false);
  });
});
