import { chatComposition, maxPromptBytes } from "../../runtime/conversation/index.ts";
import { SetupError } from "../../runtime/errors.ts";
import { person } from "../approve.ts";
import { readInput } from "../input.ts";
import { printJson } from "../text.ts";
import { converse } from "./interactive.ts";
import { runOnce } from "./once.ts";
import { type AgentFlags, agentOptions } from "./options.ts";

interface ChatFlags extends AgentFlags {
  prompt?: string | true;
  resume?: string | true;
}

const promptFromInput = () => readInput("task", maxPromptBytes, "Put it in a file that the agent can read.");

export async function chatCommand(flags: ChatFlags): Promise<number> {
  const { prompt, json, quiet, printConfig, ...rest } = flags;
  const options = { ...agentOptions(rest), person: person() };
  const given = typeof prompt === "string" ? prompt : undefined;
  if (printConfig) {
    printJson(await chatComposition(options, given));
    return 0;
  }
  if (prompt !== undefined || !process.stdin.isTTY)
    return runOnce(given ?? (await promptFromInput()), options, { json, quiet });
  if (json) throw new SetupError("--json reports one task. Give it with -p, or on standard input.");
  return converse(options);
}
