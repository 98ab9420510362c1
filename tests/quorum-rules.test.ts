import { chmodSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createAssignments } from "../runtime/quorum/assignments.ts";
import { compare } from "../runtime/quorum/difference.ts";
import { faultsOf } from "../runtime/quorum/gate.ts";
import { createLedger } from "../runtime/quorum/ledger.ts";
import { detectTestCommands } from "../runtime/quorum/test-command.ts";
import { scanTree } from "../runtime/quorum/tree.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";

function folderOf(files) {
  const folder = temporaryFolder();
  writeFiles(folder, files);
  return folder;
}
const scan = (folder, more) => scanTree(folder, { leftOut: new Set([".env"]), ...more });

test("the gate needs a verdict, and a pass of each check, for a verifier on this very tree", () => {
  const run = (more) => ({ command: "check", tree: "new", verifier: "verifier-1", passed: true, ...more });
  const control = run({ tree: "old", passed: false });
  const holds = { by: "verifier-1", tree: "new", holds: true, text: "Fine." };
  const sound = {
    tree: "new",
    original: "old",
    checks: ["check"],
    counterexamples: [],
    witnesses: ["check"],
  };
  const faults = (more) =>
    faultsOf({ ...sound, runs: [run(), control], verdicts: [holds], ...more }).join("\n");
  expect(faults()).toBe("");
  for (const other of [{ verifier: undefined }, { tree: "other" }, { command: "check || true" }])
    expect(faults({ runs: [run(other), control] })).toMatch(/^the check was not run for a verifier/);
  expect(faults({ runs: [run({ passed: false }), run(), control] })).toMatch(/^the check fails/);
  expect(faults({ runs: [run({ passed: false, tree: "earlier" }), run(), control] })).toBe("");
  expect(faults({ verdicts: [{ ...holds, holds: false }, holds] })).toMatch(/^verifier-1 refuted/);
  expect(faults({ verdicts: [{ ...holds, tree: "earlier" }] })).toMatch(/^the project has changed/);
  expect(faults({ counterexamples: ["edge"] })).toMatch(/^the counterexample was not run/);
  expect(faults({ runs: [run(), { ...control, verifier: undefined }] })).toMatch(
    /^no check failed on the original/,
  );
  expect(faults({ runs: [run()], witnesses: undefined })).toBe("");
  expect(faults({ original: "new", witnesses: undefined })).toBe("the project is as it was found");
  expect(faults({ checks: [] })).toBe("no acceptance checks were frozen");
});

test("the ledger takes only the front's commands, and a stopped one is no pass", () => {
  const ledger = createLedger("quorum", (process) =>
    process === "quorum/verifier-1" ? "verifier-1" : undefined,
  );
  const call = (process, id, more) =>
    ledger.onRecord({ type: "call", decision: "allow", process, id, ...more });
  function ran(process, id, askedIn, value) {
    const lent = [{ name: "a".repeat(64), scope: [id] }, { name: `for-${askedIn}` }];
    call(process, id, { service: "kernel", op: "exec", args: { args: ["-c", "--", "check"] }, lent });
    ledger.onRecord({ type: "result", ok: true, process, id, value });
  }
  call("quorum/verifier-1", "1", { service: "quorum" });
  call("quorum/lead", "2", { service: "quorum" });
  ran("quorum", "3", "1", { status: 0 });
  ran("quorum", "4", "2", { status: 0 });
  ran("quorum", "5", "1", { status: 0, stopped: "memory" });
  ran("quorum/verifier-1", "6", "1", { status: 0 });
  expect(ledger.runs.map(({ call, verifier, passed }) => [call, verifier, passed])).toEqual([
    ["3", "verifier-1", true],
    ["4", undefined, true],
    ["5", "verifier-1", false],
  ]);
});

test("the digest covers dependencies, modes, links, empty folders, odd names and folders that are newly marked as caches", async () => {
  const folder = folderOf({
    "node_modules/a.js": "",
    "tests/a": "",
    "target/CACHEDIR.TAG": "",
    ".venv/CACHEDIR.TAG": "",
    ".venv/pyvenv.cfg": "",
  });
  const at = (path) => join(folder, path);
  const first = await scan(folder, { skipsCaches: true });
  expect([[...first.skipped], first.dependencies]).toEqual([["target"], [".venv", "node_modules"]]);
  const odd = (byte) => Buffer.concat([Buffer.from(at("n")), Buffer.from([byte])]);
  const digests = [(await scan(folder)).digest];
  for (const edit of [
    () => writeFileSync(at("node_modules/a.js"), "x"),
    () => chmodSync(at("tests/a"), 0o755),
    () => symlinkSync("tests", at("link")),
    () => mkdirSync(at("empty")),
    () => writeFileSync(odd(0xfe), ""),
    () => [rmSync(odd(0xfe)), writeFileSync(odd(0xff), "")],
    () => writeFileSync(at("tests/CACHEDIR.TAG"), ""),
    () => writeFileSync(at("tests/a"), "x"),
  ]) {
    edit();
    digests.push((await scan(folder)).digest);
  }
  expect(new Set(digests).size).toBe(9);
  writeFiles(folder, { ".env": "KEY=1", ".git/HEAD": "" });
  expect((await scan(folder)).digest).toBe(digests.at(-1));
});

