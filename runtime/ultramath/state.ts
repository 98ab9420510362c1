/** All that an exploration knows. Each part is stored as it changes. */
import * as z from "zod";
import { postTypes } from "../team/types.ts";

export const mostMembers = 32;
export const entryKinds = ["lemma", "partial", "counterexample", "dead_end", "statement"] as const;

/** A whole Lean file: the definitions, and a theorem whose proof is `sorry`. */
const statementSchema = z.object({ text: z.string(), theorem: z.string(), sha256: z.string() });

export const setupSchema = z.object({
  id: z.string(),
  project: z.string(),
  /** It holds `report.md`, and a folder for each member. */
  folder: z.string(),
  problem: z.object({ text: z.string(), file: z.string().optional() }),
  members: z.int(),
  tokens: z.int(),
  leanProject: z.string().optional(),
  /** The Lean statement that is the problem. Only a person sets it. `entry` is the one that they confirmed. */
  target: z.object({ statement: statementSchema, by: z.string(), entry: z.int().optional() }).optional(),
  /** The folder of each run's records. */
  runs: z.array(z.object({ run: z.string(), out: z.string() })),
});

export const partSchemas = {
  /** The coordinator is the first. */
  seats: z.object({
    id: z.int(),
    name: z.string(),
    direction: z.string().optional(),
    spent: z.int(),
    /** Why it stopped early, in the latest run. */
    fault: z.string().optional(),
  }),
  entries: z.object({
    id: z.int(),
    from: z.string(),
    kind: z.enum(entryKinds),
    text: z.string(),
    statement: statementSchema.optional(),
    /** Only the verifier's verdict on `statement` sets it. */
    verified: z
      .object({
        proof: z.string(),
        lean: z.string(),
        axioms: z.array(z.string()),
        warning: z.string().optional(),
        records: z.string(),
      })
      .optional(),
  }),
  reports: z.object({
    id: z.int(),
    from: z.string(),
    conclusion: z.string(),
    text: z.string(),
    cites: z.array(z.int()),
    feedback: z.string().optional(),
    /** The coordinator's reasons. */
    accepted: z.string().optional(),
  }),
  posts: z.object({
    id: z.int(),
    from: z.string(),
    type: z.enum(postTypes),
    text: z.string(),
    throttled: z.boolean().optional(),
    relayed: z.boolean().optional(),
  }),
};

export type Setup = z.infer<typeof setupSchema>;
/** Ids count from 1, in each list. */
export type Parts = { [Kind in keyof typeof partSchemas]: z.infer<(typeof partSchemas)[Kind]>[] };
export type State = Parts & { setup: Setup };
export type Member = Parts["seats"][number];
export type Entry = Parts["entries"][number];
export type MemberReport = Parts["reports"][number];

export const coordinatorName = "coordinator";
export const membersOf = ({ seats }: State): Member[] => seats.slice(1);
export const acceptedIn = ({ reports }: State) => reports.find(({ accepted }) => accepted !== undefined);

/** The one way in which the problem counts as proved. */
export const proofOfProblem = ({ setup: { target }, entries }: State): Entry | undefined =>
  target &&
  entries.find(
    ({ statement, verified }) =>
      verified && statement?.text === target.statement.text && statement.theorem === target.statement.theorem,
  );

export const pendingReport = ({ reports }: State, from: string): MemberReport | undefined =>
  reports.find(
    (report) => report.from === from && report.feedback === undefined && report.accepted === undefined,
  );
