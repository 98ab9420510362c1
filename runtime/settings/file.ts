/** Reads one settings file, with every path made absolute but those of `grants`, which follow the project. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { web } from "../../services/web/interface.ts";
import { openDocument } from "../config/document.ts";
import { existing } from "../config/reading.ts";
import { configFolder } from "../places.ts";
import { keyFilesOfMcp, keyVariablesOfMcp, placeMcpServer, spellsOutSecrets } from "./mcp.ts";
import { type Settings, settingsSchema } from "./schema.ts";
import { ownToolSchema } from "./tools.ts";

export const userSettingsFile = (): string => join(configFolder(), "settings.json");
export const projectSettingsFile = (project: string): string => join(project, ".nucleus/settings.json");

export const fromHome = (path: string): string => path.replace(/^~(?=\/|$)/, homedir);

/** Throws a `SetupError` that gives the line and key of each fault. */
export function readSettings(file: string, base: string, text?: string): Settings {
  const document = openDocument(file, text);
  // A union would only say that neither form fits.
  for (const [name, tool] of Object.entries(Object(Object(document.value).tools)))
    if (typeof tool !== "boolean") document.check(ownToolSchema, tool, ["tools", name]);
  document.throwFaults();
  const settings = document.check(settingsSchema, document.value, []) ?? {};
  for (const key of ["skills", "toolchains"] as const) {
    settings[key] &&= settings[key].map((path, index) => {
      existing(document, [key, index], base, fromHome(path), "folder");
      return resolve(base, fromHome(path));
    });
  }
  for (const holder of keyHoldersOf(settings)) holder.keyFile &&= resolve(base, fromHome(holder.keyFile));
  for (const tool of Object.values(settings.tools ?? {})) {
    if (typeof tool === "boolean") continue;
    tool.from = resolve(base, fromHome(tool.from ?? "."));
    for (const folder of Object.values(tool.folders ?? {}))
      folder.path = resolve(base, fromHome(folder.path));
  }
  const { mcpServers = {} } = settings;
  for (const [name, server] of Object.entries(mcpServers)) mcpServers[name] = placeMcpServer(server, base);
  document.throwFaults();
  return settings;
}

/** The objects that may have a `keyEnv` or a `keyFile`. */
function keyHoldersOf({ models = {}, web: given = {} }: Settings): { keyEnv?: string; keyFile?: string }[] {
  const { keys }: BuiltinService = web;
  const ofWeb = keys?.(given).map(({ at }) => at.reduce((outer, key) => outer[key], Object(given))) ?? [];
  return [...Object.values(models), ...ofWeb];
}

/** `file` is where these settings were read from. */
export const keyFilesOf = (settings: Settings, file?: string): string[] => [
  ...(file && Object.values(settings.mcpServers ?? {}).some(spellsOutSecrets) ? [file] : []),
  ...keyHoldersOf(settings).flatMap(({ keyFile }) => keyFile ?? []),
  ...Object.values(settings.mcpServers ?? {}).flatMap(keyFilesOfMcp),
];

export const keyVariablesOf = (settings: Settings): string[] => [
  ...keyHoldersOf(settings).flatMap(({ keyEnv }) => keyEnv ?? []),
  ...Object.values(settings.mcpServers ?? {}).flatMap(keyVariablesOfMcp),
  ...Object.values(settings.tools ?? {}).flatMap((tool) => (typeof tool === "object" && tool.env) || []),
];
