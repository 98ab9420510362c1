/** What the audit routes take and give. */
import * as z from "zod";
import type { cellsOf } from "../../review/log/rows.ts";
import type { ReportData } from "../../review/report/data.ts";
import type { Verification } from "../../review/verify/index.ts";
import { headPattern } from "../../runtime/hosting/ledger/shapes.ts";
import { kinds } from "../../runtime/hosting/runs/shapes.ts";
import { described, projectName } from "../../runtime/hosting/shapes.ts";

/** `GET /audit/{run}` */
export const auditedRunSchema = z
  .object({
    run: z.string(),
    project: z.string(),
    kind: z.enum(kinds),
    records: z.array(
      z.object({
        id: z.string(),
        attempt: z.int(),
        by: z.string().describe("Who started that attempt."),
        sealed: z.boolean().describe("Its kernel has ended, and the ledger has the seal that it left."),
      }),
    ),
  })
  .meta({ id: "AuditedRun" });
export type AuditedRun = z.infer<typeof auditedRunSchema>;

/** `GET /audit/{run}/{records}/verify` */
export type Verdict = Omit<Verification, "folder"> & { findings: string[] };
export const verdictSchema = described<Verdict>(
  "What `nucleus audit verify --json` gives for one run, and the same in sentences as `findings`.",
);

const list = (what: string) =>
  z.string().max(1000).optional().describe(`${what}. Separate several by commas.`);
const moment = z.string().max(64).optional().describe("ISO 8601, or an age such as 15m.");

/** `GET /audit/{run}/{records}/log` */
export const logQuerySchema = z.object({
  process: list("A process and its descendants"),
  service: list("Calls on a service"),
  op: list("Calls of an op"),
  decision: list("allow, deny or ask"),
  type: list("Records of a type"),
  target: z.string().max(4096).optional(),
  since: moment,
  until: moment,
  after: z.coerce.number().int().min(0).default(0).describe("Leaves out records up to this `seq`."),
  limit: z.coerce.number().int().min(1).optional().describe("The default is all."),
});

export type LogQuery = z.infer<typeof logQuerySchema>;

export interface LogPage {
  /** The columns of `nucleus audit log`, and the whole record. */
  rows: (ReturnType<typeof cellsOf> & { record: object })[];
  /** More rows match, past `limit`. */
  more: boolean;
  /** What could not be read, and was left out. */
  damage: string[];
}
export const logPageSchema = described<LogPage>(
  "`rows` has the columns of `nucleus audit log` and each whole `record`. `more` says that `limit` cut them, and `damage` what could not be read.",
);

/** `GET /audit/{run}/{records}/report` */
export const reportSchema = described<ReportData>("What the page of `nucleus audit report` is drawn from.");

/** `GET /ledger`, which gives JSON lines. */
export const ledgerQuerySchema = z.object({
  project: projectName
    .optional()
    .describe("That project's own chain. A token that does not reach every project must name one."),
});

/** `GET /ledger/verify`, which gives a `LedgerCheck`. */
export const ledgerCheckQuerySchema = ledgerQuerySchema.extend({
  head: z
    .string()
    .regex(headPattern, "write it as an earlier check gave it, NUMBER:HASH")
    .optional()
    .describe("The `head` of an earlier check, which must still be in the ledger."),
});

/** `GET /ledger/key` */
export const keySchema = z.object({ publicKey: z.string().describe("PEM."), fingerprint: z.string() });
export type SigningKey = z.infer<typeof keySchema>;
