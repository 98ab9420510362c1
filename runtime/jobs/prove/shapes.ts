/** A search's input and output, as they pass between hosts. */
import * as z from "zod";
import { snapshotSchema } from "../../prove/tree.ts";

export const searchInputSchema = z.strictObject({
  text: z.string(),
  theorem: z.string().optional(),
  /** With `--resume`. */
  earlier: snapshotSchema.optional(),
});
export type SearchInput = z.infer<typeof searchInputSchema>;

/** It has no field for a verdict. A proof is in the tree, as a claim. */
export const searchOutputSchema = z.object({
  stop: z.enum(["proved", "exhausted", "counterexample", "timeout", "stopped", "invalid", "failed"]),
  reason: z.string().optional(),
  theorem: z.string().optional(),
  others: z.array(z.string()).optional(),
  seconds: z.number(),
  tokens: z.int(),
  notices: z.array(z.string()),
  snapshot: snapshotSchema,
});
export type SearchOutput = z.infer<typeof searchOutputSchema>;
