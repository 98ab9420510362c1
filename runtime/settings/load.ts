/** The user's file, then the project's, then what the caller names. */
import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { toolNames } from "../../agents/loop/interface.ts";
import { suggest } from "../config/document.ts";
import { isWritten, lookalikeAdvice } from "../config/misnamed.ts";
import { SetupError } from "../errors.ts";
import { realPath, shown } from "../places.ts";
import { fromHome, keyFilesOf, projectSettingsFile, readSettings, userSettingsFile } from "./file.ts";
import { withSoundPaths } from "./paths.ts";
import type { Settings } from "./schema.ts";
import { trustedSettings } from "./trust.ts";

export interface LoadedSettings {
  settings: Settings;
  /** Every file that could give settings. No agent may change one. */
  files: string[];
  /** Of every layer, since a model that a later one replaces still has its key on the disk. */
  keyFiles: string[];
}

export function projectFolder(written = "."): string {
  const folder = realPath(resolve(written));
  if (!existsSync(folder) || !statSync(folder).isDirectory())
    throw new SetupError(`the project "${written}" is not a folder.`);
  return folder;
}

/** Lists add up, and anything else is replaced. A model is replaced whole, so that no key follows it to another server. */
function merged<Value>(earlier: Value, later: Value, depth = 0): Value {
  if (Array.isArray(earlier) && Array.isArray(later)) return [...new Set([...earlier, ...later])] as Value;
  if (typeof earlier !== "object" || typeof later !== "object" || depth === 2) return later ?? earlier;
  const [before, after] = [new Map(Object.entries(Object(earlier))), new Map(Object.entries(Object(later)))];
  const keys = new Set([...before.keys(), ...after.keys()]);
  return Object.fromEntries(
    [...keys].map((key) => [key, merged(before.get(key), after.get(key), depth + 1)]),
  ) as Value;
}

/** A misspelt name would leave a tool on in silence. */
function requireKnownSwitches(layers: Settings[]): void {
  const entries = layers.flatMap(({ tools = {} }) => Object.entries(tools));
  const known = [
    ...toolNames,
    "math",
    ...entries.flatMap(([name, tool]) => (typeof tool === "object" ? name : [])),
  ];
  const [unknown] = entries.find(([name]) => !known.includes(name)) ?? [];
  if (unknown)
    throw new SetupError(
      `"tools" in the settings has no tool "${unknown}" to switch. ${suggest(unknown, known)}`,
    );
}

export function loadSettings(
  project: string,
  stateFolder: string,
  given: Settings | string | undefined,
  warn: (message: string) => void,
): LoadedSettings {
  const user = userSettingsFile();
  const named = typeof given === "string" ? [resolve(given)] : [];
  const layers = [
    isWritten(user) ? readSettings(user, dirname(user)) : {},
    trustedSettings(stateFolder, project, warn),
    ...named.map((file) => readSettings(file, dirname(file))),
    typeof given === "object" ? readSettings("settings", process.cwd(), JSON.stringify(given, null, 2)) : {},
  ];
  requireKnownSwitches(layers);
  const files = [user, projectSettingsFile(project), ...named];
  for (const [index, { grants }] of layers.entries()) {
    // It would hide nothing, and nobody would be told.
    const [mistake] = (grants?.except ?? []).flatMap(
      (path) => lookalikeAdvice(project, fromHome(path)) ?? [],
    );
    if (mistake) throw new SetupError(`${shown(files[index] ?? "settings")}: grants.except: ${mistake}`);
  }
  const keyFiles = layers.flatMap((layer, index) => keyFilesOf(layer, files[index]));
  const settings = withSoundPaths(
    layers.reduce((earlier, later) => merged(earlier, later)),
    { project, keyFiles, warn },
  );
  return {
    settings,
    files,
    keyFiles,
  };
}
