import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { builtProject, candidate, problem } from "../lean/lake-project.ts";
import { leanCheck, leanComposition } from "../lean/support.ts";
import { temporaryFolder } from "../support/project.ts";

test("a helper is built once for a project's toolchain, laid out as elan does", async () => {
  const { toolchain } = leanComposition().services.lean;
  const project = builtProject(toolchain);
  const flags = ["--lean-project", project];

  // Beside the toolchain, so that its copy can be hard links.
  const elan = mkdtempSync(join(dirname(toolchain), "elan-test-"));
  onTestFinished(() => rmSync(elan, { recursive: true }));
  mkdirSync(join(elan, "toolchains"));
  execFileSync("cp", ["-al", toolchain, join(elan, "toolchains/leanprover--lean4---v4.33.0")]);
  const env = { ELAN_HOME: elan, XDG_CACHE_HOME: temporaryFolder() };
  mkdirSync(join(env.XDG_CACHE_HOME, "nucleus"));
  symlinkSync(toolchain, join(env.XDG_CACHE_HOME, "nucleus/conda-lean"));
  const [first, second] = [
    await leanCheck(problem, candidate, flags, { env }),
    await leanCheck(problem, candidate, flags, { env }),
  ];
  expect([first.status, second.status], first.stderr).toEqual([0, 0]);
  expect([first, second].map(({ stderr }) => stderr.includes("building the Lean helper"))).toEqual([
    true,
    false,
  ]);
  expect(readdirSync(join(env.XDG_CACHE_HOME, "nucleus/lean-helpers"))).toHaveLength(1);
  expect(existsSync(join(project, "../mark"))).toBe(false);
});
