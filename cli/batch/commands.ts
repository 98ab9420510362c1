/** The definition of `nucleus batch`. */
import type { Command } from "commander";
import { withAgentFlags } from "../chat/commands.ts";
import { withSubmitFlags } from "../cluster/commands.ts";
import { atLeast, exiting, json } from "../flags.ts";

export function addBatchCommand(program: Command): void {
  withSubmitFlags(withAgentFlags(program.command("batch")))
    .description("run an agent on many tasks, each in its own copy, and check the results")
    .argument("<tasks>", "a JSON Lines file of { id, prompt, workspace, setup?, check? }")
    .option("--out <dir>", "the folder of the results (default: NAME.out, beside NAME.jsonl)")
    .option("--samples <count>", "of each task (default: 1)", atLeast(1))
    .option(
      "--concurrency <count>",
      "samples at once (default: 4, or with --temporal all that the workers take)",
      atLeast(1),
    )
    .option("--timeout <seconds>", "the agent's time in one sample (default: 3600)", atLeast(1))
    .option("--setup-timeout <seconds>", "the time of one setup (default: 600)", atLeast(1))
    .option("--check-timeout <seconds>", "the time of one check (default: 600)", atLeast(1))
    .option("--keep", "keep each sample's copy")
    .option("--share-memory", "let the samples use the project's memory, beside their private ones")
    .option(...json)
    .option("-q, --quiet", "show no progress")
    .addHelpText(
      "after",
      "\nRun it again to resume. --project only chooses the settings and the memory.\nThe server's key goes in NUCLEUS_API_KEY.",
    )
    .action(exiting(async (file, flags) => (await import("./main.ts")).batchCommand(file, flags)));
}
