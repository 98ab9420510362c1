/** What `runBatch` takes and gives. These names are a promise to its users. */
import type { AgentOptions, ChatEvent, Stop, Usage } from "../chat/types.ts";

export interface BatchTask {
  id: string;
  prompt: string;
  /** A folder, or a repository's path or URL and a commit. */
  workspace: string | { repo: string; commit: string };
  /** A bash command line that runs in the copy before the agent. */
  setup?: string;
  /** One that runs after it. Status 0 is a pass. */
  check?: string;
}

export interface BatchOptions extends AgentOptions {
  /** The folder of the results. For `NAME.jsonl` the default is `NAME.out`. A list of tasks has none. */
  out?: string;
  /** Of each task. The default is 1. */
  samples?: number;
  /** The default is 4. */
  concurrency?: number;
  /** The agent's time in one sample. The default is an hour. */
  timeoutMs?: number;
  /** The default of these two is ten minutes. */
  setupTimeoutMs?: number;
  checkTimeoutMs?: number;
  /** Leaves each sample's copy in `out`. */
  keep?: boolean;
  /** Lets the samples read, write and feed the memory of `project`. Otherwise each has only its private one. */
  shareMemory?: boolean;
  /** Aborting seals the running samples as `interrupted`, and starts no more. */
  signal?: AbortSignal;
  onEvent?(event: BatchEvent): void;
}

/**
 * A check gives `passed` or `failed`. With no check, the agent has `answered` or is `unfinished`.
 * `error` and `interrupted` say nothing of the agent, and a later batch runs them again.
 */
export type SampleStatus = "passed" | "failed" | "answered" | "unfinished" | "error" | "interrupted";

export interface CommandOutcome {
  status: number;
  /** The limit that ended it. */
  stopped?: string;
  /** Both streams together: the first and last 32 KiB. */
  output: string;
}

/** A line of `results.jsonl`. */
export interface SampleResult {
  v: 1;
  id: string;
  /** From 1. */
  sample: number;
  status: SampleStatus;
  /** Why the agent stopped, if it ran. */
  stop?: Stop | "timeout";
  error?: string;
  answer: string;
  patch: string;
  /** Changed files that are too large for the patch. */
  omitted: string[];
  /** Why the patch is missing, or holds ignored files too. */
  patchError?: string;
  setup?: CommandOutcome;
  check?: CommandOutcome;
  usage: Usage;
  seconds: number;
  /** The hash that the workspace's `commit` named. */
  commit?: string;
  model: string;
  role: string;
  taskDigest: string;
  systemPromptDigest?: string;
  conversation?: string;
  track?: string;
  /** The records of the agent's run. */
  out?: string;
  /** The records of `setup` and `check`. */
  commandsOut?: string;
  /** With `keep`. */
  copy?: string;
  /** With `--temporal`: the host and process that ran it. */
  worker?: string;
}

export type BatchEvent =
  /** Once. `skipped` counts what an earlier batch finished. */
  | { type: "planned"; total: number; skipped: Record<SampleStatus, number> }
  | { type: "started"; id: string; sample: number }
  | { type: "agent"; id: string; sample: number; event: ChatEvent }
  /** The result is on the disk by then. */
  | { type: "finished"; id: string; sample: number; result: SampleResult };

/** It covers what earlier batches finished too. */
export interface BatchSummary {
  /** Every sample is `passed` or `answered`. */
  ok: boolean;
  /** Why it ended early. */
  error?: string;
  total: number;
  skipped: number;
  notRun: number;
  counts: Record<SampleStatus, number>;
  usage: Usage;
  /** The path of `results.jsonl`. */
  results: string;
}
