/** What a job asks for, and what a worker gives it. Pure, but for resolving paths. */
import { resolve } from "node:path";
import { SetupError } from "../errors.ts";
import { contains, namesOf } from "../places.ts";
import { termsWithin, toolsOf } from "../settings/ceiling.ts";
import { fromHome } from "../settings/file.ts";
import { usualModel } from "../settings/models.ts";
import type { Settings } from "../settings/schema.ts";
import { inFull } from "../text.ts";
import type { Needs } from "./format.ts";

interface Own {
  project: string;
  settings: Settings;
  leanProject?: string;
}

export const absolute = (project: string, paths: string[] = []) =>
  paths.map((path) => resolve(project, fromHome(path)));
const switched = ({ tools = {} }: Settings, to: boolean) =>
  Object.keys(tools).filter((name) => tools[name] === to);
const namedTools = (settings: Settings) => [
  ...toolsOf(settings).filter((name) => !settings.mcpServers?.[name]?.disabled),
  ...switched(settings, true).filter((name) => name === "math"),
];

/** As its server knows it, since an id means nothing in another host's settings. */
export function modelNameOf(settings: Settings, id = usualModel(settings)): string | undefined {
  return settings.models?.[id ?? ""]?.name ?? id;
}

/** What the submitter's settings would give an agent here. `hidden` is what no grant would show it, such as the checks. */
export function needsOf({ project, settings }: Own, hidden: string[] = []): Needs {
  const { grants = {}, ask, roles, prompt } = settings;
  const [read, write] = [absolute(project, grants.read), absolute(project, grants.write)];
  const granted = [...read, ...write].flatMap(namesOf);
  // In full, since a worker would take a relative path for one of its own project.
  const carved = [...absolute(project, grants.except), ...hidden].filter((path) =>
    granted.some((one) => contains(one, path) || contains(path, one)),
  );
  return {
    grants: { ...grants, read, write, except: [...new Set([...(grants.except ?? []), ...carved])] },
    tools: namedTools(settings),
    without: switched(settings, false),
    ...{ ask, roles, prompt },
  };
}

function modelFor({ models = {} }: Settings, { model, baseUrl }: Needs): string | undefined {
  const bare = (url: string) => url.replace(/\/+$/, "");
  return Object.entries(models).find(
    ([id, endpoint]) =>
      (model === undefined || model === id || model === endpoint.name) &&
      (baseUrl === undefined || bare(baseUrl) === bare(endpoint.baseUrl)),
  )?.[0];
}

/** A path must be listed itself. To name one below it could show what that grant hides, such as a `.env`. */
function beyondHosts({ project, settings, leanProject }: Own, needs: Needs): string[] {
  const { grants: most = {}, models = {} } = settings;
  const { read = [], write = [], plugins, writeGit } = needs.grants ?? {};
  const writable = absolute(project, most.write);
  const beyond = (what: string, wanted: (string | undefined)[], allowed: string[]) =>
    wanted
      .filter((one) => one !== undefined && !allowed.includes(one))
      .map((one) => `${what} ${one}, and the ceiling allows ${inFull(allowed)}`);
  const ofRoles = Object.values(needs.roles ?? {}).map(({ model }) => model);
  return [
    ...beyond("read has", read, [...absolute(project, most.read), ...writable]),
    ...beyond("write has", write, writable),
    ...beyond("it needs the tool", needs.tools, namedTools(settings)),
    ...beyond("a role names the model", ofRoles, Object.keys(models)),
    ...beyond("the Lake project is", [needs.leanProject], leanProject ? [leanProject] : []),
    ...(writeGit && !most.writeGit ? ["writeGit is not in the ceiling"] : []),
    ...(plugins && most.plugins !== "allow" && most.plugins !== plugins
      ? ["those plugins are not in the ceiling"]
      : []),
  ];
}

/** The settings of a task's runs: what it names and no more. Refuses, whole, one that names more than `own` has. */
export function settingsWithin(own: Own, needs: Needs): Settings {
  const { grants: most = {}, models = {} } = own.settings;
  const { hosts = [], fetch = [], tokens, read, write, except, plugins, writeGit } = needs.grants ?? {};
  const choosesModel = (needs.model ?? needs.baseUrl) !== undefined;
  const model = choosesModel ? modelFor(own.settings, needs) : undefined;
  const offered = { ...own.settings, role: undefined, roles: needs.roles, prompt: needs.prompt };
  const ceiling = { grants: { ...most, read, write, except, plugins, writeGit }, tools: needs.tools };
  const wanted = { model, hosts, fetch, maxTokens: tokens, ask: needs.ask };

  const over = beyondHosts(own, needs);
  if (choosesModel && model === undefined) {
    const name = [needs.model, needs.baseUrl && `at ${needs.baseUrl}`].filter(Boolean).join(" ");
    over.push(`it needs the model ${name}, and the ceiling allows ${inFull(Object.keys(models))}`);
  }
  function refuse(more: string[]): never {
    throw new SetupError(`the job is over its ceiling: ${[...over, ...more].join("; ")}.`);
  }
  const { settings } = termsWithin(offered, ceiling, wanted, Number.MAX_SAFE_INTEGER, refuse);
  if (over.length > 0) refuse([]);

  const off = [...needs.without, ...(needs.tools.includes("math") ? [] : ["math"])];
  return {
    ...settings,
    grants: { ...settings.grants, tokens: tokens ?? most.tokens },
    tools: { ...settings.tools, ...Object.fromEntries(off.map((name) => [name, false])) },
  };
}
