/** From a host's settings, a ceiling and a request to all that one run is allowed. Pure. */
import { covers, everything, namesOneHost, normalisePattern } from "../../sdk/targets/index.ts";
import { inert, inFull } from "../text.ts";
import { usualModel } from "./models.ts";
import { builtinRoles } from "./roles.ts";
import type { Settings } from "./schema.ts";

/** The most that a run may hold: a project's on a server, or a job's on a worker. */
interface Ceiling extends Pick<Settings, "grants" | "ask"> {
  readOnly?: boolean;
  models?: string[];
  tools?: string[];
}

/** All that a run is allowed. Its process reads no other settings. */
export interface Terms {
  settings: Settings;
  readOnly: boolean;
  /** The most that it may spend: the request's, or else the ceiling's. */
  maxTokens: number;
}

/** Whatever it leaves out is as in the ceiling. */
export interface Wanted extends Pick<Settings, "model" | "role" | "ask"> {
  maxTokens?: number;
  readOnly?: boolean;
  hosts?: string[];
  fetch?: string[];
}

/** Its queries leave the machine, and are paid for with the operator's key. */
const webSearch = "web_search";

const only = <Value>(
  all: Record<string, Value> | undefined,
  keeps: (name: string, value: Value) => boolean,
) => Object.fromEntries(Object.entries(all ?? {}).filter(([name, value]) => keeps(name, value)));
const patterns = (entries: string[] = []) => entries.map((entry) => normalisePattern("url", entry));
const isWithin = (outer: string[], entry: string) => outer.some((one) => covers("url", one, entry));
const usualRole = ({ role = "coder" }: Settings) => role;

/** What a ceiling's `tools` can name. */
export const toolsOf = ({ tools, mcpServers = {}, web }: Settings): string[] => [
  ...Object.keys(only(tools, (_, tool) => typeof tool === "object")),
  ...Object.keys(mcpServers),
  ...(web?.search ? [webSearch] : []),
];

/** The usual one first. */
function modelsOf(settings: Settings, { models }: Ceiling): string[] {
  const known = Object.keys(settings.models ?? {});
  return [...new Set([usualModel(settings) ?? "", ...(models ?? known)])].filter(
    (id) => known.includes(id) && (models?.includes(id) ?? true),
  );
}

export function offeredBy(settings: Settings, ceiling: Ceiling): { models: string[]; roles: string[] } {
  const models = modelsOf(settings, ceiling);
  const roles = only(
    { ...builtinRoles, ...settings.roles },
    (_, { model }) => !model || models.includes(model),
  );
  return { models, roles: [...new Set([usualRole(settings), ...Object.keys(roles)])] };
}

function whatIsOver(settings: Settings, ceiling: Ceiling, wanted: Wanted, tokens: number): string[] {
  const { models, roles } = offeredBy(settings, ceiling);
  const { hosts = [], fetch = [] } = ceiling.grants ?? {};
  const beyond = (key: "hosts" | "fetch", allowed: string[]) =>
    patterns(wanted[key])
      .filter((entry) => !isWithin(patterns(allowed), entry))
      .map((entry) => `${key} has ${entry}, and the ceiling allows ${inFull(allowed)}`);
  const notAmong = (what: string, name: string | undefined, allowed: string[]) =>
    name === undefined || allowed.includes(name)
      ? []
      : [`the ${what} "${inert(name)}" is not among ${allowed.join(", ") || "any that it has"}`];
  return [
    ...beyond("hosts", hosts),
    ...beyond("fetch", [...fetch, ...hosts]),
    ...notAmong("model", wanted.model, models),
    ...notAmong("role", wanted.role, roles),
    ...((wanted.maxTokens ?? 0) > tokens
      ? [`maxTokens is ${wanted.maxTokens}, and the most is ${tokens}`]
      : []),
    ...(ceiling.readOnly && wanted.readOnly === false
      ? ["readOnly is false, and the project is read-only"]
      : []),
  ];
}

