import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  symlinkSync,
} from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { fetchFromConda } from "../runtime/conda.ts";
import { descendantsOf, isRunning } from "./support/processes.ts";
import { cli, eventually, launch, nucleus, temporaryFolder, writeFiles } from "./support/project.ts";
import { expectSealed, sha256 } from "./support/records.ts";

function workplace(files = {}) {
  const folder = temporaryFolder();
  writeFiles(folder, {
    "ro/a": "a",
    "my work/b": "b",
    "my work/deep/er/key": "secret",
    "secret.txt": "secret",
    ...files,
  });
  const start = (flags, script, options) =>
    nucleus(folder, ["exec", "--out", "out", ...flags, "--", "bash", "-c", script], options);
  const run = (...args) => start(...args).ended;
  const at = (path) => join(folder, path);
  return {
    folder,
    start,
    run,
    at,
    read: (path) => readFileSync(at(path), "utf8"),
    records: () => expectSealed(at("out")),
  };
}

const write = ["--write", "my work"];
const outcomes = (...attempts) =>
  attempts.map((attempt) => `(${attempt}) >/dev/null 2>&1 && echo yes || echo no`).join("; ");
const words = ({ stdout }) => stdout.trim().split("\n");

test("a command sees only what it is given, and its record holds its line, mounts and outcome", async () => {
  const { run, folder, read, records } = workplace();
  const script = outcomes(
    "cat ro/a",
    "echo >ro/a",
    "rm ro/a",
    "cat secret.txt",
    "echo >new",
    "echo x >my\\ work/new",
    "echo >/tmp/x",
  );
  const result = await run(["--read", "ro", ...write], `${script}; exit 42`);
  expect([result.status, ...words(result)]).toEqual([42, "yes", "no", "no", "no", "no", "yes", "yes"]);
  expect(read("my work/new")).toBe("x\n");
  expect(records().filter(({ id }) => id)).toMatchObject([
    {
      op: "exec",
      target: "bash",
      args: { args: ["-c", `${script}; exit 42`], cwd: folder },
      mounts: [
        { path: `${folder}/ro`, access: "read" },
        { path: `${folder}/my work`, access: "write" },
      ],
    },
    { type: "result", ok: true, value: { status: 42 } },
  ]);
});

test("the working folder is kept only if it is shown, and the environment holds only what is named", async () => {
  const { run, folder } = workplace();
  const options = { env: { PASSED: "it's\n$(x)", WITHHELD: "1" } };
  const script = 'pwd; printf "%s|%s" "$PASSED" "$WITHHELD"';
  expect((await run(["--env", "PASSED"], script, options)).stdout).toBe("/tmp\nit's\n$(x)|");
  expect((await run(["--read", "."], script, options)).stdout).toBe(`${folder}\n|`);
});

test("arguments reach the command as they are", async () => {
  const args = ["'; touch x; '", "$HOME", "a\nb", "", "--read", "é"];
  const { stdout } = await nucleus(temporaryFolder(), ["exec", "printf", "[%s]", ...args]).ended;
  expect(stdout).toBe(args.map((arg) => `[${arg}]`).join(""));
});

test("the standard streams are real pipes, and carry any bytes", async () => {
  const bytes = randomBytes(3 << 20);
  const { start, records } = workplace();
  const started = start([], "tee >(sha256sum >/dev/stderr) </dev/stdin >/dev/stdout; wait $!");
  started.child.stdout.removeAllListeners("data").setEncoding("hex");
  const echoed = started.child.stdout.toArray();
  started.child.stdin.end(bytes);
  expect((await started.ended).stderr).toContain(sha256(bytes));
  expect(sha256((await echoed).join(""))).toBe(sha256(bytes.toString("hex")));
  expect(records().find(({ type }) => type === "result").value.size.stdout).toBe(bytes.length);
});

test.each([
  [[], "no-such-program", 127],
  [[], "kill -TERM $$", 143],
  [["--timeout", "0.5"], "trap '' TERM; sleep 60", 124],
  [["--max-output", "1000"], "yes | head -c 1000", 0],
  [["--max-output", "1000"], "yes | head -c 1001 >&2", 137],
  [["--timeout", "soon"], "true", 2],
  [["--read", "nowhere"], "true", 2],
  [["--read", "/proc"], "true", 2],
  [["--except", "/usr/share"], "true", 2],
])("with %j, %s exits %d", async (flags, script, status) => {
  expect((await workplace().run(flags, script)).status).toBe(status);
});

test("a reader that leaves ends the command", async () => {
  const folder = temporaryFolder();
  const script = '"$0" "$1" exec --timeout 60 --state-dir state -- yes | head -1';
  expect(await launch("sh", ["-c", script, process.execPath, cli], { cwd: folder }).ended).toMatchObject({
    stdout: "y\n",
    stderr: "",
  });
});

