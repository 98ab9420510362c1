/** From the flags that agents' commands share to the library's options. */
import { resolve } from "node:path";
import type { AgentOptions } from "../../runtime/chat/types.ts";
import { readText } from "../../runtime/config/document.ts";
import { SetupError } from "../../runtime/errors.ts";
import { plainLines } from "../../sdk/saved.ts";
import { say } from "../text.ts";

/** `systemPrompt` is a file's path here. */
export type AgentFlags = AgentOptions & { printConfig?: boolean; json?: boolean; quiet?: boolean };

function promptIn(file: string): string {
  const text = plainLines(readText(resolve(file), "Name a text file"));
  if (!text.trim()) throw new SetupError(`the system prompt ${file} is empty.`);
  return text;
}

export const agentOptions = <Flags extends AgentFlags>(flags: Flags) => ({
  ...flags,
  systemPrompt: flags.systemPrompt === undefined ? undefined : promptIn(flags.systemPrompt),
  onWarning: say,
});
