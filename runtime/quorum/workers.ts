/** Investigators and implementers: each has one task, a fresh context, and no way to delegate. */
import * as z from "zod";
import type { Ending } from "../../agents/loop/interface.ts";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import { channelLimits } from "../team/channel.ts";
import { textSchema } from "../team/channel-tools.ts";
import { afterFailure, canGoOn, mostFailures } from "../team/lead.ts";
import type { Seat } from "../team/seat.ts";
import { clipped } from "../text.ts";
import type { Acceptance } from "./acceptance.ts";
import type { Assignments } from "./assignments.ts";
import { prompt, termsFor } from "./roles.ts";
import type { Site } from "./site.ts";

export const workerLimits = { atOnce: 8, inAll: 64 } as const;

export const workerSchema = z.strictObject({
  role: z.enum(["investigator", "implementer"]),
  task: textSchema.describe("All that it needs to know. It sees nothing of your conversation."),
  paths: z
    .array(z.string().min(1).max(1000))
    .max(40)
    .optional()
    .describe(
      "What an implementer may write. End a folder with /. To remove or rename a file, it needs the folder.",
    ),
});

type Wanted = z.infer<typeof workerSchema>;
export type Worker = Required<Wanted> & { name: string };

export interface Report {
  name: string;
  ok: boolean;
  text: string;
}

/** One task. An agent that crashes is started again, a few times. */
export async function carryOut(seat: Seat, task: string, signal: AbortSignal): Promise<Ending> {
  let ending = await seat.prompt(task, signal);
  for (let failures = 1; canGoOn(ending) && failures < mostFailures; failures++)
    ending = await seat.prompt(afterFailure(ending), signal);
  return ending;
}

export type Workers = ReturnType<typeof createWorkers>;

export function createWorkers(site: Site, acceptance: Acceptance, assignments: Assignments) {
  const { plan, team, loans, signal } = site;
  const counts = { investigator: 0, implementer: 0 };
  /** The steps of each call that is under way. */
  const batches = new Set<Worker[][]>();
  const ended = new WeakSet<Wanted>();

  function requireRoom(steps: Wanted[][]): void {
    const widthOf = (batch: Wanted[][]) =>
      Math.max(...batch.map((step) => step.filter((worker) => !ended.has(worker)).length));
    if ([...batches, steps].reduce((sum, batch) => sum + widthOf(batch), 0) > workerLimits.atOnce)
      throw new NucleusError(
        "limit",
        `at most ${workerLimits.atOnce} workers run at once. Wait for some to end`,
      );
    if (counts.investigator + counts.implementer + steps.flat().length > workerLimits.inAll)
      throw new NucleusError("limit", `a quorum has at most ${workerLimits.inAll} workers in all`);
  }

  async function work(worker: Worker, earlier: Report[]): Promise<Ending> {
    const { name, role, task } = worker;
    const open = role === "implementer" ? await assignments.open(worker, signal) : undefined;
    const files = open ? loans.writing(open.scope, open.except) : loans.reading;
    const terms = () => termsFor(role, plan.preset, { name, files, served: ["channel_post"] });
    const seat = team.hire({ name, purpose: task.replace(/\s+/g, " "), terms });
    const results = earlier.map((report) => JSON.stringify({ from: report.name, text: report.text }));
    const brief = [
      prompt("assignment", { task, whole: plan.task, checks: acceptance.describe() }),
      ...(results.length > 0 ? [prompt("earlier", { results: results.join("\n") })] : []),
    ];
    try {
      return await carryOut(seat, brief.join("\n\n"), signal);
    } finally {
      await seat.dismiss();
      // A job that outlived it could write paths that are another's by then.
      if (open) await seat.revoke();
    }
  }

  return {
    /** Names them, and sets their paths and places aside until `dispose`. It throws before it changes anything. */
    admit(steps: Wanted[][]) {
      requireRoom(steps);
      const next = { ...counts };
      const named = steps.map((step) =>
        step.map(({ role, task, paths = [] }): Worker => {
          if (role === "implementer" && paths.length === 0)
            throw new NucleusError("invalid", 'an implementer needs "paths"');
          if (role === "investigator" && paths.length > 0)
            throw new NucleusError("invalid", 'an investigator is read-only, and takes no "paths"');
          return { name: `${role}-${++next[role]}`, role, task, paths };
        }),
      );
      assignments.reserve(named.map((step) => step.filter(({ paths }) => paths.length > 0)));
      Object.assign(counts, next);
      batches.add(named);
      return {
        steps: named,
        [Symbol.dispose](): void {
          batches.delete(named);
          for (const { name } of named.flat()) assignments.release(name);
        },
      };
    },
    areWorking: () => batches.size > 0,
    /** Never throws. */
    async run(worker: Worker, earlier: Report[]): Promise<Report> {
      const ending = await work(worker, earlier).catch(
        (error): Ending => ({ stop: "failed", answer: "", error: messageOf(error) }),
      );
      assignments.release(worker.name);
      ended.add(worker);
      const ok = ending.stop === "answered";
      const text = ok ? ending.answer : `It did not finish: ${ending.error}.`;
      return { name: worker.name, ok, text: clipped(text, channelLimits.textLength) };
    },
  };
}
