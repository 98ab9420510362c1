/** What a team shows to a front. */
import type { AgentOptions, ChatEvent, ChatOptions, Usage } from "../chat/types.ts";

export const postTypes = ["finding", "progress", "question", "result", "failure"] as const;

/** One message in a team's channel. */
export interface Post {
  id: number;
  /** From the kernel. A relayed one may also be from `person`, or from `nucleus`. */
  from: string;
  type: (typeof postTypes)[number];
  text: string;
  /** It was over its sender's allowance, so it woke nobody and was not passed on unasked. */
  throttled?: boolean;
  /** Nucleus posted it, on what it saw. */
  relayed?: boolean;
}

/** Here `agent` is a name in the team, such as `member-3`. */
export type TeamEvent = ChatEvent | { agent: string; type: "post"; post: Post };

export interface SeatStatus {
  name: string;
  state: "working" | "waiting" | "ended";
  /** What it is for: a direction, or a task. */
  purpose: string;
  /** Its latest call that has no result yet. */
  call?: { name: string; args: Record<string, unknown> };
  spent: number;
  tokensLeft?: number;
}

export interface TeamStatus {
  /** The stage of the work, in a few words. */
  stage: string;
  seats: SeatStatus[];
  usage: Usage;
  tokensLeft?: number;
}

export interface TeamOptions
  extends Omit<AgentOptions, "role" | "systemPrompt" | "readOnly">,
    Pick<ChatOptions, "person" | "onApproval"> {
  onEvent?(event: TeamEvent): void;
}
