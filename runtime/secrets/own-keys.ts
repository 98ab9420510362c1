import { ifPossible } from "../../sdk/errors.ts";
import { readText } from "../config/document.ts";
import { keyVariablesOf } from "../settings/file.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { keyVariable } from "../settings/models.ts";

/** A shorter one is a placeholder, such as a local server takes, and would match ordinary text. */
export const shortestKey = 16;

/** A key that cannot be read is reported by whatever needs it. */
const keyIn = (file: string) => ifPossible(() => readText(file));

/** The keys that the settings name. */
export const keysOf = ({ settings, keyFiles }: Pick<LoadedSettings, "settings" | "keyFiles">): string[] =>
  [...[keyVariable, ...keyVariablesOf(settings)].map((name) => process.env[name]), ...keyFiles.map(keyIn)]
    .map((key = "") => key.trim())
    .filter(({ length }) => length >= shortestKey);
