/** A conversation's `track.jsonl`: all reasoning, calls and usage, by agent. It is for study; the evidence is the transcripts. */

import { appendFileSync, closeSync, fstatSync, openSync, readSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Report } from "../../agents/loop/interface.ts";
import { writing } from "../../sdk/disk.ts";
import type { Message, ToolCall } from "../../services/model/interface.ts";
import { makePrivateFolder } from "../disk.ts";
import type { ChatEvent } from "./types.ts";

export const trackOf = (stateFolder: string, id: string): string =>
  join(stateFolder, "conversations", id, "track.jsonl");

const asUse = ({ id, name, args }: ToolCall) => ({ id, name, args });

function eventOfMessage(agent: string, message: Message, missing?: string): ChatEvent {
  const { text } = message;
  if (message.role === "user") return { agent, type: "user", text };
  if (message.role === "tool")
    return { agent, type: "tool_result", id: message.callId, text, failed: message.failed ?? false, missing };
  return {
    agent,
    type: "assistant",
    text,
    reasoning: message.reasoning,
    calls: (message.calls ?? []).map(asUse),
  };
}

export function eventOf(agent: string, report: Report): ChatEvent | undefined {
  switch (report.type) {
    case "message":
      return eventOfMessage(agent, report.message, report.missing);
    case "tool_call":
      return { agent, type: report.type, ...asUse(report.call) };
    case "context":
      return {
        agent,
        type: report.type,
        how: report.how,
        summary: report.how === "compacted" ? report.messages[0]?.text : undefined,
      };
    case "ended":
      return { agent, type: report.type, ...report.ending };
    case "occupancy":
    case "sync":
      return undefined;
    default:
      return { agent, ...report };
  }
}

export function openTrack(file: string, run: string) {
  makePrivateFolder(dirname(file));
  const descriptor = openSync(file, "a+", 0o600);
  const append = (text: string) => writing(file, () => appendFileSync(descriptor, text));
  // A kill may have cut the last line, which must not take the next one with it.
  const last = Buffer.from("\n");
  readSync(descriptor, last, 0, 1, Math.max(0, fstatSync(descriptor).size - 1));
  if (last.toString() !== "\n") append("\n");
  return {
    add(event: { agent: string; type: string }): void {
      // The pieces come again, whole, as `assistant`.
      if (event.type === "text" || event.type === "reasoning") return;
      append(`${JSON.stringify({ v: 1, at: new Date().toISOString(), run, ...event })}\n`);
    },
    close: () => closeSync(descriptor),
  };
}
