/** The definitions of `nucleus memory`. */
import type { Command } from "commander";
import { atLeast, exiting, json, stateDir } from "../flags.ts";

export function addMemoryCommands(program: Command): void {
  const memory = program.command("memory").description("show, consolidate and forget a project's memory");
  const command = (name: string, isDefault = false) =>
    memory
      .command(name, { isDefault })
      .option("--project <dir>", "the project's folder (default: the working folder)")
      .option("--settings <file>", "settings that come after the user's and the project's")
      .option(...stateDir)
      .option(...json);

  command("show", true)
    .description("list the entries and the pending work, or trace one entry to its source")
    .argument("[id]", "a citation, such as m:12")
    .option("--private <conversation>", "list that conversation's private memory")
    .action(exiting(async (id, flags) => (await import("./show.ts")).showCommand(id, flags)));
  command("consolidate")
    .description("read every pending conversation into the memory now, quiet or not")
    .option("--base-url <url>", "the model's server, such as http://127.0.0.1:8080/v1")
    .option("--model <id>", "the model")
    .option("--context-window <tokens>", "the model's window (default: 128000)", atLeast(1024))
    .option("--max-tokens <count>", "the budget (default: 500000)", atLeast(0))
    .option("--print-config", "print the composition, and run nothing")
    .option("-q, --quiet", "show no progress")
    .addHelpText("after", "\nThe server's key goes in NUCLEUS_API_KEY.")
    .action(exiting(async (flags) => (await import("./consolidate.ts")).consolidateCommand(flags)));
  command("forget")
    .description("remove entries, so that no model can put them back")
    .argument("[ids...]", "such as m:12")
    .option("--all", "start afresh: all but your own lines, the private memories and the pending work")
    .action(exiting(async (ids, flags) => (await import("./forget.ts")).forgetCommand(ids, flags)));
}
