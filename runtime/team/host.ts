/** The run that a team works in: one of its own, or a conversation's. */
import { EventEmitter } from "node:events";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import type { RootGrant } from "../../kernel/core/policy.ts";
import type { DetachedCall, Handle } from "../../sdk/types.ts";
import { type Attended, movedAside, startAttended } from "../attended.ts";
import { askPerson } from "../chat/approvals.ts";
import { forAgent } from "../chat/front.ts";
import { personOf } from "../chat/options.ts";
import { type Plan, planChat, type Surroundings } from "../chat/plan.ts";
import { openSwitchboard, type Switchboard } from "../chat/switchboard.ts";
import { type Memory, offerMemory } from "../memory/offer.ts";
import { offerProver } from "../prove/offer.ts";
import type { TeamOptions } from "./types.ts";

/** What the kernel tells the front. */
export type News = EventEmitter<{ record: [AuditRecord]; adopted: [DetachedCall] }>;

export interface TeamHost {
  switchboard: Switchboard;
  news: News;
  plan: Pick<Plan, "brief" | "agent">;
  /** All that the team's agents can be lent a part of. */
  handles: Handle[];
  memory: Pick<Memory, "sections" | "onReport">;
  /** What the team may spend. */
  tokens?: number;
}

export async function announceAdoptions({ context }: Attended, news: News): Promise<never> {
  for (;;) news.emit("adopted", await context.adopted());
}

export interface TeamFront {
  /** The root process in the records. */
  name: string;
  /** Of the work, over all its runs. It names the team's private memory. */
  id?: string;
  /** Its own, beside those of a conversation. Their names begin with `front-`. */
  grants?: Record<string, RootGrant>;
  /** Tokens that earlier runs of the same work have spent. */
  spent?: number;
  /** The run that this one goes on from. */
  resumes?: string;
}

export function planTeam(
  around: Surroundings,
  options: TeamOptions,
  { name, id, grants = {}, spent = 0, resumes }: TeamFront,
) {
  const person = personOf(options);
  const plan = planChat(
    around,
    { ...options, role: "coder" },
    { about: { person, resumes }, spent, front: { name, grants } },
  );
  const tokens = plan.ceiling === undefined ? undefined : Math.max(0, plan.ceiling - spent);
  return { ...plan, id, around, person, tokens };
}

export type TeamPlan = ReturnType<typeof planTeam>;

/** Disposing of it ends the run, and waits for its seal. */
export async function startTeamHost(
  plan: TeamPlan,
  options: TeamOptions,
): Promise<TeamHost & AsyncDisposable> {
  const { around, person } = plan;
  const { onApproval, onWarning } = options;
  await using undo = new AsyncDisposableStack();
  const news: News = new EventEmitter();
  const attended: Attended = await startAttended(
    plan,
    around.stateFolder,
    {
      onRecord(record) {
        news.emit("record", record);
        if (record.type === "mask" && record.movedTo) onWarning?.(movedAside(record));
      },
      onApproval: onApproval && ((request) => void askPerson(attended, request, onApproval, person)),
    },
    onWarning,
  );
  undo.defer(attended.close);
  void announceAdoptions(attended, news);
  if (plan.offersProver) await offerProver(attended.context, around, options.leanProject);
  const memory = undo.use(
    await offerMemory(attended.context, around, { id: plan.id ?? attended.run.id, onWarning }),
  );
  const switchboard = await openSwitchboard(attended);
  const cleanUp = undo.move();
  return {
    ...{ switchboard, news, plan, memory, tokens: plan.tokens },
    handles: [...forAgent(attended.context), ...memory.handles],
    [Symbol.asyncDispose]: () => cleanUp.disposeAsync(),
  };
}
