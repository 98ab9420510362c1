/** The line of the progress log for an event, if it gets one. */
import { describeCall, tagOf } from "../../../../runtime/chat/names.ts";
import type { RunEvent } from "../../../../runtime/hosting/runs/shapes.ts";
import { howItEnded } from "../../../../runtime/quorum/ending.ts";
import { clipped, counted, inert } from "../../../../runtime/text.ts";

export interface LogLine {
  seconds: number;
  /** The agent whose words or doing it is. The runtime's own lines have none. */
  who?: string;
  text: string;
}

/** A chat's agents are named by their paths in the records. */
export const agentName = (agent: string): string =>
  tagOf(agent).slice(1, -2) || agent.replace(/^[^/]*\/(agent)(-\d+)?$/, "$1");

function textOf(event: RunEvent): string | undefined {
  switch (event.type) {
    case "status":
      if (event.status === "idle") return undefined;
      return `${event.status}${event.by ? `, by ${event.by}` : ""}${event.error ? `: ${event.error}` : ""}`;
    case "message":
      return `message from ${event.by}`;
    case "approval":
      return `call ${event.state}${event.by ? ` by ${event.by}` : ""}: ${event.summary}`;
    case "revoked":
      return `${event.by} revoked ${event.name} of ${event.holder}`;
    case "started":
      return `started, with ${event.model}`;
    case "tool_call":
      return describeCall(event);
    case "tool_result":
      return event.failed ? `a call failed: ${event.text}` : undefined;
    case "retry":
      return `${event.reason}. Trying again`;
    case "context":
      return event.how === "pruned" ? "long results were pruned" : "the conversation was compacted";
    case "notice":
    case "warning":
      return event.text;
    case "turn":
      return `${event.error ?? event.stop}, after ${counted(event.usage.totalTokens, "token")}`;
    case "post":
      return `posts (${event.post.type}): ${event.post.text}`;
    case "ran":
      return `${clipped(event.command, 120)} ${howItEnded(event.outcome)}${event.onOriginal ? ", on the original" : ""}`;
    case "frozen":
      return `froze ${counted(event.checks.length, "check")}`;
    case "stage":
      return `${event.stage}${event.round > 1 ? `, round ${event.round}` : ""}`;
    case "stage_ended":
      return `${event.stage}: ${event.outcome}`;
    case "evidence": {
      const { id, tool, error, verdict, value } = event.evidence;
      return `${id} ${tool}: ${error ?? verdict ?? value}`;
    }
    case "issue":
      return `${event.issue.id} ${event.issue.ruling}: ${event.issue.text}`;
    case "round":
      if (event.running.length === 0) return undefined;
      return `trying ${event.running.map(({ move, goal }) => `${move} on goal ${goal}`).join(", ")}`;
    case "lemma":
      return `lemma ${event.statement}`;
    case "plan":
      return `plan for goal ${event.goal}: ${event.plan}`;
    default:
      return undefined;
  }
}

/** One line, so that no text can pose as another's. */
export function logLineOf(event: RunEvent): LogLine | undefined {
  const text = textOf(event);
  if (text === undefined) return undefined;
  const who = "agent" in event ? inert(agentName(event.agent)) : undefined;
  return { seconds: event.elapsed_seconds, who, text: inert(clipped(text, 400).replace(/\s+/g, " ")) };
}
