/** The workers of one search. To the search, a worker is a function from an assignment to an outcome. */
import type { Assignment, Outcome, WorkerArgs } from "../../agents/prover/interface.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { Child, Grants, ProgramContext } from "../../sdk/types.ts";
import type { Board, Seat } from "./board.ts";
import { programs } from "./plan.ts";

export type Sharing = Pick<Seat, "plans" | "announce">;
export type Crew = ReturnType<typeof createCrew>;

interface Worker {
  child: Promise<Child>;
  /** Rejects when it has ended. */
  gone: Promise<never>;
  next: PromiseWithResolvers<Assignment | undefined>;
  job?: Sharing & { submit(outcome: Outcome): void };
}

export function createCrew(context: ProgramContext, board: Board, args: WorkerArgs, label: string) {
  const { handles } = context;
  const scope = [args.problem];
  const grants: Grants = {
    lean: { from: "lean", ops: ["explore"], scope },
    board: { from: board.handle, scope },
    ...(args.model !== undefined && handles.model && { model: { from: handles.model, scope: [args.model] } }),
  };
  const workers = new Map<string, Worker>();
  let hired = 0;

  function hire(): Worker {
    const as = `${label}-worker-${++hired}`;
    const path = `${context.process}/${as}`;
    const child = context.spawn(programs.worker, { as, args, grants });
    const gone = child
      .then((started) => started.wait())
      .then(() => "it returned", messageOf)
      .then((why) => {
        workers.delete(path);
        board.seats.delete(path);
        throw new Error(why);
      });
    gone.catch(() => {});
    const worker: Worker = { child, gone, next: Promise.withResolvers() };
    workers.set(path, worker);
    board.seats.set(path, {
      async take() {
        const assignment = await worker.next.promise;
        if (assignment) worker.next = Promise.withResolvers();
        return assignment;
      },
      plans: () => worker.job?.plans() ?? [],
      announce: (plan) => worker.job?.announce(plan),
      submit: (outcome) => worker.job?.submit(outcome),
    });
    return worker;
  }

  return {
    /** Throws if the worker ends first. */
    async run(assignment: Assignment, sharing: Sharing): Promise<Outcome> {
      const worker = [...workers.values()].find(({ job }) => !job) ?? hire();
      const { promise, resolve } = Promise.withResolvers<Outcome>();
      worker.job = { ...sharing, submit: resolve };
      worker.next.resolve(assignment);
      const outcome = await Promise.race([promise, worker.gone]);
      worker.job = undefined;
      return outcome;
    },
    /** An idle one returns by itself, so that the records show an end and not a failure. */
    async [Symbol.asyncDispose](): Promise<void> {
      const leaving = [...workers.values()].map(async ({ job, next, child, gone }) => {
        if (job) await (await child).kill();
        else next.resolve(undefined);
        await gone;
      });
      await Promise.allSettled(leaving);
    },
  };
}
