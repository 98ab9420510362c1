/** What agents and their calls are called, in a terminal or on a page. */
import { clipped, inert } from "../text.ts";
import type { ToolUse } from "./types.ts";

export const isMain = (agent: string): boolean => /^[^/]+\/agent(-\d+)?$/.test(agent);

export const tagOf = (agent: string) =>
  agent.split("/").length > 2 ? `[${agent.split("/").slice(2).join("/")}] ` : "";

const leadingArguments = [
  "command",
  "pattern",
  "path",
  "name",
  "role",
  "prompt",
  "action",
  "job",
  "code",
  "text",
];

export function describeCall({ name, args }: ToolUse): string {
  const words = leadingArguments.flatMap((key) => (typeof args[key] === "string" ? [args[key]] : []));
  return inert(clipped([name, ...words].join(" "), 200));
}
