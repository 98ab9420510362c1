/** Puts an agent together from its handles, its settings and its brief. */
import { NucleusError } from "../../sdk/errors.ts";
import type { ProcessContext } from "../../sdk/types.ts";
import { createAccess } from "./access.ts";
import { createContext } from "./context.ts";
import type { AgentSettings, Brief } from "./interface.ts";
import { createListings } from "./listings.ts";
import type { Agent } from "./loop.ts";
import { modelCaller } from "./model.ts";
import { findSkills, skillTool } from "./skills.ts";
import { readInstructions, systemPrompt } from "./system-prompt.ts";
import { toolboxOf } from "./toolbox.ts";
import { contextTools } from "./tools/context.ts";
import { pluginTool } from "./tools/plugin.ts";
import { proveTool } from "./tools/prove.ts";
import { detachJobs } from "./tools/shell.ts";
import { spawnTool } from "./tools/spawn.ts";
import type { Tools } from "./tools/tool.ts";
import { ultramathTool } from "./tools/ultramath.ts";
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
  const { roots, kinds, toolsets = {} } = settings;
  const access = createAccess(process, { project: brief.folder ?? settings.project, roots, kinds, toolsets });
  const context = createContext(limits, report);
  const warn = (text: string) => report({ type: "notice", text: text.toWellFormed() });
  const [skills, instructions] = await Promise.all([
    findSkills(access, brief.tools.includes("skill") ? (settings.skillFolders ?? []) : [], warn),
    readInstructions(access, limits.contextWindow, warn),
  ]);

  const listings = createListings(access, toolsets, warn);
  const known: Tools = {
    ...workspaceTools(access),
    ...contextTools(context),
    ...(skills.length > 0 && { skill: skillTool(access, skills) }),
    plugin: pluginTool(process, access, listings),
    prove: proveTool(access, model),
    ultramath: ultramathTool(access),
    spawn: spawnTool({ process, access, settings, brief, context }),
  };
  const toolbox = toolboxOf(process, access, listings, known, brief);

  const system = systemPrompt(access, settings, brief, { skills, instructions }).toWellFormed();
  report({ type: "started", role, model, system });
  const complete = modelCaller(() => access.service("model"), model);
  return {
    system,
    context,
    complete,
    maxTurns,
    thinking,
    toolbox,
    relist: listings.markStale,
    leave: () => detachJobs(access),
    notes: [],
    report,
    stored,
  };
}
