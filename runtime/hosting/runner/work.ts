/** What each kind of run is given, and what it gives back. */
import type { AgentOptions, ChatOptions } from "../../chat/types.ts";
import type { Assignment, Calls } from "../runs/protocol.ts";
import type { Kind, RunRequest, RunResult, RunView, WorkEvent } from "../runs/shapes.ts";
import type { Revocation } from "./kept.ts";

export interface Job<Of extends Kind = Kind> extends Assignment {
  request: Extract<RunRequest, { kind: Of }>;
  /** What every entry point takes. */
  options: Pick<AgentOptions, "project" | "stateDir" | "settings" | "model" | "maxTokens" | "onWarning"> &
    Pick<ChatOptions, "person" | "onApproval">;
  /** Aborts when the work is to end. */
  signal: AbortSignal;
  /** Settles once its first kernel has started. */
  begun: Promise<void>;
  /** In earlier attempts. */
  revoked: Revocation[];
  emit(event: WorkEvent): void;
  setBookmark(bookmark: unknown): void;
}

export interface Ending {
  /** Without it, the work is finished. */
  how?: "stopped" | "failed" | "invalid";
  ok?: boolean;
  result?: RunResult;
  error?: string;
}

type Answering = {
  [Name in keyof Calls]?: (
    argument: Parameters<Calls[Name]>[0],
  ) => ReturnType<Calls[Name]> | Promise<ReturnType<Calls[Name]>>;
};

export interface Work extends Omit<Answering, "tree" | "revoke"> {
  /** The whole text. It is cut only once it has been masked. */
  title: string;
  view(): RunView;
  onRevoked?(revocation: Revocation): void;
  /** Settles once its records are sealed. */
  done: Promise<Ending>;
}