test("a path is assigned only inside the project, not through a link, and apart from every other", () => {
  const folder = folderOf({ "src/a.js": "" });
  symlinkSync("src", join(folder, "link"));
  symlinkSync("absent", join(folder, "dangling"));
  const assignments = createAssignments(folder, [".venv"], { except: [".env"] });
  const reserve = (name, ...paths) => assignments.reserve([[{ name, paths }]]);
  for (const path of [
    "..",
    "src/../../x",
    "/etc",
    ".git/hooks",
    "a/.GIT",
    "link",
    "link/a.js",
    "dangling",
    "src/a.js/b",
    "*.js",
    ".env",
    ".venv/bin",
    "a/node_modules",
    "src/__pycache__/a.pyc",
  ])
    expect(() => reserve("a", "fine", path), path).toThrow("cannot be assigned");
  reserve("a", "src/deep/");
  for (const path of [".", "src", "./src//deep", "src/deep/x", "x/../src/deep", join(folder, "src")])
    expect(() => reserve("b", path), path).toThrow("overlaps src/deep, which a has");
  reserve("b", "src/deeper", "fine");
  assignments.release("a");
  reserve("c", "src/deep/x");
  expect(assignments.holders()).toEqual(["b", "c"]);
});

test("the project's test command is found from its files", () => {
  const npm = { "package.json": { scripts: { test: "node --test" } } };
  for (const [files, commands] of [
    [npm, ["npm test"]],
    [{ "package.json": `\ufeff${JSON.stringify(npm["package.json"])}` }, ["npm test"]],
    [
      { ...npm, "pnpm-lock.yaml": "", "Cargo.toml": "", "go.mod": "" },
      ["pnpm test", "cargo test", "go test ./..."],
    ],
    [{ ...npm, Makefile: "test: all\n\tnpm test\n" }, ["make test"]],
    [{ ...npm, Makefile: "check:\n\tlint\n" }, ["npm test"]],
    [{ Makefile: "test := 1\ncheck:\n\t./run\n" }, ["make check"]],
    [{ "pyproject.toml": "[tool.pytest.ini_options]\n" }, ["python3 -m pytest"]],
    [{ "tests/test_a.py": "", ".venv/bin/python": "" }, [".venv/bin/python -m pytest"]],
    [{ "test.sh": "" }, ["bash test.sh"]],
    [{ "package.json": { scripts: { test: 'echo "Error: no test specified" && exit 1' } } }, []],
    [{ "package.json": "{", "pyproject.toml": "[project]\n" }, []],
  ])
    expect(detectTestCommands(folderOf(files)).map(({ command }) => command)).toEqual(commands);
});

test("changed and removed tests, and any change to what runs them, are told apart from other changes", async () => {
  const shown = [
    "FooTest.java",
    "a.spec.ts",
    "judge.py",
    "package.json",
    "pytest/__main__.py",
    "run.js",
    "src/__tests__/a.js",
    "src/b_test.go",
    "src/c/testing.py",
  ];
  const all = (text) => Object.fromEntries([...shown, "src/latest.js"].map((path) => [path, text]));
  const before = folderOf({ ...all("1\n"), "src/lib.rs": "#[test]\n", "tests/gone.py": "" });
  const after = folderOf({ ...all("2\n"), "src/lib.rs": "", "tests/conftest.py": "", "tests/new.py": "" });
  const plan = {
    tests: [{ command: "npm test", script: "node ./run.js" }],
    checks: ["cd . && A=1 python3 -u judge.py src/latest.js"],
  };
  const { testChanges } = compare(await scan(before), await scan(after), plan);
  expect(testChanges.map(({ path }) => path)).toEqual([
    ...shown,
    "src/lib.rs",
    "tests/conftest.py",
    "tests/gone.py",
  ]);
  expect(testChanges[0].patch).toContain("-1\n+2\n");
  expect(testChanges.slice(-2).map(({ how }) => how)).toEqual(["added", "removed"]);
});
