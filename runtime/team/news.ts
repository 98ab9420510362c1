import { clipped } from "../text.ts";
import type { TeamEvent } from "./types.ts";

function textOf(event: TeamEvent): string | undefined {
  if (event.type === "notice") return `${event.agent}: ${clipped(event.text, 2000)}`;
  if (event.type === "retry") return `${event.agent}: ${event.reason}. Trying again`;
  // No agent can mend this, and the person can.
  if (event.type === "tool_result" && event.failed && /ENOSPC|the disk (is full|quota)/.test(event.text))
    return `${event.agent}: ${clipped(event.text, 300)}`;
  if (event.type !== "post" || event.post.throttled || event.post.from === "person") return undefined;
  return `${event.agent} (${event.post.type}): ${clipped(event.post.text, 300)}`;
}

/** The line that a person is shown for an event, if any. It is one line, so no text can pose as another's. */
export const newsOf = (event: TeamEvent): string | undefined =>
  textOf(event)
    ?.trim()
    .replace(/\s+/g, (blank) => (blank.includes("\n") ? " | " : " "));
