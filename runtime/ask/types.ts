/** What `answerQuestion` takes and gives. These names are a promise to the library's users. */
import type { AgentOptions, ChatOptions, Usage } from "../chat/types.ts";

export type AnswerStatus =
  "verified" | "verified_with_input_ambiguity" | "degraded_delivery" | "failed_without_answer";

/** What one call of a tool gave. Equal calls share one. */
export interface Evidence {
  id: string;
  tool: string;
  arguments: Record<string, unknown>;
  kind?: "exact" | "numerical";
  /** The tool's word on the claim in its arguments. */
  verdict?: "holds" | "fails" | "unknown";
  value?: string;
  note?: string;
  /** The tool refused, or could not run. */
  error?: string;
}

export interface Claim {
  id: string;
  text: string;
  /** It stands in the answer, exactly so. */
  quote: string;
  /** An equation or a value needs evidence. A statement may go without. */
  kind: "equation" | "value" | "statement";
  standing: "supported" | "contradicted" | "unchecked";
  evidence: string[];
  /** Why it is unchecked. */
  reason?: string;
}

export interface Issue {
  id: string;
  round: number;
  origin: "model" | "input";
  /** Reviewers, or `evidence` and `code`, whose issues no opinion dismisses. */
  raisedBy: string[];
  text: string;
  /** From the answer, or for the origin `input` from the question. An omission has none. */
  quote?: string;
  evidence: string[];
  ruling: "upheld" | "dismissed" | "unjudged";
  reason?: string;
  /** It still stands against the answer that is delivered, or against the question. */
  open: boolean;
}

export interface Shortfall {
  kind: "protocol" | "infrastructure" | "evidence" | "convergence";
  text: string;
}

export interface Answer {
  /** The format of this object. */
  v: 1;
  /** The status begins with `verified`. */
  ok: boolean;
  status: AnswerStatus;
  question: string;
  language: "en" | "zh";
  answer?: string;
  claims: Claim[];
  evidence: Evidence[];
  issues: Issue[];
  /** All that keeps it from being verified. */
  shortfalls: Shortfall[];
  warnings: string[];
  rounds: number;
  /** The stages of the graph, in the order that they ran. */
  path: string[];
  elapsedSeconds: number;
  usage: Usage;
  /** The folder of the kernel's records. */
  out: string;
}

export type Happening =
  | { type: "stage"; stage: string; round: number }
  | { type: "stage_ended"; stage: string; round: number; outcome: string }
  | { type: "agent" | "agent_ended"; agent: string }
  /** Pieces of one agent's reply, as they arrive. Agents work side by side, so group them by `agent`. */
  | { type: "reasoning" | "text"; agent: string; text: string }
  | { type: "evidence"; evidence: Evidence }
  | { type: "issue"; issue: Issue }
  | { type: "warning"; text: string };

export type AnswerEvent = Happening & { elapsedSeconds: number };

export interface AnswerOptions
  extends Pick<
      AgentOptions,
      "project" | "stateDir" | "baseUrl" | "model" | "contextWindow" | "settings" | "maxTokens" | "onWarning"
    >,
    Pick<ChatOptions, "person" | "onApproval"> {
  /** Tools or MCP servers of the settings, as `NAME` or `NAME.OP`. Their read-only ops join those of `math`. */
  tools?: string[];
  /** A new or empty folder, for the result, the events and the records. */
  runDir?: string;
  /** In seconds. What there is by then is delivered, as it is after an abort. */
  totalTimeout?: number;
  signal?: AbortSignal;
  onEvent?(event: AnswerEvent): void;
}
