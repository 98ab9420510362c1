/** The definitions of `nucleus chat`, and of the commands around it. */
import type { Command } from "commander";
import { atLeast, exiting, json, stateDir } from "../flags.ts";
import { baseUrl, model, project, withAgentFlags } from "../model-flags.ts";
import { refusingUnknown } from "../subcommands.ts";

export function addAgentCommands(program: Command): void {
  withAgentFlags(program.command("chat"))
    .description("work with a coding agent that holds only the project")
    .option("-p, --prompt [text]", "run one task, from this text or else from standard input")
    .option("--lean-project <dir>", "the Lake project in which the prove tool works")
    .option("--resume [id]", "go on with a conversation (default: the project's latest)")
    .option(...json)
    .option("-q, --quiet", "show no progress during one task")
    .addHelpText("after", "\nThe server's key goes in NUCLEUS_API_KEY.")
    .showHelpAfterError("A task goes after -p, in quotes. nucleus chat --help lists the flags.")
    .action(exiting(async (flags) => (await import("./main.ts")).chatCommand(flags)));

  const sessions = refusingUnknown(program.command("sessions")).description(
    "list and show conversations, with secrets masked",
  );
  sessions
    .command("list", { isDefault: true })
    .description("list them, the latest first")
    .option("--project <dir>", "only those of this project, or the samples of the batch with this --out")
    .option(...json)
    .option(...stateDir)
    .action(exiting(async (flags) => (await import("./sessions.ts")).listCommand(flags)));
  sessions
    .command("show")
    .description("show all that was said in one")
    .argument("<id>", "its id, or the start of that")
    .option(...json)
    .option(...stateDir)
    .action(exiting(async (id, flags) => (await import("./sessions.ts")).showCommand(id, flags)));

  program
    .command("trust")
    .description("let a project's settings, and the tools' code in it, count until they change")
    .option("--settings <file>", "more settings that name tools")
    .option(...project)
    .option("--revoke", "withdraw the trust")
    .option(...stateDir)
    .action(exiting(async (flags) => (await import("./trust.ts")).trustCommand(flags)));

  program
    .command("init")
    .description("write settings for a model and check its server, or copy an example")
    .argument("[dir]", "where to put the example. Without --example, the same as --project")
    .option("--example <name>", "the example: slice, batch, lean, quorum or ultramath")
    .option("--project <dir>", "write this project's settings, in place of the user's")
    .option(...baseUrl)
    .option(...model)
    .option("--api <name>", "openai or anthropic (default: by the address)")
    .option("--key-env <name>", "the variable that holds the key (default: NUCLEUS_API_KEY)")
    .option("--key-file <file>", "the file that holds the key")
    .option("--context-window <tokens>", "the model's window (default: what the server says)", atLeast(1024))
    .option(...json)
    .option(...stateDir)
    .action(
      exiting(async (folder, flags) =>
        flags.example === undefined
          ? (await import("./init.ts")).initCommand({ project: folder, ...flags })
          : (await import("../host.ts")).exampleCommand(folder ?? ".", flags),
      ),
    );
}
