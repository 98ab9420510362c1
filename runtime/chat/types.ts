/** What the library takes and gives. These names are a promise to its users. */
import type { Settings } from "../settings/schema.ts";

export type { Settings };

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** The sum of those two. */
  totalTokens: number;
  /** Of the input, those that came from the server's cache. */
  cachedTokens: number;
  /** Of the output, those that were reasoning. */
  reasoningTokens: number;
  requests: number;
}

export type Stop = "answered" | "cancelled" | "turn_limit" | "length" | "exhausted" | "failed";

export interface ToolUse {
  id: string;
  name: string;
  args: Record<string, unknown>;
}

/** `agent` is a process's path in the records, such as `chat/agent` or `chat/agent/worker-1`. */
export type ChatEvent = { agent: string } & (
  | { type: "started"; role: string; model: string; system: string }
  | { type: "user"; text: string }
  /** Pieces of a reply, as they arrive. A `retry` voids those before it. */
  | { type: "text" | "reasoning"; text: string }
  | { type: "retry"; reason: string; delayMs: number }
  | { type: "assistant"; text: string; reasoning?: string; calls: ToolUse[] }
  | ({ type: "tool_call" } & ToolUse)
  /** `missing` is the grant that a refused call lacked, as `grant` takes it. */
  | { type: "tool_result"; id: string; text: string; failed: boolean; missing?: string }
  | { type: "usage"; usage: Usage }
  | { type: "context"; how: "pruned" | "compacted"; summary?: string }
  | { type: "notice"; text: string }
  | { type: "ended"; stop: Stop; answer: string; error?: string }
);

/** One exact call that waits for a person. Show all of it. */
export interface Approval {
  digest: string;
  process: string;
  /** The agents that a service is making it for. */
  onBehalfOf: string[];
  service: string;
  op: string;
  target: string;
  args: unknown;
  lent: unknown[];
  command?: {
    cwd?: string;
    mounts: { path: string; access: "none" | "read" | "write" }[];
    /** The hosts that it may reach, for each handle on the web. */
    network?: { scope: readonly string[]; except: readonly string[] }[];
  };
  /** For a change to a text file. */
  diff?: string;
  /** Aborts if the call ends first. */
  signal: AbortSignal;
}

export interface AgentOptions {
  /** The default is the working folder. */
  project?: string;
  stateDir?: string;
  baseUrl?: string;
  model?: string;
  contextWindow?: number;
  /** A file's path, or the settings themselves. They come after the user's and the project's. */
  settings?: Settings | string;
  role?: string;
  /** Takes the place of the main agent's `identity` and `practice` sections. */
  systemPrompt?: string;
  readOnly?: boolean;
  thinking?: boolean;
  maxTurns?: number;
  /** The budget of a conversation. */
  maxTokens?: number;
  /** The Lake project in which the `prove` tool works. */
  leanProject?: string;
  onWarning?(message: string): void;
}

export interface ChatOptions extends AgentOptions {
  /** A conversation's id, or `true` for the project's latest. */
  resume?: string | true;
  /** Allows `grant`, `diff` and `undo`. */
  supervised?: boolean;
  /** Who approves, grants and revokes, for the records. */
  person?: string;
  onEvent?(event: ChatEvent): void;
  /** Without it, every call that needs approval is rejected. `by` names who decided, if that is not `person`. */
  onApproval?(approval: Approval): Promise<boolean | { approved: boolean; by: string; reason?: string }>;
}

export interface TurnResult {
  ok: boolean;
  stop: Stop;
  answer: string;
  error?: string;
  /** Of this turn, with its subagents. */
  usage: Usage;
  conversation: string;
  /** The folder of the kernel's records. */
  out: string;
  track: string;
}

export interface Status {
  conversation: string;
  project: string;
  model: string;
  role: string;
  out: string;
  busy: boolean;
  running: ({ agent: string; seconds: number } & ToolUse)[];
  context?: { tokens: number; window: number };
  /** Of the whole conversation. */
  usage: Usage;
  tokensLeft?: number;
  grants: { name: string; terms: string }[];
}

export interface Conversation {
  id: string;
  /** One turn. A failure of the model or the agent is a result, and the conversation can go on. */
  send(prompt: string, options?: { signal?: AbortSignal }): Promise<TurnResult>;
  compact(options?: { signal?: AbortSignal }): Promise<TurnResult>;
  status(): Status;
  /** `read PATH`, `write PATH`, `fetch HOST`, `host HOST`, or the name of a revoked grant. Gives the grant's name. */
  grant(what: string): Promise<string>;
  revoke(name: string): void;
  /** What the last turn changed in the project, as a git patch. `omitted` were too large for it. */
  diff(): { patch: string; omitted: string[] };
  /** `left` have been changed again since, or could not be kept. */
  undo(): Promise<{ restored: string[]; left: string[] }>;
  /** Ends the agents and their jobs, and seals the records. */
  close(): Promise<void>;
}
