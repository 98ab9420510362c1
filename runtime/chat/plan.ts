/** From settings and options to the composition behind `nucleus chat`. It starts nothing. */
import { join } from "node:path";
import * as z from "zod";
import {
  type AgentSettings,
  type Brief,
  briefFor,
  everyToolset,
  programs,
  toolNames,
} from "../../agents/loop/interface.ts";
import type { RootGrant } from "../../kernel/core/policy.ts";
import { model, modelDefaults } from "../../services/model/interface.ts";
import { isFetched } from "../conda.ts";
import { suggest } from "../config/document.ts";
import { whyAbsent } from "../config/misnamed.ts";
import { SetupError } from "../errors.ts";
import { contains, shown, stateFolderOf } from "../places.ts";
import { newRunId } from "../run.ts";
import { asked } from "../settings/ask.ts";
import { keyVariablesOf } from "../settings/file.ts";
import { type LoadedSettings, loadSettings, projectFolder } from "../settings/load.ts";
import { chooseModels, keyVariable } from "../settings/models.ts";
import { builtinRoles } from "../settings/roles.ts";
import type { Settings } from "../settings/schema.ts";
import { type LoadedTool, loadTools } from "../tools/load.ts";
import { planAuthority, spawning } from "./authority.ts";
import { everyFileOp } from "./file-grants.ts";
import { type FrontArgs, frontName, frontOnly } from "./front.ts";
import { agentOptionFields } from "./options.ts";
import type { AgentOptions } from "./types.ts";
import { hostOps } from "./web.ts";

/** The main agent, and three generations of subagents. */
const delegate = 4;

const numbers = z
  .object(agentOptionFields)
  .pick({ contextWindow: true, maxTurns: true, maxTokens: true })
  .partial();

export interface Surroundings extends LoadedSettings {
  project: string;
  stateFolder: string;
  tools: LoadedTool[];
  /** The project that the settings are of, where `project` is a batch's copy. */
  origin?: string;
}

/** With no tool loaded. */
export function bareSurroundings(options: AgentOptions): Surroundings {
  const [project, stateFolder] = [projectFolder(options.project), stateFolderOf(options)];
  const { onWarning = () => {} } = options;
  return {
    project,
    stateFolder,
    tools: [],
    ...loadSettings(project, stateFolder, options.settings, onWarning),
  };
}

export async function surroundingsOf(options: AgentOptions): Promise<Surroundings> {
  const around = bareSurroundings(options);
  const mistake = whyAbsent(join(around.project, "AGENTS.md"));
  if (mistake) options.onWarning?.(mistake);
  return { ...around, tools: await loadTools(around, options.onWarning) };
}

/** A misspelt name would take a tool from a role in silence. */
function requireKnownTools({ tools = {}, mcpServers = {}, roles = {} }: Settings): void {
  const sets = [...Object.keys(tools), ...Object.keys(mcpServers)];
  for (const [name, role] of Object.entries(roles)) {
    const known = [...toolNames, ...sets, everyToolset];
    const unknown = role.tools?.find(
      (tool) => !known.includes(tool) && !sets.some((set) => tool.startsWith(`${set}.`)),
    );
    if (unknown)
      throw new SetupError(`the role ${name} names no tool with "${unknown}". ${suggest(unknown, known)}`);
  }
}

/** The main agent's role, and the built-in tools that the settings leave on. */
export function mainRole({ settings }: Surroundings, options: Pick<AgentOptions, "role">) {
  requireKnownTools(settings);
  const roles = { ...builtinRoles, ...settings.roles };
  const name = options.role ?? settings.role ?? "coder";
  const role = Object.hasOwn(roles, name) ? roles[name] : undefined;
  if (!role) throw new SetupError(`there is no role "${name}". ${suggest(name, Object.keys(roles))}`);
  const tools = toolNames.filter(
    (tool) => settings.tools?.[tool] !== false && (tool !== "job" || settings.tools?.exec !== false),
  );
  return { name, role, roles, tools };
}

export const ownSections = ({ systemPrompt }: AgentOptions) =>
  systemPrompt === undefined ? undefined : { identity: systemPrompt, practice: "" };

function mainBrief(around: Surroundings, options: AgentOptions) {
  const { settings } = around;
  const { name, role, roles, tools } = mainRole(around, options);
  const named = Object.values(roles).flatMap((other) => (other === role ? [] : (other.model ?? [])));
  const base = briefFor(name, role, { model: "", tools });
  const others = base.tools.includes("spawn") ? named : [];
  const { main, endpoints } = chooseModels(
    settings,
    { ...options, model: options.model ?? role.model },
    others,
  );
  const brief: Brief = {
    ...base,
    model: main,
    maxTurns: options.maxTurns ?? base.maxTurns,
    thinking: options.thinking ?? base.thinking,
    sections: ownSections(options),
  };
  return { brief, endpoints, roles: { ...roles, [name]: { ...role, model: role.model && main } } };
}

