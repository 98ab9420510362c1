/** From the flags that agents' commands share to the library's options. */
import { resolve } from "node:path";
import type { AgentOptions } from "../../runtime/chat/types.ts";
import { readText } from "../../runtime/config/document.ts";
import { say } from "../text.ts";

/** `systemPrompt` is a file's path here. */
export type AgentFlags = AgentOptions & { printConfig?: boolean; json?: boolean; quiet?: boolean };

export const agentOptions = <Flags extends AgentFlags>(flags: Flags) => ({
  ...flags,
  systemPrompt:
    flags.systemPrompt === undefined
      ? undefined
      : readText(resolve(flags.systemPrompt), "Name a text file").replaceAll("\r\n", "\n"),
  onWarning: say,
});
