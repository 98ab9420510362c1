/** The definitions of `nucleus worker`, and of the flags that send a command's work to workers. */
import { type Command, InvalidArgumentError } from "commander";
import { atLeast, between, exiting, stateDir } from "../flags.ts";

function address(text: string): string {
  const [, port = "7233"] = /^(?:[\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i.exec(text) ?? [undefined, "0"];
  if (Number(port) > 0 && Number(port) < 65_536) return /:\d+$/.test(text) ? text : `${text}:${port}`;
  throw new InvalidArgumentError("It must be HOST or HOST:PORT, with no scheme, such as 127.0.0.1:7233.");
}

function filled(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError("It is empty.");
}

const withClusterFlags = (command: Command): Command =>
  command
    .option(
      "--shared <dir>",
      "the folder that all hosts share (default: $XDG_STATE_HOME/nucleus/shared)",
      filled,
    )
    .option("--task-queue <name>", "Temporal's task queue (default: nucleus)", filled)
    .option("--namespace <name>", "Temporal's namespace (default: $TEMPORAL_NAMESPACE, or default)", filled);

export function withSubmitFlags(command: Command): Command {
  command.optionsGroup("On several hosts:");
  withClusterFlags(
    command.option("--temporal <address>", "run it on the workers of this Temporal server", address),
  ).option(
    "--lost-after <seconds>",
    "the silence after which a worker's tasks run again (default: 30)",
    between(3, 3600),
  );
  return command.optionsGroup("Options:");
}

export function addWorkerCommand(program: Command): void {
  const worker = program
    .command("worker")
    .description("run the samples and proof searches that other hosts submit to Temporal")
    .requiredOption("--temporal <address>", "Temporal's server, such as 127.0.0.1:7233", address);
  withClusterFlags(worker)
    .option("--concurrency <count>", "tasks at once (default: the cores)", between(1, 128))
    .option("--drain <seconds>", "how long tasks may go on after SIGTERM (default: 0)", between(0, 604_800))
    .option("--settings <file>", "settings that come after the user's and the project's")
    .option("--project <dir>", "the folder whose settings count (default: the working folder)")
    .option("--base-url <url>", "the model's server, such as http://127.0.0.1:8080/v1")
    .option("--model <id>", "the model")
    .option("--context-window <tokens>", "the model's window (default: 128000)", atLeast(1024))
    .option("--lean-project <dir>", "the Lake project that searches may name")
    .option(...stateDir)
    .option("-q, --quiet", "do not show each task")
    .addHelpText(
      "after",
      "\nIts settings are its ceiling: no task gets a model, path, host or tool that they lack.\nFor TEMPORAL_API_KEY and the TEMPORAL_TLS variables, see docs/cluster.md.",
    )
    .action(exiting(async (flags) => (await import("./worker.ts")).workerCommand(flags)));
}
