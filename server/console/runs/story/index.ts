/** All that a run's events have told. Each event costs the same however many came before, so lists are changed in place. */
import type { Evidence } from "../../../../runtime/ask/types.ts";
import type { RunEvent } from "../../../../runtime/hosting/runs/shapes.ts";
import { createAgents } from "./agents.ts";
import { createConversation, type EventOf } from "./conversation.ts";
import { type LogLine, logLineOf } from "./log.ts";

export interface Story {
  /** The id of the latest event. */
  last: number;
  /** How many events have changed what the server says of the run, and of its approvals. */
  changes: { run: number; approvals: number };
  log: LogLine[];
  agents: ReturnType<typeof createAgents>;
  conversation: ReturnType<typeof createConversation>;
  /** What the team and the person have said to each other. */
  posts: (EventOf<"post"> | EventOf<"message">)[];
  /** The rest are of the latest attempt. */
  stages: (EventOf<"stage"> & { outcome?: string })[];
  evidence: Evidence[];
  round?: EventOf<"round">;
  frozen?: EventOf<"frozen">;
  /** Each command's latest run on a changed tree. */
  ran: Map<string, EventOf<"ran">>;
  attempt: number;
}

const ofAttempt = () => ({ stages: [], evidence: [], round: undefined, frozen: undefined, ran: new Map() });

export const createStory = (): Story => ({
  ...{ last: 0, attempt: 0, changes: { run: 0, approvals: 0 }, log: [], posts: [], ...ofAttempt() },
  ...{ agents: createAgents(), conversation: createConversation() },
});

export function tell(story: Story, event: RunEvent, id: number): void {
  if (id <= story.last) return;
  story.last = id;
  story.agents.add(event);
  story.conversation.add(event);
  const line = logLineOf(event);
  if (line) story.log.push(line);
  if (["status", "result", "turn", "revoked"].includes(event.type)) story.changes.run++;

  if (event.type === "approval") story.changes.approvals++;
  else if (event.type === "status" && event.attempt !== story.attempt)
    Object.assign(story, ofAttempt(), { attempt: event.attempt });
  else if (event.type === "message" || (event.type === "post" && event.post.from !== "person"))
    story.posts.push(event);
  else if (event.type === "stage") story.stages.push(event);
  else if (event.type === "stage_ended") Object.assign(story.stages.at(-1) ?? {}, { outcome: event.outcome });
  else if (event.type === "evidence") story.evidence.push(event.evidence);
  else if (event.type === "round") story.round = event;
  else if (event.type === "frozen") story.frozen = event;
  else if (event.type === "ran" && !event.onOriginal) story.ran.set(event.command, event);
}
