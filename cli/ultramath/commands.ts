import type { Command } from "commander";
import { withModelFlags } from "../chat/commands.ts";
import { atLeast, exiting, json } from "../flags.ts";

export function addUltramathCommand(program: Command): void {
  withModelFlags(program.command("ultramath"))
    .description("set a team of agents on one hard mathematical problem")
    .argument("[problem]", "its text, or a text, Markdown, LaTeX or PDF file")
    .option("--members <count>", "how many explore it (default: 8)", atLeast(1))
    .option("--statement <file>", "the problem in Lean, with sorry as its proof")
    .option("--lean-project <dir>", "a Lake project, whose toolchain and libraries are used")
    .option("--out <dir>", "the folder for report.md and the members' files (default: ultramath/ID)")
    .option("--resume [id]", "go on with an exploration (default: the project's latest)")
    .option(
      "--confirm <entry>",
      "with --resume: that entry's Lean statement is the problem. Runs no agent",
      atLeast(1),
    )
    .option(...json)
    .option("-q, --quiet", "show no progress")
    .addHelpText("after", "\nA line that you type during the run goes to the coordinator.")
    .action(exiting(async (problem, flags) => (await import("./main.ts")).ultramathCommand(problem, flags)));
}
