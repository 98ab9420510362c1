/** Puts an agent together from its handles, its settings and its brief. */
import { NucleusError } from "../../sdk/errors.ts";
import type { ProcessContext } from "../../sdk/types.ts";
import { createAccess } from "./access.ts";
import { createContext } from "./context.ts";
import type { AgentSettings, Brief } from "./interface.ts";
import type { Agent, Toolbox } from "./loop.ts";
import { modelCaller } from "./model.ts";
import { findSkills, skillTool } from "./skills.ts";
import { readInstructions, systemPrompt } from "./system-prompt.ts";
import { contextTools } from "./tools/context.ts";
import { runCodeTool } from "./tools/run-code.ts";
import { spawnTool } from "./tools/spawn.ts";
import { specOf, type Tools } from "./tools/tool.ts";
import { workspaceTools } from "./tools/workspace.ts";

export async function createAgent(
  process: ProcessContext,
  settings: AgentSettings,
  brief: Brief,
  { report, stored }: Pick<Agent, "report" | "stored">,
): Promise<Agent> {
  const { role, model, maxTurns, thinking } = brief;
  const limits = settings.models[model];
  if (!limits) throw new NucleusError("not_found", `the settings have no model ${model}`);
  const access = createAccess(process, { project: settings.project, roots: settings.roots });
  const context = createContext(limits, report);
  const warn = (text: string) => report({ type: "notice", text: text.toWellFormed() });
  const [skills, instructions] = await Promise.all([
    findSkills(access, brief.tools.includes("skill") ? (settings.skillFolders ?? []) : [], warn),
    readInstructions(access, limits.contextWindow, warn),
  ]);

  const known: Tools = {
    ...workspaceTools(access),
    ...contextTools(context),
    ...(skills.length > 0 && { skill: skillTool(access, skills) }),
    spawn: spawnTool({ process, access, settings, brief, context }),
  };
  const pick = (all: Tools, names: Brief["tools"]) =>
    names.flatMap((name) => (all[name] ? [[name, all[name]] as const] : []));
  let current: (Toolbox & { offered: string }) | undefined;

  /** The same object until the handles change, so that the start of the prompt stays the same. */
  async function toolbox(): Promise<Toolbox> {
    await access.refresh();
    const offered = brief.tools.filter(access.offers);
    if (current?.offered === offered.join()) return current;
    const all = {
      ...known,
      run_code: runCodeTool(process, access, Object.fromEntries(pick(known, offered)), brief.tools),
    };
    const specs = pick(all, offered).map(([name, tool]) => specOf(name, tool));
    current = { offered: offered.join(), specs, tools: new Map(pick(all, brief.tools)) };
    return current;
  }

  const system = systemPrompt(access, settings, brief, { skills, instructions }).toWellFormed();
  report({ type: "started", role, model, system });
  const complete = modelCaller(() => access.service("model"), model);
  return { system, context, complete, maxTurns, thinking, toolbox, notes: [], report, stored };
}
