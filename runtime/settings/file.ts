/** Reads one settings file, with every path made absolute but those of `grants`, which follow the project. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { openDocument } from "../config/document.ts";
import { existing } from "../config/reading.ts";
import { configFolder } from "../places.ts";
import { type Settings, settingsSchema } from "./schema.ts";

export const userSettingsFile = (): string => join(configFolder(), "settings.json");
export const projectSettingsFile = (project: string): string => join(project, ".nucleus/settings.json");

export const fromHome = (path: string): string => path.replace(/^~(?=\/|$)/, homedir);

/** Throws a `SetupError` that gives the line and key of each fault. */
export function readSettings(file: string, base: string, text?: string): Settings {
  const document = openDocument(file, text);
  const settings = document.check(settingsSchema, document.value, []) ?? {};
  for (const key of ["skills", "toolchains"] as const) {
    settings[key] &&= settings[key].map((path, index) => {
      existing(document, [key, index], base, fromHome(path), "folder");
      return resolve(base, fromHome(path));
    });
  }
  for (const endpoint of Object.values(settings.models ?? {}))
    endpoint.keyFile &&= resolve(base, fromHome(endpoint.keyFile));
  document.throwFaults();
  return settings;
}

export const keyFilesOf = ({ models = {} }: Settings): string[] =>
  Object.values(models).flatMap(({ keyFile }) => keyFile ?? []);
