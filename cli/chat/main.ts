import { chatComposition, maxPromptBytes } from "../../runtime/chat/conversation.ts";
import { SetupError } from "../../runtime/errors.ts";
import { person } from "../approve.ts";
import { printJson, say } from "../text.ts";
import { converse } from "./interactive.ts";
import { runOnce } from "./once.ts";
import { type AgentFlags, agentOptions } from "./options.ts";

interface ChatFlags extends AgentFlags {
  prompt?: string | true;
  resume?: string | true;
}

async function promptFromInput(): Promise<string> {
  if (process.stdin.isTTY) say("type the task, and end it with Ctrl-D");
  const pieces: Buffer[] = [];
  let bytes = 0;
  for await (const piece of process.stdin) {
    bytes += piece.length;
    if (bytes > maxPromptBytes)
      throw new SetupError(
        `standard input is over ${maxPromptBytes} bytes. Put it in a file that the agent can read.`,
      );
    pieces.push(piece);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true })
      .decode(Buffer.concat(pieces))
      .replaceAll("\r\n", "\n")
      .trim();
  } catch {
    throw new SetupError("standard input is not UTF-8 text (it may be UTF-16). Save it as UTF-8.");
  }
}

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
