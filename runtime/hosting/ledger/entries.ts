/** What the ledger says. `run` is a run of the server's, and `records` one of the kernel's runs within it. */
import * as z from "zod";

const ofRun = { project: z.string(), run: z.string() };

export const entrySchema = z.discriminatedUnion("type", [
  /** One for each attempt. It is written before any process starts. */
  z.object({
    type: z.literal("started"),
    ...ofRun,
    kind: z.string(),
    attempt: z.int(),
    by: z.string(),
    token: z.string(),
  }),
  /** Written before the kernel starts. */
  z.object({ type: z.literal("records"), ...ofRun, records: z.string() }),
  /** `seal` is the SHA-256 of `seal.json` as the kernel left it, or null if it left none. */
  z.object({ type: z.literal("sealed"), ...ofRun, records: z.string(), seal: z.string().nullable() }),
  z.object({
    type: z.literal("ended"),
    ...ofRun,
    attempt: z.int(),
    status: z.string(),
    by: z.string().optional(),
  }),
  /** Written before anything is removed. */
  z.object({ type: z.literal("deleted"), ...ofRun, by: z.string(), why: z.enum(["retention", "project"]) }),
]);

export type Entry = z.infer<typeof entrySchema>;
