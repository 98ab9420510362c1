/** What every part of a quorum works with. */
import type { TeamHost } from "../team/host.ts";
import type { Team } from "../team/team.ts";
import type { Copies } from "./copies.ts";
import type { Ledger } from "./ledger.ts";
import type { Loans } from "./loans.ts";
import type { QuorumPlan } from "./plan.ts";
import type { Tree } from "./tree.ts";
import type { Conclusion, QuorumEvent } from "./types.ts";

export interface Site {
  plan: QuorumPlan;
  host: TeamHost;
  team: Team;
  copies: Copies;
  loans: Loans;
  ledger: Ledger;
  /** Frozen before any agent started. */
  original: Tree;
  /** Aborts when the work is over. */
  signal: AbortSignal;
  /** Ends the work at once. */
  end(conclusion: Conclusion): void;
  /** For work that goes on after its tool has answered. The quorum waits for it, and ends if it throws. */
  background(work: Promise<void>): void;
  emit(event: QuorumEvent): void;
}
