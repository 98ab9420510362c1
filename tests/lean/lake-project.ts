/** A Lake project, with a small library that defines a tactic. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { temporaryFolder, writeFiles } from "../support/project.ts";

export const problem = "import Shapes\nlemma t (a b : Nat) : area a b = area b a := sorry\n";
export const candidate = problem.replace("sorry", "by unfold area; ring");

/** A project with a dependency. Its lakefile leaves a mark if it is run. */
export function builtProject(toolchain) {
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