function webOf({ web = {} }: Settings, ceiling: Ceiling, asked: string[]): Settings["web"] {
  const given = patterns([...(ceiling.grants?.hosts ?? []), ...(ceiling.grants?.fetch ?? [])]);
  const named = given.filter((entry) => entry !== everything);
  const isNamed = (entry: string) => isWithin(named, entry) || named.some((one) => isWithin([entry], one));
  // A root grant that names a host reaches its private addresses, and only the operator's naming may do that.
  const publicOnly = asked.filter((entry) => !isWithin(given.filter(namesOneHost), entry));
  return {
    ...web,
    search: ceiling.tools?.includes(webSearch) ? web.search : undefined,
    credentials: only(web.credentials, (host) => patterns([host]).every(isNamed)),
    publicOnly: [...(web.publicOnly ?? []), ...publicOnly],
  };
}

/** A role that names a model which the project lacks keeps its limits, and has its parent's model. */
function rolesOf(
  settings: Settings,
  wanted: Wanted,
  models: string[],
  withheld: string[],
): Settings["roles"] {
  const isGiven = (tool: string) => !withheld.some((name) => tool === name || tool.startsWith(`${name}.`));
  const overruled = wanted.model === undefined ? undefined : (wanted.role ?? usualRole(settings));
  return Object.fromEntries(
    Object.entries(settings.roles ?? {}).map(([name, role]) => {
      const keepsModel = name !== overruled && models.includes(role.model ?? "");
      return [
        name,
        { ...role, model: keepsModel ? role.model : undefined, tools: role.tools?.filter(isGiven) },
      ];
    }),
  );
}

function askOf(...layers: Settings["ask"][]): Settings["ask"] {
  const ask: Record<string, string[]> = {};
  for (const [service, ops = []] of layers.flatMap((layer) => Object.entries(layer ?? {})))
    ask[service] = [...new Set([...(ask[service] ?? []), ...ops])];
  return ask;
}

/** Calls `refuse` on a request for more than the ceiling. Of the host's own `grants`, only `except` counts. */
export function termsWithin(
  settings: Settings,
  ceiling: Ceiling,
  wanted: Wanted,
  usualTokens: number,
  refuse: (over: string[]) => never,
): Terms {
  const { grants = {}, tools: given = [] } = ceiling;
  const most = grants.tokens ?? usualTokens;
  const over = whatIsOver(settings, ceiling, wanted, most);
  if (over.length > 0) refuse(over);

  const models = modelsOf(settings, ceiling);
  const withheld = toolsOf(settings).filter((name) => !given.includes(name));
  const maxTokens = wanted.maxTokens ?? most;
  const { memory = {} } = settings;
  return {
    maxTokens,
    readOnly: Boolean(ceiling.readOnly || wanted.readOnly),
    // Key by key, so that a setting which is added later gives a run nothing until it is listed here.
    settings: {
      model: wanted.model ?? models[0],
      models: only(settings.models, (id) => models.includes(id)),
      role: settings.role,
      roles: rolesOf(settings, wanted, models, withheld),
      grants: {
        ...grants,
        except: [...(settings.grants?.except ?? []), ...(grants.except ?? [])],
        ...{ hosts: wanted.hosts ?? grants.hosts, fetch: wanted.fetch ?? grants.fetch, tokens: maxTokens },
      },
      ask: askOf(settings.ask, ceiling.ask, wanted.ask),
      tools: only(settings.tools, (name, tool) => typeof tool === "boolean" || given.includes(name)),
      mcpServers: only(settings.mcpServers, (name) => given.includes(name)),
      web: webOf(settings, ceiling, patterns([...(wanted.hosts ?? []), ...(wanted.fetch ?? [])])),
      memory: { ...memory, model: models.find((id) => id === memory.model) },
      ...{ pdf: settings.pdf, lean: settings.lean, math: settings.math, prompt: settings.prompt },
      ...{ skills: settings.skills, toolchains: settings.toolchains },
      ...{ env: settings.env, commandLimits: settings.commandLimits },
    },
  };
}
