/** How `nucleus exec` meets a user's shell: its flags, its streams and job control. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, launch, nucleus, temporaryFolder, writeFiles } from "./support/project.ts";

function workplace() {
  const folder = temporaryFolder();
  writeFiles(folder, { "p/.env": "secret", "p/tools/bin/cc": "old", "beside.txt": "" });
  const env = { XDG_STATE_HOME: join(folder, "state"), NODE: process.execPath, CLI: cli, SHELL: "/bin/bash" };
  return {
    folder,
    exec: (...args) => nucleus(folder, ["exec", ...args]).ended,
    shell: (program, ...args) => launch(program, args, { cwd: folder, env }),
  };
}

test.each([
  [["--except", ".env"], 2, "hides nothing"],
  [["--except", "p/*.pem"], 2, "no pattern"],
  [["--except", "beside.txt"], 0, "hides nothing"],
  [["--toolchain", "beside.txt"], 2, "--toolchain takes a folder"],
])("exec with %j exits %d, and says why", async (flags, status, message) => {
  const ended = await workplace().exec("--read", "p", ...flags, "--", "true");
  expect(ended).toMatchObject({ status, stderr: expect.stringContaining(message) });
});

test("a toolchain inside a writable folder is read-only, unless --write names it", async () => {
  const { exec, folder } = workplace();
  const change = ["--write", "p", "--toolchain", "p/tools", "--", "sh", "-c", "printf new >p/tools/bin/cc"];
  expect((await exec(...change)).stderr).toContain("Read-only");
  expect((await exec("--write", "p/tools", ...change)).status).toBe(0);
  expect(readFileSync(join(folder, "p/tools/bin/cc"), "utf8")).toBe("new");
});

test("outputs that lead to one place keep their order, and an argument that is not UTF-8 is refused", async () => {
  const { shell } = workplace();
  const script = `"$NODE" "$CLI" exec -- sh -c 'for i in 1 2 3; do echo o$i; echo e$i >&2; done' </dev/null 2>&1
    "$NODE" "$CLI" exec -- echo $'a\\xffb'`;
  expect(await shell("bash", "-c", script).ended).toEqual({
    status: 2,
    stdout: "o1\ne1\no2\ne2\no3\ne3\n",
    stderr: expect.stringContaining("not UTF-8"),
  });
});

test("job control cannot stop the kernel while its command runs on", async () => {
  const { shell, folder } = workplace();
  writeFiles(folder, {
    "jobs.sh": `set -m
      "$NODE" "$CLI" exec --timeout 2 -- sh -c 'echo behind; sleep 20' &
      wait $!; echo "first $?"
      "$NODE" "$CLI" exec --timeout 4 -- sh -c 'echo in front; sleep 20'; echo "second $?"
      kill -KILL $(jobs -p) 2>/dev/null`,
  });
  const { child, shows, ended } = shell("script", "-qec", "bash jobs.sh", "/dev/null");
  child.stdin.write("typed\n");
  await shows("in front");
  child.stdin.write("\x1a");
  expect((await ended).stdout).toMatch(/first 124.*cannot be suspended.*second 124/s);
});
