/** Removes what deleted runs left in their project's state folder. Every step can be taken twice. */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { sealName } from "../../../kernel/audit/seal.ts";
import { openHistory } from "../../chat/history.ts";
import { trackOf } from "../../chat/track.ts";
import { removeFolder } from "../../folders.ts";
import { placeOf } from "../../memory/place.ts";
import { forgetConversation } from "../../memory/queue.ts";
import { openStore as openMemory } from "../../memory/store.ts";
import { openStore as openSearches } from "../../prove/store.ts";
import { openStore as openExplorations } from "../../ultramath/store.ts";
import { keptFolderOf, placesOf, recordsFolderOf, scratchFolderOf } from "../places.ts";
import { tryLock } from "./lock.ts";

/** An empty name would stand for the folder of all of them. */
const plainName = z.string().regex(/^\w[\w-]*$/);

const removalSchema = z.object({
  run: plainName,
  project: plainName,
  records: z.array(plainName),
  search: plainName.optional(),
});
export type Removal = z.infer<typeof removalSchema>;

/** What a command created at an `except` is kept under the id that the seal gives the run. */
function kernelRunIn(folder: string): string | undefined {
  try {
    return plainName.parse(JSON.parse(readFileSync(join(folder, sealName), "utf8")).run);
  } catch {
    return undefined;
  }
}

async function eraseSearch(state: string, search: string): Promise<void> {
  using store = openSearches(state);
  // A search that has just begun on the same problem owns the tree now.
  using held = await tryLock(`${state}/${search}`);
  if (held) store.remove(search);
}

/** Whatever says where the rest is goes last. */
async function eraseRun(root: string, removal: Removal): Promise<void> {
  const { run, project, records, search } = removalSchema.parse(removal);
  const places = placesOf(root, project);
  const { state, files } = places;
  using history = openHistory(state, false);
  using explorations = openExplorations(state, false);
  using memory = openMemory(placeOf({ project: files, stateFolder: state, settings: {} }));
  // A conversation has the id of its run.
  forgetConversation(memory, run);
  history.remove(run);
  if (search) await eraseSearch(state, search);
  for (const folder of [
    dirname(trackOf(state, run)),
    keptFolderOf(places, run),
    scratchFolderOf(places, run),
  ])
    await removeFolder(folder);
  for (const id of records) {
    const folder = recordsFolderOf(root, project, id);
    for (const exploration of explorations.recordedIn(folder)) {
      await removeFolder(join(state, "ultramath", plainName.parse(exploration)));
      explorations.remove(exploration);
    }
    const kernelRun = kernelRunIn(folder);
    if (kernelRun) await removeFolder(join(state, "aside", kernelRun));
    await removeFolder(join(state, "quorum", id));
    await removeFolder(folder);
  }
}

export async function eraseRemains({ root, removals }: { root: string; removals: Removal[] }): Promise<void> {
  for (const removal of removals) await eraseRun(root, removal);
}
