/** Starts a composition whose `conversation` program is the caller itself. */
import type { Observers } from "../../kernel/kernel.ts";
import type { ProgramContext } from "../../sdk/types.ts";
import { loadComposition } from "../config/load.ts";
import { SetupError } from "../errors.ts";
import { type Run, startRun } from "../run.ts";
import { setUp } from "../setup.ts";

export interface Attended {
  run: Run;
  context: ProgramContext;
  /** Rejects when the run has ended, with the reason. */
  lost: Promise<never>;
  /** Ends the run, and waits for its seal. */
  close(): Promise<void>;
}

export async function startAttended(
  { config, variables }: { config: object; variables?: Record<string, string> },
  stateDir: string,
  observers: Observers,
  say: (progress: string) => void = () => {},
): Promise<Attended> {
  if (Number.parseInt(process.versions.node, 10) < 24)
    throw new SetupError(`Nucleus needs Node 24 or later, and this is ${process.version}.`);
  const composition = await loadComposition("/--print-config", {
    stateDir,
    variables,
    text: JSON.stringify(config, null, 2),
    prepareIsolates: async () => void (await setUp("isolates", say)),
  });
  const arrived = Promise.withResolvers<ProgramContext>();
  const finished = Promise.withResolvers<void>();
  const run = await startRun(composition, observers, (context) => {
    arrived.resolve(context);
    return finished.promise;
  });
  const lost = run.done.then(({ fault }) => {
    throw fault?.host
      ? new SetupError(fault.reason)
      : new Error(fault?.reason ?? "the conversation has been closed");
  });
  lost.catch(() => {});
  return {
    run,
    context: await Promise.race([arrived.promise, lost]),
    lost,
    async close() {
      finished.resolve();
      await run.done;
    },
  };
}
