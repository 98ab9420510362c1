import { type Command, Option } from "commander";
import { presets, quorumDefaults } from "../../runtime/quorum/types.ts";
import { withModelFlags } from "../chat/commands.ts";
import { atLeast, collect, exiting, json } from "../flags.ts";

export function addQuorumCommand(program: Command): void {
  const { preset, rounds, checkTimeout } = quorumDefaults;
  withModelFlags(
    program
      .command("quorum")
      .description("have a team change the project, and call it done only once it is verified")
      .argument("<task>", "what to change, in quotes")
      .addOption(new Option("--preset <name>", "how the agents call tools").choices(presets).default(preset))
      .option("--check <command>", "a command that must pass (repeatable)", collect)
      .option("--test-command <command>", "the project's test command (default: detected)")
      .option("--refactor", "no behaviour is to change, so no check must fail beforehand")
      .option("--rounds <count>", "corrections after a failed verification", atLeast(0), rounds)
      .option("--check-timeout <seconds>", "for each check", atLeast(1), checkTimeout),
  )
    .option(...json)
    .option("-q, --quiet", "show no progress")
    .action(exiting(async (task, flags) => (await import("./main.ts")).quorumCommand(task, flags)));
}
