/** The operator's settings, which every project's runs start from. */
import { dirname, resolve } from "node:path";
import { createView, examineSystem } from "../../kernel/sandbox/view.ts";
import { isWritten } from "../config/misnamed.ts";
import { SetupError } from "../errors.ts";
import { cacheFolder, contains, inPackage, namesOf, realPath, shown } from "../places.ts";
import { keyFilesOf, keyVariablesOf, readSettings, userSettingsFile } from "../settings/file.ts";
import {
  keyVariable,
  type ModelChoice,
  requireOneServerForUsualKey,
  withChosenModel,
} from "../settings/models.ts";
import type { Settings } from "../settings/schema.ts";
import { keysIn } from "./keys.ts";
import { placesOf, projectsFolderOf } from "./places.ts";
import { anyProject, faultOf, type Guarded, shownBy, writableOutside } from "./projects/paths.ts";

export interface SettingsFlags extends ModelChoice {
  /** Takes the place of the user's file. */
  settings?: string;
  /** The path of `server.json`. */
  config?: string;
}

/** What sandboxes are made of, whatever they are granted: the system, Node, this package and fetched toolchains. */
function seenBySandboxes(): string[] {
  const [system, view] = [examineSystem([]), createView()];
  for (const add of [system.addFolders, system.addNode, system.addNetwork]) add(view);
  const mounted = view.options().filter((_, at, all) => all[at - 1]?.startsWith("--ro-bind"));
  return [...mounted, inPackage("dist"), cacheFolder()].map(realPath);
}

/** A run's own checks know only its project, and only the keys that it uses. These are for the whole server. */
function requireSound(settings: Settings, guarded: Guarded, keyFiles: string[]): void {
  const { root, privateFiles } = guarded;
  const seen = seenBySandboxes();
  for (const path of [root, ...keyFiles.map(realPath)]) {
    const around = seen.find((folder) => contains(folder, path));
    if (around)
      throw new SetupError(
        `${shown(path)} lies in ${around}, which sandboxes can read. Move it, such as to /var/lib/nucleus.`,
      );
  }
  const exposed = privateFiles.flatMap(namesOf).find((path) => contains(projectsFolderOf(root), path));
  if (exposed) throw new SetupError(`${shown(exposed)} lies among the projects' files. Move it.`);

  const { files } = placesOf(root, anyProject);
  const paths = shownBy(settings);
  for (const path of paths) {
    const fault = faultOf(path, files, guarded, writableOutside(paths, files));
    if (fault) throw new SetupError(`"${path.written}" in the settings ${fault}.`);
  }
  const passed = [keyVariable, ...keyVariablesOf(settings)].find((name) => settings.env?.includes(name));
  if (passed)
    throw new SetupError(`"env" in the settings lists ${passed}, a key, which no command may have.`);
}

/** Throws a `SetupError` if they, or the place of the state folder `root`, would let one project see another or a key. */
export function operatorSettings(flags: SettingsFlags, root: string) {
  const file = resolve(flags.settings ?? userSettingsFile());
  const read = flags.settings !== undefined || isWritten(file) ? readSettings(file, dirname(file)) : {};
  const settings = withChosenModel(read, flags);
  // Of the file, since a model that the flags replace still has its key on the disk.
  const keyFiles = keyFilesOf(read, file);
  const privateFiles = [...keyFiles, file, ...(flags.config ? [resolve(flags.config)] : [])];
  requireSound(settings, { root, privateFiles }, keyFiles);
  requireOneServerForUsualKey(settings);
  return { settings, privateFiles, keys: () => keysIn(settings) };
}