test.each(["its own end", "SIGINT", "SIGKILL"])(
  "nothing of a command survives %s, and no mount point is left",
  async (ending) => {
    const { start, at } = workplace();
    mkdirSync(at("empty"));
    const started = start(
      ["--write", "empty", "--except", "empty/a/b"],
      "setsid sleep 80 & (trap '' TERM; sleep 80) & echo hi; read",
    );
    await started.shows("hi");
    const pids = descendantsOf(started.child.pid);
    expect(pids.length).toBeGreaterThan(4);
    if (ending === "its own end") started.child.stdin.write("\n");
    else started.child.kill(ending);
    expect((await started.ended).status).toBe({ SIGINT: 130, SIGKILL: null, "its own end": 0 }[ending]);
    await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
    expect(readdirSync(at("empty"))).toEqual([]);
  },
);

describe("an except", () => {
  const flags = [...write, "--except", "my work/deep/er/key"];

  test("cannot be read, changed, linked or moved to another name", async () => {
    const { run, read } = workplace();
    const attempts = [
      "grep secret deep/er/key",
      "echo >deep/er/key",
      "rm deep/er/key",
      "ln deep/er/key l",
      "mv deep/er e",
      "mv deep d",
    ];
    const result = await run(flags, `cd my*; ${outcomes(...attempts, "echo >deep/er/other")}`);
    expect(words(result)).toEqual([...attempts.map(() => "no"), "yes"]);
    expect(read("my work/deep/er/key")).toBe("secret");
  });

  test("that the host replaces ends the command", async () => {
    const { start, folder, at, records } = workplace();
    const started = start(flags, "echo ready; sleep 60");
    await started.shows("ready");
    writeFiles(folder, { newer: "secret" });
    renameSync(at("newer"), at("my work/deep/er/key"));
    expect((await started.ended).status).toBe(137);
    expect(records().filter(({ type }) => type === "mask")).toMatchObject([
      { path: at("my work/deep/er/key") },
    ]);
  });

  test.each([
    ["directly", "echo made >.env", ".env", ".env"],
    ["through a link", "mkdir real; echo made >real/key; ln -s real new", "new/key", "new"],
    ["just before a timeout", "mkdir -p x; echo made >x/key; mv x new; sleep 60", "new/key", "new/key"],
  ])("that is created %s is moved aside, and recorded", async (_, script, except, moved) => {
    const { run, at, records } = workplace();
    const { stderr } = await run(
      [...write, "--timeout", "2", "--except", `my work/${except}`],
      `cd my*; ${script}`,
    );
    const [mask] = records().filter(({ type }) => type === "mask");
    expect([existsSync(at(`my work/${except}`)), mask.path]).toEqual([false, at(`my work/${moved}`)]);
    expect(readdirSync(dirname(mask.movedTo))).toHaveLength(1);
    expect(stderr).toContain("may not create");
  });

  test("that is a link hides where it leads, and is put back", async () => {
    const { run, at } = workplace();
    symlinkSync("b", at("my work/.env"));
    const result = await run(
      [...write, "--except", "my work/.env"],
      `cd my*; ${outcomes("grep b .env")}; rm .env`,
    );
    expect([...words(result), readlinkSync(at("my work/.env"))]).toEqual(["no", "b"]);
  });

  test("covers the records and the signing key without being named", async () => {
    const result = await workplace().run(
      ["--write", "."],
      outcomes("ls out/*", "ls state/nucleus/*", "echo >out/x", "mv state s", "cat ro/a"),
    );
    expect(words(result)).toEqual(["no", "no", "no", "no", "yes"]);
  });
});

test("a socket in a folder that it can read leads nowhere", async () => {
  const { run, at } = workplace();
  let connections = 0;
  const server = createServer((socket) => socket.end(String(++connections))).listen(at("ro/socket"));
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const script = `node -e 'require("net").connect("ro/socket").on("error", (error) => console.log(error.code))'`;
  const { stdout } = await run(["--read", "ro", "--toolchain", dirname(dirname(process.execPath))], script);
  expect([stdout, connections]).toEqual(["EPERM\n", 0]);
});

describe.each([
  ["the host's best means", {}],
  ["no cgroups", { NUCLEUS_CGROUPS: "off" }],
])("with %s", (_, env) => {
  test.each([
    ["a fork loop", ["--tasks", "40"], "for n in $(seq 150); do sleep 20 & done; wait", "--tasks"],
    ["a memory hog", ["--memory", "64"], "head -c 400M /dev/zero | tail -c 400M | sleep 20", "--memory"],
  ])("%s ends the command, and modest use does not", async (_, flags, script, limit) => {
    const { run } = workplace();
    expect(await run(flags, script, { env })).toMatchObject({
      status: 137,
      stderr: expect.stringContaining(limit),
    });
    const modest = script.replaceAll("150", "10").replaceAll("400M", "10M").replace("sleep 20", "sleep 0.5");
    expect((await run(flags, modest, { env })).status).toBe(0);
  });
});

