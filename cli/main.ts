import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { ReviewError } from "../review/errors.ts";
import { explained } from "../runtime/disk.ts";
import { Refused, SetupError } from "../runtime/errors.ts";
import { addAskCommand } from "./ask/commands.ts";
import { addAuditCommands } from "./audit/commands.ts";
import { addBatchCommand } from "./batch/commands.ts";
import { addAgentCommands } from "./chat/commands.ts";
import { addWorkerCommand } from "./cluster/commands.ts";
import { collect, exiting, json, stateDir } from "./flags.ts";
import { addLeanCommands } from "./lean/commands.ts";
import { addMathCommand } from "./math/commands.ts";
import { addMemoryCommands } from "./memory/commands.ts";
import { printConfig } from "./model-flags.ts";
import { guardOutput } from "./output.ts";
import { addProveCommand } from "./prove/commands.ts";
import { addQuorumCommand } from "./quorum/commands.ts";
import { addServeCommands } from "./serve/commands.ts";
import { printJson, say } from "./text.ts";
import { addToolCommands } from "./tools/commands.ts";
import { addUltramathCommand } from "./ultramath/commands.ts";

const program = new Command("nucleus")
  .description(manifest.description)
  .version(manifest.version)
  .enablePositionalOptions()
  .exitOverride();

program.commandsGroup("Agents:");
addAgentCommands(program);
addQuorumCommand(program);
addBatchCommand(program);
addMemoryCommands(program);

program.commandsGroup("Mathematics:");
addAskCommand(program);
addMathCommand(program);
addProveCommand(program);
addLeanCommands(program);
addUltramathCommand(program);

program.commandsGroup("Tools and programs:");
addToolCommands(program);

program
  .command("exec")
  .description("run one command that sees only the folders and hosts named, and record it")
  .usage("[options] -- command...")
  .argument("<command...>", "the command and its arguments")
  .passThroughOptions()
  .option("--read <dir>", "show a folder or file read-only (repeatable)", collect)
  .option("--write <dir>", "show it writable, but for .git (repeatable)", collect)
  .option("--except <path>", "hide a path inside those (repeatable)", collect)
  .option("--write-git", "let it change .git, which your own git may later execute")
  .option(
    "--net <host[:port]>",
    "let it reach a host, through HTTP_PROXY and HTTPS_PROXY (repeatable)",
    collect,
  )
  .option("--toolchain <dir>", "show a toolchain read-only, and put it on the PATH (repeatable)", collect)
  .option("--env <name>", "pass an environment variable (repeatable)", collect)
  .option("--timeout <seconds>", "end it after this long, with status 124")
  .option("--memory <mb>", "its memory limit (default: 2048)")
  .option("--tasks <count>", "its limit on threads and processes (default: 512)")
  .option("--max-output <bytes>", "end it once it has printed this much")
  .option("--out <dir>", "the folder for the records (default: a new one in the state folder)")
  .option(...printConfig)
  .option(...stateDir)
  .action(exiting(async (argv, flags) => (await import("./exec.ts")).execCommand(argv, flags)));

program
  .command("run")
  .description("run a composition, and record every call")
  .argument("<config>", "the composition's JSON file")
  .option(...json)
  .option("-q, --quiet", "do not show each decision")
  .option(...stateDir)
  .action(exiting(async (file, flags) => (await import("./run.ts")).runCommand(file, flags)));

program
  .command("check")
  .description("validate a composition without running it, and show who may reach what")
  .argument("<config>", "the composition's JSON file")
  .option(...json)
  .option(...stateDir)
  .action(exiting(async (file, flags) => (await import("./check.ts")).checkCommand(file, flags)));

addAuditCommands(program.command("audit").description("verify, query and explain the records of a run"));

program.commandsGroup("Servers:");
addServeCommands(program);
addWorkerCommand(program);

program.commandsGroup("Set-up:");

program
  .command("doctor")
  .description("check that this host can confine, and give a cure for each failure")
  .option(...json)
  .option(...stateDir)
  .action(exiting(async (flags) => (await import("./host.ts")).doctorCommand(flags)));

program
  .command("setup")
  .description("add an optional part, or list the parts")
  .argument("[name]", "the part")
  .option(...json)
  .action(exiting(async (name, flags) => (await import("./host.ts")).setupCommand(name, flags)));

program.helpCommand(true);

guardOutput();

const wantsJson = (command: Command): boolean => command.opts().json || command.commands.some(wantsJson);

program.parseAsync().catch((thrown) => {
  const error = explained(thrown);
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if (error instanceof SetupError || error instanceof ReviewError || error instanceof Refused) {
    say(error.message);
    if (wantsJson(program)) printJson({ ok: false, error: error.message });
    process.exitCode = error instanceof SetupError ? 2 : 1;
  } else throw thrown;
});
