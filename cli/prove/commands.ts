import type { Command } from "commander";
import { withSubmitFlags } from "../cluster/commands.ts";
import { atLeast, exiting, json, seconds, stateDir } from "../flags.ts";

export function addProveCommand(program: Command): void {
  withSubmitFlags(program.command("prove"))
    .description("search for a proof of a Lean theorem, and write it once Lean has verified it")
    .argument("<problem>", "a Lean file whose last theorem is proved by sorry, or a folder of them")
    .option("--theorem <name>", "the theorem, if it is not the last")
    .option("--out <dir>", "where the proofs go (default: beside each problem, as NAME.proof.lean)")
    .option("--workers <count>", "moves that are made at once (default: the cores, up to 4)", atLeast(1))
    .option("--timeout <seconds>", "for each problem (default: 600)", seconds)
    .option("--tactic-timeout <seconds>", "for each tactic (default: 3)", seconds)
    .option("--resume", "go on from the stored tree")
    .option(
      "--policy <name|file>",
      "best-first (the default), breadth-first, model-first, or your own module",
    )
    .option("--lean-project <dir>", "a Lake project, whose toolchain and libraries are used")
    .option("--model <id>", "the model")
    .option("--no-model", "use Lean's tactics alone")
    .option("--base-url <url>", "the model's server, such as http://127.0.0.1:8080/v1")
    .option("--attempts <count>", "whole proofs to ask the model for (default: 4)", atLeast(1))
    .option("--max-tokens <count>", "the model's budget, for all the problems", atLeast(0))
    .option("--project <dir>", "the folder whose settings count (default: the working folder)")
    .option("--settings <file>", "settings that come after the user's and the project's")
    .option(...stateDir)
    .option(...json)
    .option("-q, --quiet", "show no progress")
    .option("--print-config", "print the composition, and run nothing")
    .action(exiting(async (path, flags) => (await import("./main.ts")).proveCommand(path, flags)));
}
