/** Starts a composition whose `conversation` program is the caller itself. */
import type { Observers } from "../kernel/kernel.ts";
import type { ProgramContext } from "../sdk/types.ts";
import { type Composition, type LoadOptions, loadComposition } from "./config/load.ts";
import { SetupError } from "./errors.ts";
import { installIsolates } from "./isolates.ts";
import { type Run, startRun } from "./run.ts";

export interface Attended {
  run: Run;
  out: string;
  context: ProgramContext;
  /** Rejects when the run has ended, with the reason. */
  lost: Promise<never>;
  /** Ends the run, and waits for its seal. */
  close(): Promise<void>;
}

/** A composition that a command has made. `file` says what its paths are relative to. */
export interface Startable extends Pick<LoadOptions, "variables" | "modules"> {
  config: object;
  file?: string;
}

export async function loadStartable(
  { config, file = "/--print-config", variables, modules }: Startable,
  stateDir: string,
  say: (progress: string) => void,
): Promise<Composition> {
  if (Number.parseInt(process.versions.node, 10) < 24)
    throw new SetupError(`Nucleus needs Node 24 or later, and this is ${process.version}.`);
  return loadComposition(file, {
    ...{ stateDir, variables, modules },
    text: JSON.stringify(config, null, 2),
    prepareIsolates: () => installIsolates(say),
  });
}

export const movedAside = ({ path, movedTo }: { path: string; movedTo?: string }): string =>
  `${path} appeared while a command ran that may not create it. It is now ${movedTo}`;

export async function startAttended(
  startable: Startable,
  stateDir: string,
  observers: Observers,
  say: (progress: string) => void = () => {},
): Promise<Attended> {
  const composition = await loadStartable(startable, stateDir, say);
  const arrived = Promise.withResolvers<ProgramContext>();
  const finished = Promise.withResolvers<unknown>();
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
    out: composition.out,
    context: await Promise.race([arrived.promise, lost]),
    lost,
    async close() {
      finished.resolve(run.leave?.());
      await run.done;
    },
  };
}
