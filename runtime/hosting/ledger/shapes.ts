/** What checking a ledger shows. */
import * as z from "zod";

export const headPattern = /^([1-9]\d{0,14}):([0-9a-f]{64})$/;

const faultKinds = [
  ...["unreadable", "signature", "chain", "head"],
  ...["missing_run", "unlisted_run", "missing_records", "unlisted_records", "seal"],
] as const;

const faultSchema = z.object({
  kind: z.enum(faultKinds),
  line: z.int().optional(),
  project: z.string().optional(),
  run: z.string().optional(),
  records: z.string().optional(),
  message: z.string().describe("A whole sentence, which names what the other fields do."),
});
export type LedgerFault = z.infer<typeof faultSchema>;

export const ledgerCheckSchema = z
  .object({
    status: z.enum(["intact", "tampered", "unreadable"]),
    scope: z.string().describe('A project, or "*" for the whole server.'),
    signer: z.string().describe("The fingerprint of the key that it was checked with."),
    entries: z.int(),
    head: z
      .string()
      .optional()
      .describe("The last entry's number and hash. Only a head that was kept shows that an end was cut off."),
    compared: z.boolean().describe("It was also compared with the server's runs and records."),
    runs: z.int().describe("Listed, with those that were deleted."),
    records: z.int(),
    deleted: z.int().describe("Runs whose deletion is listed."),
    deletions: z
      .array(
        z.object({ project: z.string(), run: z.string(), at: z.string(), by: z.string(), why: z.string() }),
      )
      .describe("The latest 100."),
    faults: z.array(faultSchema).describe("The first 1000."),
    moreFaults: z.int(),
  })
  .meta({ id: "LedgerCheck" });
export type LedgerCheck = z.infer<typeof ledgerCheckSchema>;
