/** The operator's settings, which every project's runs start from. */
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createView, examineSystem } from "../../kernel/sandbox/view.ts";
import { SetupError } from "../errors.ts";
import { cacheFolder, contains, inPackage, namesOf, realPath, shown } from "../places.ts";
import { keysOf } from "../secrets/own-keys.ts";
import { keyFilesOf, keyVariablesOf, readSettings, userSettingsFile } from "../settings/file.ts";
import { chooseModels, keyVariable, type ModelChoice, withUsualKey } from "../settings/models.ts";
import type { Settings } from "../settings/schema.ts";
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

/** A run sends that key to the server of its main model if that has none, and here a member chooses the model. */
export function requireOneServerForUsualKey({ models = {} }: Settings): void {
  const users = Object.entries(models).filter(
    ([, endpoint]) => withUsualKey(endpoint).keyEnv === keyVariable,
  );
  const [unasked] = users.findLast(([, { keyEnv }]) => !keyEnv) ?? [];
  if (unasked !== undefined && new Set(users.map(([, { baseUrl }]) => baseUrl)).size > 1)
    throw new SetupError(
      `${keyVariable} would go to several model servers, among them that of "${unasked}". Put the key in another variable, and name that in "keyEnv" of the models that need it.`,
    );
}

export function withChosenModel(settings: Settings, flags: ModelChoice): Settings {
  if ((flags.baseUrl ?? flags.model ?? flags.contextWindow) === undefined) return settings;
  const { main, endpoints } = chooseModels(settings, flags, []);
  return { ...settings, model: main, models: { ...settings.models, ...endpoints } };
}

/** Throws a `SetupError` if they, or the place of the state folder `root`, would let one project see another or a key. */
export function operatorSettings(flags: SettingsFlags, root: string) {
  const file = resolve(flags.settings ?? userSettingsFile());
  const read = flags.settings !== undefined || existsSync(file) ? readSettings(file, dirname(file)) : {};
  const settings = withChosenModel(read, flags);
  // Of the file, since a model that the flags replace still has its key on the disk.
  const keyFiles = keyFilesOf(read, file);
  const privateFiles = [...keyFiles, file, ...(flags.config ? [resolve(flags.config)] : [])];
  requireSound(settings, { root, privateFiles }, keyFiles);
  requireOneServerForUsualKey(settings);
  return { settings, privateFiles, keys: () => keysOf({ settings, keyFiles: keyFilesOf(settings) }) };
}
