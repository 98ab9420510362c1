/** A sample's input and output, as they pass between hosts. */
import * as z from "zod";
import { storedSchema } from "../../batch/results.ts";
import { digestSchema, idSchema } from "../format.ts";

export const sampleInputSchema = z.strictObject({
  id: z.string(),
  digest: z.string(),
  prompt: z.string(),
  setup: z.string().optional(),
  check: z.string().optional(),
  workspace: z.strictObject({
    number: z.int().min(0),
    digest: digestSchema,
    commit: z.string().optional(),
    /** What was left out of it, which an agent may not make either. */
    hidden: z.array(z.string()),
  }),
});
export type SampleInput = z.infer<typeof sampleInputSchema>;

const outcome = z.object({ status: z.int(), stopped: z.string().optional(), output: z.string() }).optional();

/** It names no path. Which sample it is of, the submitter knows for itself. */
export const sampleOutputSchema = z.object({
  ...storedSchema.pick({ status: true, usage: true }).shape,
  stop: z
    .enum(["answered", "cancelled", "turn_limit", "length", "exhausted", "failed", "timeout"])
    .optional(),
  error: z.string().optional(),
  answer: z.string(),
  patch: z.string(),
  omitted: z.array(z.string()),
  patchError: z.string().optional(),
  ...{ setup: outcome, check: outcome },
  seconds: z.number(),
  commit: z.string().optional(),
  conversation: z.string().optional(),
  run: idSchema.optional(),
  commandsRun: idSchema.optional(),
});
export type SampleOutput = z.infer<typeof sampleOutputSchema>;
