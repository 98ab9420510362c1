/** Runs, their events and their approvals, as the API takes and gives them. */
import * as z from "zod";
import type { Answer, Happening } from "../../ask/types.ts";
import type { Approval, Status, TurnResult } from "../../chat/types.ts";
import type { Outline, ProofResult, SearchEvent } from "../../prove/types.ts";
import { presets, type QuorumEvent, type QuorumResult } from "../../quorum/types.ts";
import type { TeamStatus } from "../../team/types.ts";
import type { Entry, MemberReport, Setup } from "../../ultramath/state.ts";
import type { Outcome } from "../../ultramath/types.ts";
import { narrowingSchema } from "../projects/shapes.ts";
import { described, projectName, time } from "../shapes.ts";

export const text = z.string().regex(/\S/, "it is empty");
const inProject = z.string().min(1).max(4096).describe("A path in the project.");
const seconds = z.number().positive().max(300_000);
const common = { project: projectName, ...narrowingSchema.shape };

export const chatRequest = z.strictObject({
  ...common,
  kind: z.literal("chat"),
  prompt: text.optional(),
  role: z.string().max(64).optional(),
  thinking: z.boolean().optional(),
});

export const askRequest = z.strictObject({
  ...common,
  kind: z.literal("ask"),
  question: text,
  totalTimeout: seconds.optional(),
});

export const runRequestSchema = z
  .discriminatedUnion("kind", [
    chatRequest,
    askRequest,
    z.strictObject({
      ...common,
      kind: z.literal("prove"),
      source: text.optional().describe("A Lean file's text. Give this or `file`."),
      file: inProject.optional(),
      theorem: z.string().max(1000).optional(),
      noModel: z.boolean().optional(),
      timeout: seconds.optional(),
    }),
    z.strictObject({
      ...common,
      kind: z.literal("ultramath"),
      problem: text.optional().describe("Give this or `file`."),
      file: inProject.optional(),
      statement: inProject
        .optional()
        .describe("A file in the project, with your own Lean statement of the problem."),
      members: z.int().min(1).max(32).optional(),
    }),
    z.strictObject({
      ...common,
      kind: z.literal("quorum"),
      task: text,
      preset: z.enum(presets).optional(),
      checks: z.array(text).max(16).optional(),
      testCommand: text.optional(),
      refactor: z.boolean().optional(),
      rounds: z.int().min(0).max(20).optional(),
    }),
  ])
  .meta({ id: "RunRequest" });
export type RunRequest = z.infer<typeof runRequestSchema>;

export const kinds = ["chat", "prove", "ultramath", "quorum", "ask"] as const;
export type Kind = (typeof kinds)[number];

/** The first two are live: the run has processes. `idle` is a conversation that waits for a message. */
const statuses = ["running", "idle", "finished", "failed", "cancelled", "interrupted"] as const;
export type RunStatus = (typeof statuses)[number];
export const isLive = (status: RunStatus): boolean => status === "running" || status === "idle";

/** Paths of the host are left out of all that the API gives. */
type Public<Value> = Omit<Value, "out" | "track" | "folder" | "report" | "project">;

/** How the work stands now. */
export type RunView =
  | { kind: "chat"; status: Public<Status> }
  | { kind: "prove"; tree: Outline[] }
  | {
      kind: "ultramath";
      team?: TeamStatus;
      entries: Entry[];
      reports: MemberReport[];
      target?: Setup["target"];
    }
  | { kind: "quorum"; team?: TeamStatus }
  | { kind: "ask" };

export type RunResult =
  | ({ kind: "prove" } & ProofResult)
  | ({ kind: "ultramath"; markdown: string } & Public<Outcome>)
  | ({ kind: "quorum"; patch: string } & Public<QuorumResult>)
  | ({ kind: "ask" } & Public<Answer>);

const attemptSchema = z.object({
  by: z.string(),
  status: z.enum(statuses),
  began: time,
  ended: time.optional(),
  /** The kernel's runs, the main one first. */
  records: z.array(z.object({ id: z.string(), open: z.boolean() })),
});

export const runSchema = z
  .object({
    id: z.string(),
    project: z.string(),
    kind: z.enum(kinds),
    title: z.string().describe("The start of its prompt, task or problem."),
    status: z.enum(statuses),
    ok: z.boolean().optional().describe("Of a finished run: it proved, verified or was accepted."),
    error: z.string().optional(),
    startedBy: z.string(),
    created: time,
    updated: time,
    seconds: z
      .number()
      .describe("The time that it has been running, without idle time or gaps between attempts."),
    spent: z.int(),
    budget: z.int().describe("What it had spent before its latest attempt, and that attempt's allowance."),
    attempts: z.array(attemptSchema),
  })
  .meta({ id: "Run" });
