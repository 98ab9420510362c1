import { everyToolset, type Role, toolNames, toolsByNameOnly } from "../../agents/loop/interface.ts";

/** The settings can add to these, or replace one. */
export const builtinRoles: Record<string, Role> = {
  coder: { description: "Has every tool, and can start subagents.", tools: [...toolNames, everyToolset] },
  worker: { description: "Reads, edits and runs commands." },
  explorer: {
    description: "Reads, searches and runs commands, and can change nothing.",
    tools: [
      ...toolNames.filter((tool) => !["write_file", "edit_file", ...toolsByNameOnly].includes(tool)),
      everyToolset,
    ],
  },
};
