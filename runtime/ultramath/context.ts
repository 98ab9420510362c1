import { promptsOf } from "../prompts.ts";
import type { TeamHost } from "../team/host.ts";
import type { Team } from "../team/team.ts";
import type { openLean } from "./lean.ts";
import type { Reach } from "./reach.ts";
import type { Exploration } from "./store.ts";

export const prompt = promptsOf("ultramath");

/** What the parts of a running exploration share. */
export interface Context extends Exploration {
  host: TeamHost;
  team: Team;
  reach: Reach;
  /** Nothing where Lean is not set up. */
  lean?: ReturnType<typeof openLean>;
  /** Aborts when a report is accepted, or the run is stopped. */
  over: AbortController;
  /** Tells the members who are at work, but for one. */
  tellMembers(text: string, but?: string): void;
}
