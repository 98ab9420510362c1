/** Checks a batch's options, and sets its own apart from the agent's. */
import * as z from "zod";
import { agentOptionFields, requireOptions } from "../chat/options.ts";
import type { BatchOptions } from "./types.ts";

const week = 7 * 24 * 3_600_000;
const time = z.int().min(1).max(week, "a time limit is at most a week");

const batchOptionFields = {
  ...agentOptionFields,
  out: z.string().min(1, "it is empty"),
  samples: z.int().min(1),
  concurrency: z.int().min(1).max(128, "at most 128 samples run at once"),
  timeoutMs: time,
  setupTimeoutMs: time,
  checkTimeoutMs: time,
  keep: z.boolean(),
  shareMemory: z.boolean(),
  signal: z.instanceof(AbortSignal),
  onEvent: agentOptionFields.onWarning,
} satisfies Record<keyof BatchOptions, z.ZodType>;

export function readOptions(options: BatchOptions) {
  requireOptions(options, batchOptionFields);
  const {
    out,
    samples = 1,
    concurrency = 4,
    timeoutMs = 3_600_000,
    setupTimeoutMs = 600_000,
    checkTimeoutMs = 600_000,
    keep = false,
    shareMemory = false,
    signal: _signal,
    onEvent: _onEvent,
    ...agentOptions
  } = options;
  return {
    out,
    samples,
    concurrency,
    timeoutMs,
    setupTimeoutMs,
    checkTimeoutMs,
    keep,
    shareMemory,
    agentOptions,
  };
}
