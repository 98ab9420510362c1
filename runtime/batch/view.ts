/** What a sample may see, around its copy of a workspace. */
import { isAbsolute, normalize, relative, resolve } from "node:path";
import { isSystemPath } from "../../kernel/sandbox/view.ts";
import type { Surroundings } from "../chat/plan.ts";
import { contains, namesOf, realPath } from "../places.ts";
import { fromHome } from "../settings/file.ts";
import type { Settings } from "../settings/schema.ts";
import type { Source } from "./tasks.ts";

export const isSeenByCommands = (path: string, { toolchains = [] }: Settings): boolean =>
  isSystemPath(path) || toolchains.some((folder) => contains(realPath(folder), path));

/** `more` is hidden, beside what the settings hide. */
export function viewFor(loaded: Surroundings, more: string[]) {
  const { project, stateFolder, settings, keyFiles } = loaded;
  const absolute = (written: string) => resolve(project, fromHome(written));
  const { read = [], write = [], except = [] } = settings.grants ?? {};
  const unseen = [...except.map(absolute), ...more];
  const hidden = [...unseen, ...keyFiles, stateFolder].flatMap(namesOf);
  const inEveryCopy = except
    .map((path) => normalize(fromHome(path)).replace(/\/$/, ""))
    .filter((path) => !isAbsolute(path) && !/^\.\.(\/|$)/.test(path));
  // Resolved against a copy, these would lead to its neighbours, or through its links.
  const grants = { ...settings.grants, read: read.map(absolute), write: write.map(absolute) };

  /** What is not copied, relative to the workspace. */
  const hiddenIn = ({ from, isLocal }: Source) => [
    ...inEveryCopy,
    ...hidden.filter((path) => isLocal && contains(from, path)).map((path) => relative(from, path)),
  ];
  const surroundings = (copy: string, source?: Source): Surroundings => ({
    ...loaded,
    project: copy,
    origin: project,
    settings: {
      ...settings,
      grants: { ...grants, except: [...(source ? hiddenIn(source) : inEveryCopy), ...unseen] },
    },
  });
  return { absolute, hidden, hiddenIn, surroundings };
}
