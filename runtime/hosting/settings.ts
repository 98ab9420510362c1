/** The operator's settings, which every project's runs start from. */
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { keysOf } from "../secrets/own-keys.ts";
import { keyFilesOf, readSettings, userSettingsFile } from "../settings/file.ts";
import { chooseModels, type ModelChoice } from "../settings/models.ts";
import type { Settings } from "../settings/schema.ts";

export interface SettingsFlags extends ModelChoice {
  /** Takes the place of the user's file. */
  settings?: string;
}

export function operatorSettings(flags: SettingsFlags, _root: string) {
  const file = resolve(flags.settings ?? userSettingsFile());
  const read = flags.settings !== undefined || existsSync(file) ? readSettings(file, dirname(file)) : {};
  const chosen =
    (flags.baseUrl ?? flags.model ?? flags.contextWindow) !== undefined && chooseModels(read, flags, []);
  const settings: Settings = chosen
    ? { ...read, model: chosen.main, models: { ...read.models, ...chosen.endpoints } }
    : read;
  return { settings, keys: () => keysOf({ settings, keyFiles: keyFilesOf(settings) }) };
}
