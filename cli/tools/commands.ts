/** The definitions of the commands that make, try and offer tools. */
import type { Command } from "commander";
import { exiting, json, stateDir } from "../flags.ts";
import { printConfig, project, settings } from "../model-flags.ts";
import { refusingUnknown } from "../subcommands.ts";

const withGrantFlags = (command: Command): Command =>
  command
    .option(...project)
    .option("--read-only", "withhold every op that is not read-only")
    .option(...settings)
    .option(...stateDir);

const role = ["--role <name>", "offer only this role's tools"] as const;

export function addToolCommands(program: Command): void {
  program
    .command("new")
    .description("start a tool of your own")
    .command("tool")
    .description("write a tool's module, and a policy test")
    .argument("<name>", "what models will call it")
    .option("--dir <dir>", "where to put them", ".")
    .action(exiting(async (name, flags) => (await import("./main.ts")).newToolCommand(name, flags)));

  const tools = refusingUnknown(program.command("tools")).description(
    "list and try the tools that the settings give an agent",
  );
  withGrantFlags(tools.command("list", { isDefault: true }))
    .description("list them")
    .option(...role)
    .option(...json)
    .action(exiting(async (flags) => (await import("./main.ts")).listCommand(flags)));
  withGrantFlags(tools.command("call"))
    .description("call one, as a model would")
    .argument("<name>", "the tool")
    .argument("[arguments]", "a JSON object", "{}")
    .option(...role)
    .option(...json)
    .action(exiting(async (name, args, flags) => (await import("./main.ts")).callCommand(name, args, flags)));
  withGrantFlags(tools.command("script"))
    .description("run a script that holds the agent's handles")
    .argument("<file>", "the script's JSON file")
    .option(...json)
    .action(exiting(async (file, flags) => (await import("./main.ts")).scriptCommand(file, flags)));

  withGrantFlags(program.command("mcp"))
    .description("offer confined, audited tools to another agent, as an MCP server on stdio")
    .argument(
      "[config]",
      "a composition, whose start entry's grants are offered (default: those of nucleus chat)",
    )
    .option(...role)
    .option(...printConfig)
    .action(exiting(async (file, flags) => (await import("./mcp.ts")).mcpCommand(file, flags)));
}
