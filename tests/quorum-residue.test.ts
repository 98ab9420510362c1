import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { showsChange } from "../runtime/quorum/acceptance.ts";
import { call } from "./support/chat.ts";
import { launch, temporaryFolder } from "./support/project.ts";
import {
  approving,
  delegate,
  deliver,
  exec,
  implementer,
  is,
  mend,
  quorumProject,
  right,
  setChecks,
  together,
  until,
  write,
} from "./support/quorum.ts";

test("no bytecode or false time is delivered, even if it was planted after the verdict", async () => {
  const quorum = await quorumProject(
    {
      lead: [
        ...mend,
        call("verify"),
        until("could not refute"),
        delegate(implementer("tests/")),
        until('"from":"implementer-2"'),
        deliver,
      ],
      "implementer-1": [write("leap.sh", right), exec("touch -d 2001-01-01 leap.sh")],
      "implementer-2": [
        exec("cd tests && mkdir __pycache__ && touch -d 2001-01-01 __pycache__/a.pyc years.txt"),
      ],
      "verifier-1": approving,
    },
    { files: { "__pycache__/leap.pyc": "", "other/__pycache__/a.pyc": "" } },
  );
  expect((await quorum.run()).status).toBe(0);
  expect(quorum.results("implementer-2")).toEqual(["[Exit status 0.]"]);
  const hasBytecode = (folder) => existsSync(join(quorum.project, folder, "__pycache__"));
  expect([".", "tests", "other"].filter(hasBytecode)).toEqual(["other"]);
  for (const path of ["leap.sh", "tests/years.txt"])
    expect(statSync(join(quorum.project, path)).mtime.getFullYear(), path).toBeGreaterThan(2001);
});

test("what the project would have otherwise than its copies blocks delivery", async () => {
  const leaving = [
    'ln -s "$PWD/leap.sh" absolute; ln -s ../project/leap.sh around; ln -s .nucleus-checks/a checks',
    "ln -s .env hidden; ln -s tests node_modules; ln -s ../leap.sh tests/fine; mkfifo pipe; mkdir -m 500 closed",
  ];
  const quorum = await quorumProject(
    {
      lead: [
        call("set_checks", { commands: [is(1900, "common")], files: [{ name: "a", text: "" }] }),
        delegate(implementer(".")),
        until('"from":"implementer-1"'),
        call("verify"),
        until("Not verified"),
        deliver,
        call("give_up", { why: "Enough." }),
      ],
      "implementer-1": [together(write("leap.sh", right), exec(leaving.join("\n")))],
      "verifier-1": approving,
    },
    { files: { ".env": "KEY=1" } },
  );
  const { result } = await quorum.run();
  expect(result.stop).toBe("gave_up");
  expect(result.faults).toEqual(
    [
      "node_modules is new",
      ...["closed", "pipe"].map((path) => `${path} is a pipe or a closed folder`),
      ...["absolute", "around", "checks", "hidden"].map((path) => `the link ${path} must`),
    ].map((fault) => expect.stringContaining(fault)),
  );
});

test("an implementer with one file can write it with its tools and its shell in turn", async () => {
  const quorum = await quorumProject({
    lead: [...mend, call("give_up", { why: "Enough." })],
    "implementer-1": [
      exec("echo one >leap.sh"),
      call("edit_file", { path: "leap.sh", old_string: "one", new_string: "two" }),
      exec("echo three >>leap.sh"),
    ],
  });
  await quorum.run();
  expect(quorum.read("leap.sh")).toBe("two\nthree\n");
});

test("a missing script shows no change, and a missing test runner is refused before any model is asked", async () => {
  const cwd = temporaryFolder();
  for (const [args, counts] of [
    [["absent.js"], false],
    [["--test", "absent.js"], false],
    [["-e", "require('./absent.js')"], true],
  ]) {
    const { status, stdout, stderr } = await launch(process.execPath, args, { cwd }).ended;
    const original = { passed: status === 0, status, output: stdout + stderr };
    expect(showsChange({ original }), original.output).toBe(counts);
  }
  const quorum = await quorumProject({ lead: [setChecks("true")] });
  const { status, stderr } = await quorum.start(["--test-command", "python3 -m absent_runner"]).ended;
  expect([status, quorum.bodies()]).toEqual([2, []]);
  expect(stderr).toContain("cannot run in a sandbox");
});
