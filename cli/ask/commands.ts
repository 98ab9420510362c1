import type { Command } from "commander";
import { collect, exiting, json, seconds } from "../flags.ts";
import { withServerFlags } from "../model-flags.ts";

export function addAskCommand(program: Command): void {
  withServerFlags(program.command("ask"))
    .description("answer a physics or mathematics question, and check it claim by claim")
    .argument("[question...]", "in English or Chinese (default: standard input)")
    .option("--tool <name>", "add a tool or an MCP server of the settings (repeatable)", collect)
    .option("--run-dir <dir>", "write the result, the events and the records to this new folder")
    .option("--total-timeout <seconds>", "deliver what there is after this long", seconds)
    .option("--interactive", "take one question after another, with :again, :paste and :quit")
    .option("--capabilities", "list the tools, statuses and limits, and ask nothing")
    .option("--graph", "print the graph of agents that runs, and ask nothing")
    .option(...json)
    .option("-q, --quiet", "show no progress")
    .action(exiting(async (words, flags) => (await import("./main.ts")).askCommand(words, flags)));
}
