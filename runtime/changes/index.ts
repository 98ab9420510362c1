/** What the last turn did to the project, by whatever means: the folder is compared, not the calls. */
import { messageOf } from "../../sdk/errors.ts";
import { Refused } from "../errors.ts";
import { patchOf } from "./patch.ts";
import { restore } from "./restore.ts";
import { type Change, changesBetween, createCamera, type Snapshot } from "./snapshot.ts";

const progressMs = 2000;

export function trackChanges(
  project: string,
  stateFolder: string,
  say: (message: string) => void = () => {},
) {
  const camera = createCamera(project, stateFolder);
  /** A string says why there is nothing. */
  let last: Change[] | string = "no turn has ended since this chat began";

  async function take(how: { signal?: AbortSignal; skipsTheSame?: boolean }): Promise<Snapshot | string> {
    let saidAt = Date.now();
    function onProgress(entries: number): void {
      if (Date.now() - saidAt < progressMs) return;
      saidAt = Date.now();
      say(`noting the state of the project's files: ${entries} so far`);
    }
    return camera
      .take({ ...how, onProgress })
      .catch((error) => `the turn's changes are not known: ${messageOf(error)}`);
  }

  function changes(): Change[] {
    if (typeof last === "string") throw new Refused(`${last}.`);
    return last;
  }

  return {
    [Symbol.dispose]: camera[Symbol.dispose],
    paths: () => changes().map(({ path }) => path),
    async around<Result>(turn: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
      const before = await take({ signal });
      const result = await turn();
      const after = typeof before === "string" ? before : await take({ skipsTheSame: true });
      last =
        typeof before === "string" || typeof after === "string"
          ? String(after)
          : changesBetween(before, after);
      return result;
    },
    diff: (leftOut: ReadonlySet<string> = new Set()) =>
      patchOf(
        changes().filter(({ path }) => !leftOut.has(path)),
        camera,
      ),
    async undo() {
      const result = restore(changes(), await camera.take(), camera);
      last = "the last turn has been undone";
      return result;
    },
  };
}
