/** What Quorum takes and gives. */
import type { Usage } from "../chat/types.ts";
import type { TeamEvent, TeamOptions } from "../team/types.ts";

export const presets = ["standard", "ptc", "shell"] as const;
export type Preset = (typeof presets)[number];

export const quorumDefaults = { preset: "standard", rounds: 3, checkTimeout: 600 } as const;

export interface QuorumOptions extends Omit<TeamOptions, "onEvent" | "leanProject"> {
  preset?: Preset;
  /** Commands that must pass, beside the project's tests and the lead's own. */
  checks?: string[];
  /** In place of those that are detected. */
  testCommand?: string;
  /** No behaviour is meant to change, so no check needs to fail on the original tree. */
  refactor?: boolean;
  /** Verifications after the first. */
  rounds?: number;
  /** In seconds, for each command. */
  checkTimeout?: number;
  signal?: AbortSignal;
  onEvent?(event: QuorumEvent): void;
}

/** How a command ended on a pristine copy. */
export interface Outcome {
  /** The call's id in the records. */
  call: string;
  /** The digest of the tree that was copied. */
  tree: string;
  passed: boolean;
  status: number;
  stopped?: string;
  /** The end of it. */
  output: string;
}

export interface Check {
  command: string;
  source: "project" | "person" | "lead";
  original: Outcome;
}

export interface Counterexample {
  command: string;
  why: string;
  by: string;
  failed: Outcome;
}

export interface Verdict {
  by: string;
  tree: string;
  holds: boolean;
  text: string;
}

export type QuorumEvent =
  | TeamEvent
  | ({ agent: string } & (
      | { type: "ran"; command: string; onOriginal: boolean; outcome: Outcome }
      | { type: "frozen"; checks: Check[] }
    ));

export interface FileChange {
  path: string;
  how: "added" | "changed" | "removed";
}

export interface Conclusion {
  stop: "verified" | "rounds" | "gave_up" | "stalled" | "exhausted" | "voided" | "stopped" | "failed";
  reason: string;
  /** The lead's words, which nothing has checked. */
  summary?: string;
}

export interface QuorumResult extends Conclusion {
  v: 1;
  verified: boolean;
  task: string;
  preset: Preset;
  refactor: boolean;
  /** The digests of the project as it is left, and as it was found. */
  tree?: string;
  originalTree?: string;
  /** What the gate holds against `tree`. */
  faults: string[];
  /** `final` was run for a verifier, on `tree`. */
  checks: (Check & { final?: Outcome })[];
  checkFiles: Record<string, string>;
  counterexamples: (Counterexample & { final?: Outcome })[];
  verdicts: Verdict[];
  verifications: number;
  changes: FileChange[];
  /** Existing tests, and whatever configures tests. */
  testChanges: (FileChange & { patch: string })[];
  /** Paths that were too large for the patches. */
  omitted: string[];
  usage: Usage;
  /** Holds `result.json`, `change.patch`, `undo.patch` and `track.jsonl`. */
  folder: string;
  /** The folder of the kernel's records. */
  out: string;
}