export function requireSound({ project, stateFolder, settings }: Surroundings, options: AgentOptions): void {
  const fault = numbers.safeParse(options).error?.issues[0];
  if (fault) throw new SetupError(`${fault.path.join()}: ${fault.message}.`);
  if (project === "/")
    throw new SetupError("the whole disk cannot be a project. Name a folder with --project.");
  if (contains(stateFolder, project))
    throw new SetupError(
      `the project lies in the state folder ${shown(stateFolder)}, which agents may not see. Move one of them.`,
    );
  const keys = [keyVariable, ...keyVariablesOf(settings)];
  const passed = settings.env?.find((name) => keys.includes(name));
  if (passed)
    throw new SetupError(`"env" in the settings lists ${passed}, a key, which no command may have.`);
}

export interface Extras {
  /** What the records say of this run. */
  about?: Omit<FrontArgs, "brief">;
  /** Tokens that earlier runs of the conversation have spent. */
  spent?: number;
  /** The front's own grants. */
  keep?: ("reserve" | "checks")[];
  /** For a front that is not `chat`: its name in the records, and more grants, whose names begin with `front-`. */
  front?: { name: string; grants: Record<string, RootGrant> };
}

export type Plan = ReturnType<typeof planChat>;

export function planChat(
  around: Surroundings,
  options: AgentOptions,
  { about, spent = 0, keep = [], front }: Extras,
) {
  requireSound(around, options);
  const { project, stateFolder, settings } = around;
  const { ask = {}, grants: given = {} } = settings;
  const { brief, endpoints, roles } = mainBrief(around, options);
  const authority = planAuthority(around, options, brief.tools.includes("skill"));
  const offersProver =
    brief.tools.includes("prove") && (options.leanProject !== undefined || isFetched("lean"));
  const ceiling = options.maxTokens ?? given.tokens;
  const forAgent: Record<string, RootGrant> = {
    ...authority.grants,
    model: {
      service: "model",
      ops: ["complete", "stage"],
      scope: Object.keys(endpoints),
      ask: asked(model, ask.model),
      budget: ceiling === undefined ? undefined : { tokens: Math.max(0, ceiling - spent) },
    },
    spawn: spawning(programs.agent, authority.asksToSpawn),
    ...(given.plugins && {
      plugins: spawning(programs.plugin, authority.asksToSpawn || given.plugins !== "allow"),
      "plugin-names": { service: "kernel", ops: ["serve"] },
    }),
  };

  const grants: Record<string, RootGrant> = {
    // First, since a spawn takes the first handle that allows it, and the agent's may wait for approval.
    [frontOnly.kernel]: { service: "kernel", ops: ["spawn"], scope: [programs.agent] },
    // A served name has no resources behind it, and a team's names are not known beforehand.
    [frontOnly.serve]: { service: "kernel", ops: ["serve"] },
    [frontOnly.detach]: { service: "kernel", ops: ["detach"], scope: ["shell"] },
    ...front?.grants,
    ...Object.fromEntries(Object.entries(forAgent).map(([name, grant]) => [name, { ...grant, delegate }])),
  };
  if (authority.preview) grants[frontOnly.preview] = authority.preview;
  if (keep.includes("reserve")) {
    grants[frontOnly.host] = { service: "host", ops: everyFileOp, delegate };
    grants[frontOnly.git] = { service: "git", ops: everyFileOp, delegate };
    grants[frontOnly.web] = { service: "web", ops: hostOps(), delegate };
    grants[frontOnly.named] = { service: "web-named", ops: hostOps(), delegate };
  }
  if (keep.includes("checks")) {
    grants[frontOnly.shell] = { service: "shell", ops: ["run"] };
    grants[frontOnly.setup] = { service: "git", ops: everyFileOp, scope: [project.slice(1)] };
    grants[frontOnly.check] = { service: "host", ops: everyFileOp, scope: [project.slice(1)] };
  }

  const { places, services } = authority.compose(grants);
  const agent: AgentSettings = {
    ...places,
    models: Object.fromEntries(
      Object.entries(endpoints).map(
        ([
          id,
          { contextWindow = modelDefaults.contextWindow, maxOutputTokens = modelDefaults.maxOutputTokens },
        ]) => [id, { contextWindow, maxOutputTokens }],
      ),
    ),
    roles,
    sections: settings.prompt,
    skillFolders: authority.skillFolders,
  };
  const args: FrontArgs = { ...about, brief };
  const config = {
    version: 1,
    out: join(stateFolder, "runs", newRunId()),
    services: { ...services, model: { use: "model", models: endpoints } },
    programs: {
      [front?.name ?? frontName]: { use: "conversation", ...places },
      [programs.agent]: { use: "chat", ...agent },
      ...authority.programs,
      ...(given.plugins && { [programs.plugin]: { use: "plugin" } }),
    },
    start: [{ program: front?.name ?? frontName, args, grants }],
    commands: authority.commands,
  };
  const modelName = endpoints[brief.model]?.name ?? brief.model;
  return {
    config,
    variables: authority.variables,
    modules: authority.modules,
    brief,
    agent,
    authority,
    ceiling,
    modelName,
    offersProver,
  };
}
