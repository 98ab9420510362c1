/** Leaves this process with the assignment's settings alone, and with no place that another project's run writes. */

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { makePrivateFolder } from "../../disk.ts";
import { SetupError } from "../../errors.ts";
import { removeFolder } from "../../folders.ts";
import { lock } from "../../lock.ts";
import { contains, defaultStateFolder, realPath } from "../../places.ts";
import { userSettingsFile } from "../../settings/file.ts";
import { keptFolderOf, type ProjectPlaces, scratchFolderOf } from "../places.ts";
import { faultOf, shownBy } from "../projects/paths.ts";
import type { Assignment } from "../runs/protocol.ts";

/** An attempt that has lost its server is gone well within this. */
const lockWaitMs = 30_000;

export const serverFolderOf = ({ folder }: ProjectPlaces): string => dirname(dirname(folder));

/** Held until this process ends. */
async function awaitEarlierAttempt({ places, run }: Assignment, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + lockWaitMs;
  for (;;) {
    try {
      await lock(keptFolderOf(places, run), "an earlier attempt of this run is still ending. Try again.");
      return;
    } catch (error) {
      if (!(error instanceof SetupError) || Date.now() > deadline) throw error;
      await sleep(50, undefined, { signal });
    }
  }
}

/** The last line of defence, for whatever the operator's settings name: a tool's paths as much as an agent's. */
function requireApart({ places, settings }: Assignment): void {
  const guarded = { root: serverFolderOf(places), privateFiles: [userSettingsFile()] };
  if (shownBy(settings).some((path) => faultOf(path, places.files, guarded, [])))
    throw new SetupError(
      "a path in the settings or in the project's ceiling leads to the server's own files. An operator must take it out.",
    );
}

/** Gives the removal of its temporary files. */
export async function isolate(assignment: Assignment, signal: AbortSignal): Promise<() => Promise<void>> {
  const { places, run } = assignment;
  requireApart(assignment);
  // Only a record there could make a project's own settings or tools count.
  if (existsSync(join(places.state, "trust")))
    throw new SetupError(
      "a server trusts no project's files. An operator must remove the project's state/trust.",
    );
  await awaitEarlierAttempt(assignment, signal);

  const [nowhere, scratch] = [join(places.state, "nothing"), scratchFolderOf(places, run)];
  // Agents are kept out of that folder, and so would be kept out of the project.
  if (contains(realPath(defaultStateFolder()), places.files)) process.env.XDG_STATE_HOME = nowhere;
  process.env.XDG_CONFIG_HOME = nowhere;
  process.env.TMPDIR = scratch;
  process.chdir(places.state);
  await removeFolder(scratch);
  makePrivateFolder(scratch);
  return () => removeFolder(scratch);
}