export type Run = z.infer<typeof runSchema>;

export const runDetailSchema = runSchema
  .extend({
    request: described<RunRequest>("What started it.").optional(),
    view: described<RunView>("How the work stands.").optional(),
    result: described<RunResult>("What the command of the same name prints with --json.").optional(),
  })
  .meta({ id: "RunDetail" });
export type RunDetail = z.infer<typeof runDetailSchema>;

export const messageSchema = z.object({
  id: z.int().describe("Counts from 1 in each run."),
  by: z.string(),
  text: z.string(),
  at: time,
  state: z.enum(["queued", "working", "answered", "dropped"]),
  answer: z.string().optional(),
  error: z.string().optional().describe("Its turn failed or was stopped, for this reason."),
});
export type Message = z.infer<typeof messageSchema>;

/** What the work itself reports: the runtime's own events, with secrets masked. */
export type WorkEvent =
  | QuorumEvent
  | Happening
  | SearchEvent
  /** A chat's turn has ended. `message` is the one that it answered. */
  | ({ type: "turn"; message: number; patch: string; omitted: string[] } & Omit<
      Public<TurnResult>,
      "conversation"
    >);

export type ServerEvent =
  | { type: "status"; run: string; status: RunStatus; attempt: number; by?: string; error?: string }
  /** A person's message has been stored. The agent's `user` event repeats it once its turn begins. */
  | { type: "message"; message: number; by: string; text: string }
  | { type: "approval"; approval: string; state: InboxItem["state"]; by?: string; summary: string }
  | { type: "revoked"; by: string; holder: string; name: string }
  | { type: "result"; result: RunResult };

/** The `data` of a server-sent event. Its `event` is `type`, and its `id` counts from 1 in each run. */
export type RunEvent = (WorkEvent | ServerEvent) & { elapsed_seconds: number; at: string };

export type ExactCall = Omit<Approval, "signal"> & {
  /** Each of these texts stands for one path of the host or one of its keys. No other text in the call does. */
  standIns?: string[];
};

export const inboxItemSchema = z
  .object({
    id: z.string(),
    project: z.string(),
    run: z.string(),
    startedBy: z.string(),
    call: described<ExactCall>(
      "The whole call, with its `digest`. Secrets in it are masked, unless `mayDecide`.",
    ),
    state: z.enum(["waiting", "approved", "rejected", "expired", "withdrawn"]),
    asked: time,
    expires: time,
    decidedBy: z.string().optional(),
    mayDecide: z.boolean(),
  })
  .meta({ id: "Approval" });
export type InboxItem = z.infer<typeof inboxItemSchema>;

export const pageLimit = z.coerce.number().int().min(1).max(200).default(100);

export const inboxFilterSchema = z.object({
  state: inboxItemSchema.shape.state.optional(),
  project: projectName.optional(),
  run: z.string().max(128).optional(),
  before: z.string().max(128).optional().describe("The id of the last approval on the page before."),
  limit: pageLimit,
});
export type InboxFilter = z.infer<typeof inboxFilterSchema>;

export const decisionSchema = z.strictObject({
  approved: z.boolean(),
  digest: z.string().max(128).describe("Of the call that you read."),
  reason: z.string().max(2000).optional(),
});
export type Decision = z.infer<typeof decisionSchema>;

export const undoneSchema = z.object({
  restored: z.array(z.string()),
  left: z.array(z.string()).describe("They have been changed again since, or could not be kept."),
});

export const revokedSchema = z.object({ holder: z.string(), name: z.string() });

const capabilitySchema = z.object({
  id: z.string(),
  name: z.string(),
  parent: z.string().nullable(),
  service: z.string(),
  ops: z.array(z.string()),
  scope: z.array(z.string()),
  except: z.array(z.string()),
  ask: z.array(z.string()),
  loan: z.boolean(),
  expiresAt: time.nullable(),
  budgets: z
    .array(z.object({ counter: z.string(), ceiling: z.number(), spent: z.number(), reserved: z.number() }))
    .describe("For each counter, the tightest of its own and its ancestors'."),
});

export const treeSchema = z
  .object({
    kernels: z.array(
      z.object({
        records: z.string(),
        processes: z.array(
          z.object({
            path: z
              .string()
              .describe("Its parent's path, a slash and its name. Services are under _services/."),
            program: z.string(),
            isolation: z.string(),
            calls: z.int().describe("In flight."),
            capabilities: z.array(capabilitySchema),
          }),
        ),
      }),
    ),
  })
  .meta({ id: "Tree" });
export type Tree = z.infer<typeof treeSchema>;
