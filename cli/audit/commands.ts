import { type Command, InvalidArgumentError, Option } from "commander";
import { collect, exiting, json, stateDir } from "../flags.ts";

const oneRun = ["<dir>", "a run's folder"] as const;
const manyRuns = ["<dir>", "a run's folder, or a folder of many runs"] as const;
const check = (what: string) => ["--check", `exit 1 if ${what}`] as const;
const format = (...choices: string[]) =>
  new Option("--format <format>", "the output (default: table)").choices(choices).conflicts("json");

/** The later would win in silence, and the answer would be to another question. */
function once(value: string, earlier?: string): string {
  if (earlier === undefined) return value;
  throw new InvalidArgumentError("Give it once.");
}
const list = (value: string, earlier: string[] = []) => [...earlier, ...value.split(",")];

const verifying = (command: Command) =>
  command
    .option("--key <key>", "the public key that must have signed: a file, PEM text or a fingerprint", once)
    .option("--access-log <file>", "a service's own log, to compare with the calls (repeatable)", collect)
    .option(...stateDir);

/** Those that run nothing but read files, for which a file that cannot be read is no fault of ours. */
const reading = <Args extends unknown[]>(command: (...args: Args) => Promise<number>) =>
  exiting(async (...args: Args) => (await import("./output.ts")).explainingFaults(() => command(...args)));

export function addAuditCommands(audit: Command): void {
  const add = (name: string, description: string) =>
    audit
      .command(name)
      .description(description)
      .option(...json);

  verifying(add("verify", "check the chains and the seal, and derive every decision again"))
    .argument(...manyRuns)
    .action(reading(async (dir, flags) => (await import("./verify.ts")).verifyCommand(dir, flags)));

  add("key", "print the public key that this user's runs are signed with")
    .option(...stateDir)
    .action(reading(async (flags) => (await import("./verify.ts")).keyCommand(flags)));

  add("ledger", "check a server's signed list of runs and deletions")
    .argument("[path]", "a server's state folder, or a downloaded ledger (default: the state folder)")
    .option("--key <key>", "the public key that must have signed: a file or PEM text", once)
    .option("--head <head>", "what an earlier check printed, which shows an end that was cut off since", once)
    .option("--project <name>", "that project's own chain", once)
    .option(...stateDir)
    .action(reading(async (path, flags) => (await import("./ledger.ts")).ledgerCommand(path, flags)));

  add("log", "show the merged timeline")
    .argument(...manyRuns)
    .option("--process <path>", "a process and its descendants, such as agent/worker", list)
    .option("--service <name>", "calls on a service", list)
    .option("--op <name>", "calls of an op", list)
    .option("--target <target>", "what touched it or what is below it, and commands that could have", once)
    .option("--decision <decision>", "allow, deny or ask", list)
    .option("--type <type>", "records of a type, such as call", list)
    .option("--since <time>", "from an ISO 8601 time (UTC if it has no zone), or an age such as 15m", once)
    .option("--until <time>", "up to such a time", once)
    .option("-f, --follow", "go on showing a live run, until it ends")
    .addOption(format("table", "jsonl", "csv", "ocsf"))
    .action(reading(async (dir, flags) => (await import("./log.ts")).logCommand(dir, flags)));

  add("sql", "query an index of the records: runs, records, calls, grants and mounts")
    .argument(...manyRuns)
    .argument("[query]", "one SELECT (default: list the tables and their columns)")
    .addOption(format("table", "jsonl", "csv"))
    .option("--rebuild", "build the index again, even if the records have not changed")
    .option("--state-dir <dir>", "where the index is kept (default: $XDG_STATE_HOME/nucleus)")
    .action(reading(async (dir, sql, flags) => (await import("./sql.ts")).sqlCommand(dir, sql, flags)));

  add("explain", "show where a call's authority came from, and who or what decided it")
    .argument(...oneRun)
    .argument("<call>", "the call's id, such as call-7")
    .action(reading(async (dir, id, flags) => (await import("./explain.ts")).explainCommand(dir, id, flags)));

  verifying(add("report", "write one self-contained HTML page about a run"))
    .argument(...oneRun)
    .option("-o, --out <file>", "where to write it (default: nucleus-report-RUN.html)")
    .action(reading(async (dir, flags) => (await import("./report.ts")).reportCommand(dir, flags)));

  add("suggest", "print the least composition that would have allowed what the run did")
    .argument(...oneRun)
    .action(reading(async (dir) => (await import("./policy.ts")).suggestCommand(dir)));

  add("whatif", "show which calls another composition would have refused; nothing is run")
    .argument(...oneRun)
    .requiredOption("--config <file>", "the other composition", once)
    .option(...check("any would have been"))
    .action(reading(async (dir, flags) => (await import("./policy.ts")).whatIfCommand(dir, flags)));

  add("secrets", "list where the records hold secrets")
    .argument(...manyRuns)
    .option(...check("there are any"))
    .action(reading(async (dir, flags) => (await import("./secrets.ts")).secretsCommand(dir, flags)));
}
