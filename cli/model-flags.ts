/** The flags that choose the settings and the model. */
import type { Command } from "commander";
import { atLeast, stateDir } from "./flags.ts";

export const project = ["--project <dir>", "the project's folder (default: the working folder)"] as const;
export const settingsFolder = [
  project[0],
  "the folder whose settings count (default: the working folder)",
] as const;
export const settings = [
  "--settings <file>",
  "settings that come after the user's and the project's",
] as const;
export const baseUrl = ["--base-url <url>", "the model's server, such as http://127.0.0.1:8080/v1"] as const;
export const model = ["--model <id>", "the model"] as const;
export const contextWindow = [
  "--context-window <tokens>",
  "the model's window (default: 128000)",
  atLeast(1024),
] as const;
export const printConfig = ["--print-config", "print the composition, and run nothing"] as const;

/** What every command that uses a model takes. */
export const withServerFlags = (command: Command): Command =>
  command
    .option(...project)
    .option(...baseUrl)
    .option(...model)
    .option(...stateDir)
    .option(...settings)
    .option(...contextWindow)
    .option("--max-tokens <count>", "the budget of the agents together", atLeast(0))
    .option(...printConfig);

/** For a command whose agents work until they are done. */
export const withModelFlags = (command: Command): Command =>
  withServerFlags(command)
    .option("--thinking", "ask the model to reason first")
    .option("--no-thinking", "ask it not to")
    .option("--max-turns <count>", "the most model replies for one prompt (default: 500)", atLeast(1));

/** For a command with one main agent. `agentOptions` reads them. */
export const withAgentFlags = (command: Command): Command =>
  withModelFlags(command)
    .option("--role <name>", "the main agent's role (default: coder)")
    .option("--system-prompt <file>", "replace the prompt's identity and practice sections")
    .option("--read-only", "let the agent change no file, by tool or by command");
