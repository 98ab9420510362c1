/** What the workflows take and call. Their bundle runs in Temporal's sandbox, so this imports types alone. */
import type { JobName, TaskName } from "../runtime/jobs/transport.ts";

export interface Timing {
  /** A worker that is silent for this long is taken for lost. */
  lostAfterMs: number;
}

export interface JobOrder extends JobName, Timing {
  total: number;
  pageSize: number;
  concurrency?: number;
}

export interface HelpOrder extends TaskName, Timing {}

export interface Activities {
  /** Gives why the worker refuses the job, if it does. */
  runTask(order: HelpOrder): Promise<string | undefined>;
  giveUp(name: TaskName, why: string): Promise<string | undefined>;
  helpTask(order: HelpOrder): Promise<string | undefined>;
}

/** The updates of a helper's workflow. */
export const updates = { ready: "ready", ask: "ask", take: "take" } as const;

export const workflowIdOf = ({ job }: JobName): string => `nucleus-${job}`;
