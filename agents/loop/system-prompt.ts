/** The system prompt, from sections that the settings can replace. It is made once, so that servers can cache it. */
import { failureOf } from "../../sdk/errors.ts";
import { filled } from "../../sdk/filled.ts";
import { findCover } from "../../sdk/targets/index.ts";
import type { Access } from "./access.ts";
import { type AgentSettings, type Brief, sectionNames } from "./interface.ts";
import identity from "./prompts/identity.md";
import instructions from "./prompts/instructions.md";
import practice from "./prompts/practice.md";
import skillList from "./prompts/skills.md";
import workspace from "./prompts/workspace.md";
import type { Skill } from "./skills.ts";
import { readWritten } from "./written.ts";

const mostInstructionBytes = 32 << 10;

function describeGrants(access: Access): string {
  const lines = access.files().map(({ service, ops, scope, except }) => {
    const shown = (entries: readonly string[]) =>
      entries.map((entry) => access.shown(`${access.roots[service]}/${entry}`)).join(", ");
    const inside = except.filter((entry) => findCover("path", scope, entry));
    return `- ${ops.includes("write") ? "write" : "read"}: ${shown(scope)}${inside.length > 0 ? ` (but not ${shown(inside)})` : ""}`;
  });
  const hosts = access
    .ofKind("web")
    .filter(({ ops }) => !ops.includes("search"))
    .map(
      ({ ops, scope }) =>
        `- ${ops.includes("connect") ? "hosts" : "web_fetch"}: ${scope.includes(".") ? "any public host" : scope.join(", ")}`,
    );
  return [...new Set([...lines, ...hosts])].join("\n") || "- no files";
}

/** No compaction shrinks the system prompt, so AGENTS.md gets about a quarter of the `window` at most. */
export async function readInstructions(
  access: Access,
  window: number,
  warn: (text: string) => void,
): Promise<string> {
  const instructionBytes = Math.min(mostInstructionBytes, window);
  if (!access.locate("AGENTS.md", "read").allowed) return "";
  try {
    const range = { offset: 0, length: instructionBytes };
    const { text, next } = await readWritten(access, "AGENTS.md", range);
    if (next !== null) warn(`only the first ${instructionBytes} bytes of AGENTS.md are in the prompt`);
    return text.trim() + (next === null ? "" : "\n[Read the file for the rest.]");
  } catch (error) {
    const { code, message } = failureOf(error);
    if (code !== "not_found") warn(`AGENTS.md is left out: ${message}`);
    return "";
  }
}

export function systemPrompt(
  access: Access,
  settings: AgentSettings,
  brief: Brief,
  found: { skills: Skill[]; instructions: string },
): string {
  const skills = found.skills.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  const sections = {
    identity,
    practice,
    role: settings.roles[brief.role]?.prompt ?? "",
    workspace: filled(workspace, { project: access.project, grants: describeGrants(access) }),
    skills: skills && filled(skillList, { skills }),
    instructions: found.instructions && filled(instructions, { text: found.instructions }),
    memory: "",
    ...settings.sections,
    ...brief.sections,
  };
  return sectionNames
    .map((name) => sections[name].trim())
    .filter(Boolean)
    .join("\n\n");
}
