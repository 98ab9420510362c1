import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit, editLines, storedRun } from "./support/audit.ts";
import { cli, fileOps, launch, nodeFlags, succeed } from "./support/project.ts";

test("an empty answer says so if records are gone, or if no process has that name", async () => {
  const folder = storedRun();
  expect((await audit(folder, "log", "out", "--process", "worker")).stderr).toContain("such as agent/worker");

  rmSync(join(folder, "out/agent/worker/transcript.jsonl"));
  editLines(join(folder, "out/agent/transcript.jsonl"), (lines) => lines.splice(1));
  const { status, stderr } = await audit(folder, "log", "out", "--decision", "deny");
  expect(stderr).toContain("agent/worker/transcript.jsonl is missing");
  expect(stderr).toContain("agent/transcript.jsonl is shorter than was sealed");
  expect(status).toBe(1);
});

test("a command that failed is not shown as ok, and an explanation leaves out no op", async () => {
  const { folder } = await succeed({
    main: async ({ handles: { kernel, work } }) => {
      for (const line of ["exit 3", "seq 2000; exit 4", "true"])
        await kernel.call("exec", "sh", { args: ["-c", line] }, { lend: { work } });
    },
    grants: { work: { service: "fs", ops: fileOps } },
  });
  const { stdout } = await audit(folder, "log", "out", "--type", "result", "--op", "exec");
  expect(stdout.match(/status \d|ok$/gm)).toEqual(["status 3", "status 4", "ok"]);
  expect((await audit(folder, "explain", "out", "1")).stdout).toContain(`${fileOps.join(", ")} on fs`);
});

test("--key reads a pipe", async () => {
  const out = join(storedRun(), "out");
  const { publicKey } = JSON.parse(readFileSync(join(out, "seal.json"), "utf8"));
  const verify = [process.execPath, ...nodeFlags, cli, "audit", "verify", out, "--key", "/dev/stdin"];
  const { stdout } = await launch("sh", ["-c", 'printf %s "$0" | "$@"', publicKey, ...verify]).ended;
  expect(stdout).toContain("the key that you pinned");
});