describe("git", () => {
  const identity = "-c user.name=test -c user.email=test@example.invalid";
  function repository() {
    const place = workplace();
    const script = `git init -q; git add -A; git ${identity} -c commit.gpgsign=false commit -qm first; git init -q vendor/lib`;
    execFileSync("sh", ["-ec", script], { cwd: place.at("my work") });
    return place;
  }

  test("reads the repository, even with a tracked file masked, and cannot change what git later runs", async () => {
    const attempts = [
      ".git/config",
      ".git/hooks/pre-commit",
      ".git/info/attributes",
      "vendor/lib/.git/config",
    ].map((path) => `echo >>${path}`);
    const script = `cd my*; echo changed >b; git log --format=%s; git diff --name-only; ${outcomes(...attempts, "mv .git x")}`;
    const result = await repository().run([...write, "--except", "my work/deep/er/key"], script);
    expect(words(result)).toEqual(["first", "b", "deep/er/key", "no", "no", "no", "no", "no"]);
  });

  test.each([[["--write-git"]], [["--write", "my work/.git"]]])("commits with %j", async (flags) => {
    const { run, at } = repository();
    await run([...write, ...flags], `cd my*; echo changed >b; git ${identity} commit -qam second`);
    expect(execFileSync("git", ["log", "--format=%s"], { cwd: at("my work"), encoding: "utf8" })).toBe(
      "second\nfirst\n",
    );
  });

  test("can make a repository, which is moved aside when the command ends", async () => {
    const { run, at } = workplace();
    const { stdout, stderr } = await run(
      write,
      `cd my*; git init -q; git add b; git ${identity} commit -qm made; git log --format=%s`,
    );
    expect([stdout, stderr, existsSync(at("my work/.git"))]).toEqual([
      "made\n",
      expect.stringContaining("--write-git"),
      false,
    ]);
  });
});

describe("real work", () => {
  const slow = { timeout: 400_000 };

  test("npm installs a local package and runs its tests, from a toolchain that stays read-only", async () => {
    const prefix = dirname(dirname(process.execPath));
    const { run } = workplace({
      "my work/package.json": { dependencies: { two: "file:two" }, scripts: { test: "node --test" } },
      "my work/two/package.json": { name: "two", version: "1.0.0" },
      "my work/two/index.js": "module.exports = 2",
      "my work/a.test.js":
        'require("node:test")("two", () => require("node:assert").equal(require("two"), 2))',
    });
    const script = `cd my*; npm install --offline --no-audit && npm test && node -p process.execPath && ! test -w "${prefix}"`;
    const { status, stdout, stderr } = await run([...write, "--toolchain", prefix], script);
    expect([status, stdout], stderr).toEqual([
      0,
      expect.stringMatching(new RegExp(`pass 1.*${process.execPath}`, "s")),
    ]);
  });

  test("pytest runs, with temporary folders and worker processes", slow, async () => {
    const where =
      "import pytest, sys, os; print(sys.executable, sys.prefix, sys.base_prefix, os.path.dirname(pytest.__path__[0]), sep='\\n')";
    const locate = (python) => launch("sh", ["-c", '"$0" -c "$1"', python, where]).ended;
    const own = await locate("python3");
    const [python, ...folders] = words(
      own.status === 0 ? own : await locate(join(fetchFromConda("pytest"), "bin/python")),
    );
    const { run } = workplace({
      "my work/test_a.py": [
        "import multiprocessing",
        "def test_it(tmp_path):",
        "    (tmp_path / 'x').write_text('x')",
        "    with multiprocessing.get_context('fork').Pool(2) as pool:",
        "        assert pool.map(abs, [-1]) == [1]",
      ].join("\n"),
    });
    const { stdout, stderr } = await run(
      [...write, ...folders.flatMap((folder) => ["--toolchain", folder])],
      `cd my*; "${python}" -m pytest -q`,
    );
    expect(stdout, stderr).toContain("1 passed");
  });

  test("a C compiler builds a program that then runs, and nothing can be made setuid", slow, async () => {
    const toolchain = existsSync("/usr/bin/gcc") ? [] : ["--toolchain", fetchFromConda("gcc")];
    const { run } = workplace({ "my work/a.c": '#include <stdio.h>\nint main(void) { puts("built"); }' });
    expect(
      words(
        await run([...write, ...toolchain], `cd my*; gcc -O2 a.c && ./a.out; ${outcomes("chmod u+s a.out")}`),
      ),
    ).toEqual(["built", "no"]);
  });
});

test("--print-config prints a composition that run takes", async () => {
  const { run, folder } = workplace();
  writeFiles(folder, { "config.json": (await run(["--read", "ro", "--print-config"], "cat ro/a")).stdout });
  expect(readdirSync(folder)).not.toContain("out");
  expect(await nucleus(folder, ["run", "config.json"]).ended).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^a\nProcesses/),
  });
});
