/** The composition behind `nucleus ask`. No agent in it holds a file, a shell or a host. */
import { join } from "node:path";
import { type AgentSettings, type Brief, briefFor, programs } from "../../agents/loop/interface.ts";
import type { RootGrant } from "../../kernel/core/policy.ts";
import { model, modelDefaults } from "../../services/model/interface.ts";
import { planAuthority } from "../chat/authority.ts";
import { frontOnly } from "../chat/front.ts";
import { type Surroundings, surroundingsOf } from "../chat/plan.ts";
import { suggest } from "../config/document.ts";
import { SetupError } from "../errors.ts";
import { newRunId } from "../run.ts";
import { asked } from "../settings/ask.ts";
import { chooseModels } from "../settings/models.ts";
import { toolbox } from "../toolbox/offer.ts";
import { modelHandle, structuredProgram } from "./crew.ts";
import type { AnswerOptions } from "./types.ts";

/** The settings, with `math` on and no tool or server but those that `tools` names. */
export async function surroundingsFor(options: AnswerOptions): Promise<Surroundings> {
  const around = await surroundingsOf(options);
  const { tools: wanted = [] } = options;
  const servers = Object.entries(around.settings.mcpServers ?? {});
  const known = [...around.tools.map(({ name }) => name), ...servers.map(([name]) => name)];
  const names = (entry: string, name: string) => entry === name || entry.startsWith(`${name}.`);
  const unknown = wanted.find((entry) => !known.some((name) => names(entry, name)));
  if (unknown !== undefined)
    throw new SetupError(`the settings have no tool or MCP server "${unknown}". ${suggest(unknown, known)}`);
  const isWanted = (name: string) => wanted.some((entry) => names(entry, name));
  const mcpServers = Object.fromEntries(servers.filter(([name]) => isWanted(name)));
  return {
    ...around,
    tools: around.tools.filter(({ name }) => isWanted(name)),
    settings: { ...around.settings, mcpServers, tools: { ...around.settings.tools, math: true } },
  };
}

export type AskPlan = Awaited<ReturnType<typeof planAsk>>;

export async function planAsk(options: AnswerOptions) {
  const around = await surroundingsFor(options);
  const { settings, stateFolder } = around;
  const { main, endpoints } = chooseModels(settings, options, []);
  const authority = planAuthority(around, { readOnly: true, onWarning: options.onWarning }, false);
  const { toolsets = {} } = authority.compose(authority.grants).places;
  const ofTools = Object.entries(toolsets).flatMap(([service, { catalog }]) => [service, catalog]);
  const tokens = options.maxTokens ?? settings.grants?.tokens;
  const grants: Record<string, RootGrant> = {
    [frontOnly.kernel]: {
      service: "kernel",
      ops: ["spawn", "serve"],
      scope: [programs.agent, structuredProgram, toolbox, "conversation", "tools"],
    },
    [modelHandle]: {
      ...{
        service: "model",
        ops: ["complete", "stage"],
        scope: [main],
        ask: asked(model, settings.ask?.model),
      },
      budget: tokens === undefined ? undefined : { tokens },
    },
    ...Object.fromEntries(
      Object.entries(authority.grants).filter(([, { service }]) => ofTools.includes(service)),
    ),
  };
  const {
    places,
    services: { shell: _shell, search: _search, pdf: _pdf, ...services },
  } = authority.compose(grants);
  const { contextWindow = modelDefaults.contextWindow, maxOutputTokens = modelDefaults.maxOutputTokens } =
    endpoints[main] ?? {};
  const agent: AgentSettings = {
    project: "/",
    roots: {},
    roles: {},
    models: { [main]: { contextWindow, maxOutputTokens } },
  };
  const config = {
    version: 1,
    out: join(stateFolder, "runs", newRunId()),
    services: { ...services, model: { use: "model", models: endpoints } },
    programs: {
      ask: { use: "conversation", ...places },
      [programs.agent]: { use: "chat", ...agent },
      [structuredProgram]: { use: structuredProgram },
      [toolbox]: { use: toolbox, ...places, tools: [] },
    },
    start: [{ program: "ask", grants }],
    commands: authority.commands,
  };
  const role = { description: "", tools: ["math", ...(options.tools ?? [])], write: false };
  const brief: Brief = briefFor(toolbox, role, { model: main, tools: [] });
  const { variables, modules } = authority;
  return { config, variables, modules, brief, places, around, model: main };
}
