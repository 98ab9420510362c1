/** `--lean-project`. */
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder, writeFiles } from "../support/project.ts";
import { builtProject, candidate, problem } from "./lake-project.ts";
import { callLean, leanCheck, leanComposition } from "./support.ts";

test("a project's libraries and tactics are used, read-only, and its lakefile is not run", async () => {
  const { toolchain } = leanComposition().services.lean;
  const project = builtProject(toolchain);
  const flags = ["--lean-project", project];
  const attack = `#eval IO.FS.writeFile "${project}/.lake/build/lib/lean/new" ""\n#eval IO.FS.readFile "${project}/.env"`;
  const { results } = await callLean(
    [
      ["pose", "p", { text: problem }],
      ["check", "p", { candidate }],
      ["check", "p", { candidate: problem.replace("sorry", "gap.elim") }],
      ["check", "p", { candidate: `${candidate}${attack}` }],
    ],
    {},
    flags,
  );
  expect(results).toMatchObject([
    { head: "lemma t", tactics: ["ring", "grind"] },
    { verified: true },
    { verified: false, reason: expect.stringContaining("sorry") },
    {
      errors: [
        { text: expect.stringMatching(/read-only/i) },
        { text: expect.stringMatching(/no such file/i) },
      ],
    },
  ]);
  expect(existsSync(join(project, "../mark"))).toBe(false);
});

const own = { "lean-toolchain": "leanprover/lean4:v4.33.0" };

test.each([
  ["no lean-toolchain", {}, "top folder of a Lake project"],
  [
    "a toolchain that is not installed",
    { "lean-toolchain": "leanprover/lean4:v4.99.0" },
    "elan toolchain install",
  ],
  ["a path for a toolchain", { "lean-toolchain": "../../tools" }, "must hold one name"],
  ["nothing built", own, "lake build"],
  ["a broken manifest", { ...own, "lake-manifest.json": "{" }, "lake update"],
  ["a link out of its build folder", { ...own, ".lake/build/lib/keep": "" }, "cannot be given"],
])("a project with %s is status 2", async (_, files, cure) => {
  const project = temporaryFolder();
  writeFiles(project, files);
  if (existsSync(join(project, ".lake")))
    symlinkSync(temporaryFolder(), join(project, ".lake/build/lib/lean"));
  const ended = await leanCheck(problem, candidate, ["--lean-project", project], {
    env: { ELAN_HOME: temporaryFolder() },
  });
  expect(ended).toMatchObject({ status: 2, stderr: expect.stringContaining(cure) });
});
