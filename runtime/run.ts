import { randomBytes } from "node:crypto";
import { closeSync, openSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../kernel/audit/payload.ts";
import {
  type Kernel,
  type KernelOptions,
  type Observers,
  type RunResult,
  startKernel,
} from "../kernel/kernel.ts";
import type { GuestSpec } from "../kernel/sandbox/launcher.ts";
import { errnoOf, failure, messageOf } from "../sdk/errors.ts";
import type { ProgramContext } from "../sdk/types.ts";
import type { Composition } from "./config/load.ts";
import { makePrivateFolder } from "./disk.ts";
import { SetupError } from "./errors.ts";
import type { FrontProgram } from "./front.ts";
import { launcherFor } from "./host.ts";
import { tidyAfterTheDead, withNotes } from "./leftovers.ts";
import { claimOutFolder } from "./out-folder.ts";
import { loadSealKey } from "./seal-key.ts";

export interface Overseen extends Kernel {
  /** Called as the front's own program is about to end. It gives what that program returns. */
  leave?(): unknown;
}

/** Stands between each run of this process and `startKernel`. */
type Overseer = (options: KernelOptions) => Promise<Overseen>;

let overseer: Overseer | undefined;

/**
 * For a process that answers for all its runs. It is ambient so that none can be missed: a prover, a verifier or a
 * consolidation starts a run of its own from deep inside another.
 */
export function oversee(given: Overseer): void {
  overseer = given;
}

/** Then the person has no terminal here, and is not shown where things are on the host. */
export const isOverseen = (): boolean => overseer !== undefined;

export interface Run extends Overseen {
  id: string;
  /** Where the run that was in `out` has gone. */
  earlier?: string;
}

/** Sorts by time, such as `20260131T093000Z-1a2b3c4d`. */
export const newRunId = () =>
  `${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}-${randomBytes(4).toString("hex")}`;

const hashes = (guests: ReadonlyMap<string, GuestSpec>) =>
  Object.fromEntries([...guests].map(([name, { code }]) => [name, sha256(code)]));

const resourcesOf = ({ guests }: Composition) =>
  Object.fromEntries(
    [...guests.service].map(([name, { mounts, log }]) => {
      const folders = mounts
        .filter(({ source }) => source !== log)
        .map(({ source, write = false }) => ({ path: source, write }));
      return [name, { folders, accessLog: log }];
    }),
  );

function createLog(file: string): void {
  makePrivateFolder(dirname(file));
  closeSync(openSync(file, "a", 0o600));
}

/** Throws a `SetupError` if the run cannot begin. After that, faults arrive through `done`. */
export async function startRun(
  composition: Composition,
  observers: Observers = {},
  front?: (context: ProgramContext) => Promise<unknown>,
): Promise<Run> {
  const ended = Promise.withResolvers<RunResult>();
  // A kernel that cannot record cannot reply either, and the front would wait for ever.
  const conversation: FrontProgram | undefined =
    front &&
    ((context, sever) => {
      void ended.promise.then(({ fault }) => fault && sever(failure("unavailable", fault.reason)));
      return front(context);
    });
  const { out, policy, guests } = composition;
  // The one that builds Lean's helper keeps no records, and sees nothing of anybody's.
  const through = dirname(out) === join(composition.stateFolder, "runs") ? overseer : undefined;
  // A ledger then has one name for a run and its folder.
  const id = through ? basename(out) : newRunId();
  using undo = new DisposableStack();
  await tidyAfterTheDead(composition.stateFolder);
  const launcher = await withNotes(composition, (noted) => launcherFor(noted, id, conversation));
  undo.defer(() => void launcher.close());
  const key = loadSealKey(composition.stateFolder);
  const { earlier, release } = await claimOutFolder(out, id);
  undo.defer(release);
  try {
    const code = { programs: hashes(guests.program), services: hashes(guests.service) };
    for (const file of composition.accessLogs) createLog(file);
    const kernel = await (through ?? startKernel)({
      run: id,
      folder: out,
      key,
      policy,
      code,
      composition: { ...composition.source, services: resourcesOf(composition) },
      launcher,
      clock: Date.now,
      ...observers,
    });
    undo.move();
    ended.resolve(kernel.done);
    return { ...kernel, id, earlier, done: kernel.done.finally(release) };
  } catch (error) {
    throw errnoOf(error)
      ? new SetupError(`the records or an access log cannot be written: ${messageOf(error)}`)
      : error;
  }
}
