import type { Move } from "../../agents/prover/interface.ts";
import type { Completion } from "../../services/model/interface.ts";
import type { AgentOptions } from "../chat/types.ts";

export interface ProveOptions
  extends Pick<
    AgentOptions,
    "project" | "stateDir" | "baseUrl" | "model" | "settings" | "maxTokens" | "onWarning"
  > {
  noModel?: boolean;
  leanProject?: string;
  workers?: number;
  /** In seconds: for each problem, and for each tactic. */
  timeout?: number;
  tacticTimeout?: number;
  attempts?: number;
  maxGoals?: number;
  /** A built-in's name, or a module's path. */
  policy?: string;
  /** That module's code, if another host has bundled it. */
  policyCode?: string;
  resume?: boolean;
  /** Stands in for the model service, so that a search can spend another run's budget. */
  relay?: { model: string; complete(request: unknown, signal: AbortSignal): Promise<Completion> };
}

export interface Posed {
  text: string;
  theorem?: string;
}

export type SearchEvent =
  | { type: "round"; goals: number; lemmas: number; moves: number; running: { goal: number; move: Move }[] }
  | { type: "lemma"; statement: string }
  | { type: "plan"; goal: number; plan: string }
  | { type: "notice"; text: string };

export interface OutlineStep {
  move: Move;
  /** Its first line. */
  tactic: string;
  /** Lean's first error. */
  error?: string;
  goals: Outline[];
}

/** A goal as it is drawn. Below a proved one is only what proved it. */
export interface Outline {
  id: number;
  statement: string;
  status: "proved" | "false" | "open";
  conjectured: boolean;
  counterexample?: string;
  /** None where the goal appears again. */
  steps: OutlineStep[];
}

export interface ProofResult {
  solved: boolean;
  /** The whole file, as it was confirmed. */
  proof: string | null;
  stop: "proved" | "exhausted" | "counterexample" | "timeout" | "stopped" | "invalid" | "failed";
  /** Why it is not solved. */
  reason?: string;
  theorem?: string;
  /** The file's other theorems whose proof is `sorry`. They stay so. */
  others?: string[];
  /** From the verdict. */
  lean?: string;
  axioms?: string[];
  warning?: string;
  seconds: number;
  tokens: number;
  /** The problem, and then the conjectures that are not below it. */
  tree: Outline[];
}
