import type { Command } from "commander";
import { exiting, json, stateDir } from "../flags.ts";
import { settings, settingsFolder } from "../model-flags.ts";

export function addLeanCommands(program: Command): void {
  program
    .command("lean")
    .description("check Lean proofs")
    .command("check")
    .description("check that a Lean file proves a problem's theorem")
    .argument("<problem>", "the trusted file: imports, definitions, and a theorem whose proof is sorry")
    .argument("<candidate>", "the file that claims to prove it")
    .option("--theorem <name>", "the theorem to prove (default: the last whose proof is sorry)")
    .option("--lean-project <dir>", "a built Lake project, whose toolchain and libraries are used")
    .option(...settingsFolder)
    .option(...settings)
    .option("--print-config", "print the composition, and check nothing")
    .option(...json)
    .option(...stateDir)
    .action(
      exiting(async (problem, candidate, flags) =>
        (await import("./check.ts")).checkCommand({ problem, candidate }, flags),
      ),
    );
}
