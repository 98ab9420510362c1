/**
 * Switches off the kernel's guards that only the built command meets, in a copy of the checkout, and expects a named
 * test to fail for each. Those tests end by themselves. `checks.test.ts` has all the checks that need no sandbox.
 */
import { execFile, execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repository, temporaryFolder } from "../support/project.ts";

const confined = ["sandbox", "a process has no environment"];
const apart = ["sandbox", "a process has namespaces"];
const masked = ["exec", "cannot be read, changed, linked or moved"];
const misbehaving = (name) => ["misbehaving", name];

/** By file: a text that stands there once, what takes its place, and the test that must then fail. */
const guards = {
  "kernel.ts": [
    ["if (transcripts.isOver(", "if (false && transcripts.isOver(", misbehaving("fills its transcript")],
    ["> limits.unreadBytes", "> Infinity", misbehaving("process.*a program that never reads")],
    ["if (veto)", "if (false)", ["serve-runner-chat", "shares the one allowance"]],
  ],
  "recorder.ts": [
    [
      "commit(): Peer[] {",
      "commit(): Peer[] { for (const peer of addressed) peer.channel?.send(peer.outbox.splice(0));",
      ["recorder", "nothing is released"],
    ],
  ],
  "audit/transcripts.ts": [["iso(now), lastHashOf(transcript)]", "iso(now), noHash]", apart]],
  "scheduler.ts": [["frames < framesPerTurn && bytes < bytesPerTurn", "true", ["scheduler", "bounded turn"]]],
  "sandbox/bubblewrap.ts": [
    ['"--unshare-all",', '"--unshare-all", "--share-net",', confined],
    ['"--unshare-all",', '"--unshare-pid", "--unshare-net", "--unshare-uts",', apart],
    [', "--uid", "65534", "--gid", "65534"', "", apart],
    ['"--cap-drop", "ALL", ', "", confined],
    ['"--seccomp", String(filterAt), ', "", confined],
    ['"--new-session", ', "", apart],
    ['"--disable-userns", ', "", ["sandbox", "can make no user namespace"]],
    ['"--clearenv", ', "", ["sandbox", "none of bubblewrap's own variables"]],
    ['stdio[descriptor] = "pipe";', ";", confined],
    ["if (exceeded) kill();", "", misbehaving("no cgroups.*a fork loop")],
  ],
  "sandbox/watchdog.ts": [["limits.memoryMb * 1024", "Infinity", ["exec", "no cgroups.*a memory hog"]]],
  "sandbox/launcher.ts": [
    ["limits.timeMs === undefined", "true", misbehaving("process.*an endless loop ends at its time")],
  ],
  "sandbox/inside/isolate-host.ts": [
    ["cpuMs === undefined ||", "true ||", misbehaving("isolate.*an endless loop ends at its CPU")],
    ["memoryLimit: memoryMb", "memoryLimit: 2048", misbehaving("isolate.*a hog of the heap")],
  ],
  "sandbox/command/layout.ts": [
    ['access === "write");', "true);", ["exec", "a command sees only what it is given"]],
    ["if (around) pinAncestors(path, around);", "", masked],
    [
      "else if (stats.isDirectory()) view.emptyFolder(path);",
      "else if (stats.isDirectory());",
      ["exec", "covers the records and the signing key"],
    ],
    ['view.add("--ro-bind-data", view.pass(openSync("/dev/null", "r")), path);', ";", masked],
    ["protectedPaths(mount, plan));", "[]);", ["exec", "cannot change what git later runs"]],
  ],
};

function copyOfCheckout() {
  const copy = temporaryFolder();
  const tracked = execFileSync("git", ["ls-files", "-z"], { cwd: repository, encoding: "utf8" });
  for (const file of tracked.split("\0").filter(Boolean))
    cpSync(join(repository, file), join(copy, file), { verbatimSymlinks: true });
  execFileSync("cp", ["-a", join(repository, "node_modules"), copy]);
  for (const made of [".nucleus-warm", ".nucleus-built"])
    rmSync(join(copy, "node_modules", made), { recursive: true, force: true });
  return copy;
}

/** Builds first. A build that fails leaves no report, and so is no failed test. */
async function countsIn(copy, tests) {
  const report = join(temporaryFolder(), "report.json");
  const args = [
    ...["--with-tools", "vitest", "run", "--reporter=json", `--outputFile=${report}`],
    ...new Set(tests.map(([file]) => `tests/${file}.test.ts`)),
    `--testNamePattern=${tests.map(([, name]) => name).join("|")}`,
  ];
  await new Promise((resolve) => execFile("./nucleus", args, { cwd: copy }, resolve));
  const { numPassedTests: passed, numFailedTests: failed } = JSON.parse(readFileSync(report, "utf8"));
  return { passed, failed };
}

test("a test fails for each guard that is switched off", async () => {
  const chosen = Object.entries(guards)
    .flatMap(([file, rows]) => rows.map(([text, other, test]) => ({ file, text, other, test })))
    .filter(({ file, text }) => new RegExp(process.env.ONLY ?? "").test(`${file}: ${text}`));
  const copy = copyOfCheckout();
  const tests = [...new Set(chosen.map(({ test }) => test))];
  const sound = await countsIn(copy, tests);
  expect(sound.failed).toBe(0);
  expect(sound.passed).toBeGreaterThanOrEqual(tests.length);
  console.log(`${sound.passed} tests pass with no guard switched off.`);

  const survivors = [];
  for (const { file, text, other, test } of chosen) {
    const path = join(copy, "kernel", file);
    const source = readFileSync(path, "utf8");
    expect(source.split(text), `${file} must hold ${text} once`).toHaveLength(2);
    writeFileSync(path, source.replace(text, other));
    const { failed } = await countsIn(copy, [test]);
    writeFileSync(path, source);
    console.log(`${failed > 0 ? "caught" : "SURVIVED"}  ${file}: ${text}`);
    if (failed === 0) survivors.push(`${file}: ${text}`);
  }
  console.log(`${chosen.length - survivors.length} of ${chosen.length} guards fail a test.`);
  expect(survivors).toEqual([]);
  expect(chosen.length).toBeGreaterThan(0);
});
