/** A worker's own settings and folders. Each attempt gets a state folder of its own, so no two jobs share a history. */

import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { isSeenByCommands } from "../batch/view.ts";
import { surroundingsOf } from "../chat/plan.ts";
import type { AgentOptions } from "../chat/types.ts";
import { makePrivateFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { removeFolder } from "../folders.ts";
import { lock } from "../lock.ts";
import { contains, defaultStateFolder, realPath, shown } from "../places.ts";
import { newRunId } from "../run.ts";
import { loadSealKey, sealKeyFile } from "../seal-key.ts";
import { requireOneServerForUsualKey, temporalKeyVariable, withChosenModel } from "../settings/models.ts";
import type { Settings } from "../settings/schema.ts";
import { jobFolder } from "./folder.ts";
import { idSchema } from "./format.ts";
import { absolute } from "./needs.ts";

export interface HostOptions extends AgentOptions {
  shared: string;
  keyFiles: string[];
}

/** The default suits one machine. Throws a `SetupError`. */
export function sharedFolderOf(written: string | undefined): string {
  const folder = realPath(resolve(written ?? join(defaultStateFolder(), "shared")));
  try {
    makePrivateFolder(folder);
    // As a result is written, so that a folder without hard links fails now and not after each task.
    const probe = `.probe-${newRunId()}`;
    jobFolder(folder).write(probe, "probe", true);
    rmSync(join(folder, probe));
  } catch (error) {
    throw new SetupError(
      `the shared folder ${shown(folder)} cannot be used: ${messageOf(error)}. Name another with --shared.`,
    );
  }
  return folder;
}

export function requireUnseen(folder: string, settings: Settings, advice: string): void {
  if (isSeenByCommands(folder, settings))
    throw new SetupError(
      `${shown(folder)} is shown to every command, so tasks would see each other. ${advice}`,
    );
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => idSchema.safeParse(name).success);
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}

export type Host = Awaited<ReturnType<typeof openHost>>;

export async function openHost({ shared, keyFiles, ...options }: HostOptions) {
  const loaded = await surroundingsOf(options);
  const { stateFolder } = loaded;
  const settings = withChosenModel(loaded.settings, options);
  requireOneServerForUsualKey(settings);
  if (settings.env?.includes(temporalKeyVariable))
    throw new SetupError(
      `"env" in the settings lists ${temporalKeyVariable}, a key, which no task may have.`,
    );
  const key = loadSealKey(stateFolder);
  // A lock is one host's, so where hosts share a home folder, another's workers would all seem killed.
  const workers = join(stateFolder, "workers", encodeURIComponent(hostname()));
  const scratchOf = (worker: string) => join(realPath(tmpdir()), `nucleus-worker-${worker}`);

  /** The records of all that ran here stay here too. */
  async function retire(attemptState: string): Promise<void> {
    makePrivateFolder(join(stateFolder, "runs"));
    for (const run of namesIn(join(attemptState, "runs")))
      renameSync(join(attemptState, "runs", run), join(stateFolder, "runs", run));
    await removeFolder(attemptState);
  }
  async function clearAfter(worker: string): Promise<void> {
    for (const attempt of namesIn(join(workers, worker))) await retire(join(workers, worker, attempt));
    await removeFolder(scratchOf(worker));
    await removeFolder(join(workers, worker));
  }

  const id = newRunId();
  const scratch = scratchOf(id);
  requireUnseen(shared, settings, "Name another folder with --shared.");
  requireUnseen(scratch, settings, "Set TMPDIR to another folder.");
  const hidden = [shared, stateFolder, scratch, ...keyFiles];
  const { read = [], write = [] } = settings.grants ?? {};
  const shows = absolute(loaded.project, [...read, ...write]).find((path) =>
    hidden.some((folder) => contains(folder, realPath(path))),
  );
  if (shows) throw new SetupError(`the settings grant ${shows}, which holds other tasks or keys. Remove it.`);

  for (const worker of namesIn(workers)) {
    // The lock is free if that worker was killed.
    const release = await lock(join(workers, worker), "").catch(() => undefined);
    if (release) await clearAfter(worker).finally(release);
  }
  const release = await lock(join(workers, id), "");
  makePrivateFolder(join(workers, id));
  mkdirSync(scratch, 0o700);

  return {
    ...{ ...loaded, settings, key, shared, hidden },
    keyFiles: [...loaded.keyFiles, ...keyFiles],
    name: `${hostname()}:${process.pid}`,
    leanProject: options.leanProject && realPath(resolve(options.leanProject)),
    warn: options.onWarning ?? (() => {}),
    openAttempt(attempt: string) {
      const [state, work] = [join(workers, id, attempt), join(scratch, attempt)];
      for (const folder of [state, work]) mkdirSync(folder, 0o700);
      symlinkSync(dirname(sealKeyFile(stateFolder)), dirname(sealKeyFile(state)));
      return {
        ...{ state, work },
        [Symbol.asyncDispose]: async () => void (await Promise.all([retire(state), removeFolder(work)])),
      };
    },
    [Symbol.asyncDispose]: () => clearAfter(id).finally(release),
  };
}
