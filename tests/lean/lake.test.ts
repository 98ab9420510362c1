/** `--lean-project`, with a small library that defines a tactic, and toolchains laid out as elan does. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder, writeFiles } from "../support/project.ts";
import { callLean, leanCheck, leanComposition } from "./support.ts";

const problem = "import Shapes\nlemma t (a b : Nat) : area a b = area b a := sorry\n";
const candidate = problem.replace("sorry", "by unfold area; ring");

/** A project with a dependency. Its lakefile leaves a mark if it is run. */
function builtProject(toolchain) {
  const folder = temporaryFolder();
  writeFiles(folder, {
    "tactics/lakefile.toml": 'name = "tactics"\n[[lean_lib]]\nname = "Tactics"\n',
    "tactics/Tactics.lean": `import Lean.Elab.Tactic.Basic
open Lean Elab Tactic
initialize uses : IO.Ref Nat ← IO.mkRef 0
elab "ring" : tactic => do uses.modify (· + 1); evalTactic (← \`(tactic| exact Nat.mul_comm _ _))
syntax (name := lemma) declModifiers group("lemma " declId declSig declVal) : command
@[macro «lemma»] def expandLemma : Macro := fun it =>
  let stated := (it[1].setKind \`Lean.Parser.Command.theorem).modifyArg 0 (mkAtomFrom · "theorem")
  pure ((it.setArg 1 stated).setKind \`Lean.Parser.Command.declaration)`,
    "shapes/lakefile.toml":
      'name = "shapes"\n[[require]]\nname = "tactics"\npath = "../tactics"\n[[lean_lib]]\nname = "Shapes"\n',
    "shapes/Shapes.lean": "import Tactics\ndef area (a b : Nat) := a * b\ntheorem gap : False := sorry\n",
  });
  const project = join(folder, "shapes");
  execFileSync(join(toolchain, "bin/lake"), ["build", "Shapes"], { cwd: project });
  writeFiles(project, {
    "lean-toolchain": "leanprover/lean4:v4.33.0\n",
    "lakefile.lean": `#eval IO.FS.writeFile "${folder}/mark" ""`,
    ".env": "swordfish",
  });
  return project;
}

test("a project's libraries and tactics are used, read-only, and a helper is built once for its toolchain", async () => {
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
