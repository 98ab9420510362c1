/** Loads the tools that the settings name. None of their code runs outside a sandbox. */
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { toolNames } from "../../agents/loop/interface.ts";
import { messageOf } from "../../sdk/errors.ts";
import { normalisePattern } from "../../sdk/targets/index.ts";
import { suggest } from "../config/document.ts";
import { type LoadedModule, loadComposition } from "../config/load.ts";
import { whyAbsent } from "../config/misnamed.ts";
import { isModulePath } from "../config/schema.ts";
import { ModuleError, SetupError } from "../errors.ts";
import { contains, realPath, shown } from "../places.ts";
import { fromHome } from "../settings/file.ts";
import { linksOnTheWay } from "../settings/links.ts";
import { writableBy } from "../settings/paths.ts";
import type { Settings } from "../settings/schema.ts";
import type { OwnTool } from "../settings/tools.ts";
import { trustedCode } from "./trust.ts";

export interface Around {
  project: string;
  stateFolder: string;
  settings: Settings;
}

export interface BundledTool {
  name: string;
  entry: OwnTool;
  module: string;
  code: string;
  /** The files in it that an agent could have changed, and a digest of all that is in it. */
  exposed: string[];
  digest: string;
}

export type LoadedTool = BundledTool & Required<LoadedModule>;

/** `catalog-` and it must fit in a service's name. */
const longestToolName = 56;

export function requireToolName(name: string): void {
  if (name.length > longestToolName)
    throw new SetupError(`a tool's name has at most ${longestToolName} characters.`);
  if (toolNames.some((builtIn) => builtIn === name) || /^(mcp|plugin)__/.test(name))
    throw new SetupError(`Nucleus has the name "${name}" for its own tools. Choose another.`);
}

function ownToolsOf({ tools = {} }: Settings): [string, OwnTool][] {
  return Object.entries(tools).flatMap(([name, entry]): [string, OwnTool][] => {
    if (typeof entry === "boolean") return [];
    requireToolName(name);
    return [[name, entry]];
  });
}

const blamed = (name: string) => (error: unknown) => {
  throw error instanceof ModuleError ? new SetupError(`the tool ${name}: ${error.message}`) : error;
};

async function bundle(
  name: string,
  entry: OwnTool,
  { project, stateFolder, settings }: Around,
): Promise<BundledTool> {
  const { bundleUserModule, findPackage } = await import("../modules.ts");
  const { from = project } = entry;
  const use = fromHome(entry.use);
  const written = isModulePath(use)
    ? join(use.startsWith("/") ? "/" : from, use)
    : await findPackage(use, from);
  if (!existsSync(written))
    throw new ModuleError(whyAbsent(written) ?? `there is no file ${shown(written)}.`);
  const module = realPath(written);
  const { code, inputs, digest } = await bundleUserModule(module, dirname(module), [stateFolder]);
  const writable = writableBy(project, settings);
  const exposed = [...linksOnTheWay(written), ...inputs].filter((path) =>
    writable.some((folder) => contains(folder, path)),
  );
  return { name, entry, module, code, exposed, digest };
}

export const bundleTools = (around: Around): Promise<BundledTool[]> =>
  Promise.all(
    ownToolsOf(around.settings).map(([name, entry]) => bundle(name, entry, around).catch(blamed(name))),
  );

/** Its ops are learned as in any composition: in a sandbox with no handles and no network. */
async function described(tool: BundledTool, { stateFolder }: Around): Promise<LoadedTool> {
  const { name, module, code, entry } = tool;
  const unset = entry.env?.find((variable) => process.env[variable] === undefined);
  if (unset) throw new ModuleError(`it needs the variable ${unset}. Export it first.`);
  const folders = Object.entries(entry.folders ?? {}).map(([folder, { path }]) => [folder, { path }]);
  const service = { use: module, as: "tool", env: entry.env, folders: Object.fromEntries(folders) };
  const config = {
    ...{ version: 1, out: join(stateFolder, "runs/none"), services: { [name]: service } },
    ...{ programs: { none: { use: "script", steps: [] } }, start: [{ program: "none" }] },
  };
  const options = {
    stateDir: stateFolder,
    text: JSON.stringify(config),
    modules: new Map([[module, { code }]]),
  };
  const { policy } = await loadComposition("/tool", options).catch((error) => {
    throw error instanceof SetupError
      ? new ModuleError(error.message.replace(/^\S*tool:\d+:\d+: \S+ /gm, ""))
      : error;
  });
  const { targets, ops } = policy.services[name] ?? { targets: "name", ops: {} };
  const known = Object.keys(ops);
  const unknown = [
    ...(entry.ops ?? []),
    ...(entry.ask ?? []).filter((op) => op !== "all" && op !== "changes"),
  ].find((op) => !known.includes(op));
  if (unknown) throw new ModuleError(`it has no op "${unknown}". ${suggest(unknown, known)}`);
  for (const [list, entries = []] of Object.entries({ scope: entry.scope, except: entry.except })) {
    try {
      for (const pattern of entries) normalisePattern(targets, pattern);
    } catch (error) {
      throw new ModuleError(`${list} takes ${targets}s, and ${messageOf(error)}.`);
    }
  }
  return { ...tool, shape: { targets, ops } };
}

/** Leaves out, with a warning, a tool whose code an agent could have changed since it was trusted. */
export async function loadTools(
  around: Around,
  warn: (message: string) => void = () => {},
): Promise<LoadedTool[]> {
  const writable = writableBy(around.project, around.settings);
  const attempts = ownToolsOf(around.settings).map(([name, entry]) =>
    bundle(name, entry, around).catch((error) => {
      const place = resolve(entry.from ?? around.project, fromHome(entry.use));
      // Or an agent's edit could keep every later run from starting.
      if (!(error instanceof ModuleError && writable.some((folder) => contains(folder, place))))
        return blamed(name)(error);
      warn(`the tool ${name} is left out: ${error.message}`);
      return [];
    }),
  );
  const bundled = (await Promise.all(attempts)).flat();
  const trusted = bundled.some(({ exposed }) => exposed.length > 0) ? trustedCode(around) : [];
  const usable = bundled.filter(({ name, exposed: [file], digest }) => {
    if (file === undefined || trusted.includes(digest)) return true;
    warn(
      `the tool ${name} is left out: an agent could have changed its code, such as ${shown(file)}. Read it, and run: nucleus trust (with any --settings)`,
    );
    return false;
  });
  return Promise.all(usable.map((tool) => described(tool, around).catch(blamed(tool.name))));
}
