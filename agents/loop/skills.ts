/** Skills are folders with a SKILL.md. They are text, found and read through the agent's own handles. */
import { parse } from "yaml";
import * as z from "zod";
import { failureOf, messageOf } from "../../sdk/errors.ts";
import { nearNames } from "../../sdk/saved.ts";
import type { Access } from "./access.ts";
import type { Listing } from "./tools/files.ts";
import { type Tool, tool } from "./tools/tool.ts";
import { readWritten } from "./written.ts";

export interface Skill {
  name: string;
  description: string;
  folder: string;
}

const maxSkills = 200;
const frontMatter = /^\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)/s;
const header = z.object({
  name: z.string().trim().min(1).max(64).optional(),
  description: z.string("it needs a description").trim().min(1).max(2048),
});

function parsed(yaml: string): unknown {
  try {
    return parse(yaml, { logLevel: "error", schema: "failsafe", prettyErrors: false });
  } catch {
    return undefined;
  }
}

/** Many a header is no YAML, for a colon in its description or `[a] [b]` under another key, and other agents take it. */
function looseFields(yaml: string): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const entry of yaml.split(/\n(?=\S)/)) {
    const [, key, value = ""] = /^(name|description) *:\s*(.*)$/s.exec(entry) ?? [];
    if (!key) continue;
    if (key in fields) throw new Error(`${key}: this key is repeated. Keep one`);
    const quoted = /^["'|>]/.test(value) ? parsed(`- ${value.replace(/^\t/gm, "  ")}`) : undefined;
    fields[key] = Array.isArray(quoted) ? quoted[0] : value.replace(/\s#\s.*/g, "");
  }
  return fields;
}

function headerIn(yaml: string) {
  // To YAML, all that follows "bug" in "bug #12" is a comment.
  const strict = header.safeParse(/\S[ \t]+#\S/.test(yaml) ? undefined : parsed(yaml));
  const { data, error } = strict.success ? strict : header.safeParse(looseFields(yaml));
  if (error) throw new Error(error.issues.map(({ path, message }) => [...path, message].join(": ")).join());
  return data;
}

/** A folder with no SKILL.md is no skill, unless something in it was meant to be one. */
async function explainAbsence(access: Access, folder: string, error: unknown): Promise<never> {
  if (failureOf(error).code !== "not_found") throw error;
  const { entries } = await access.file<Listing>("list", folder);
  const names = entries.map(({ name }) => name);
  if (names.includes("SKILL.md")) throw new Error("it is a link that leads nowhere. Mend it, or remove it");
  const near = nearNames("SKILL.md").find((name) => names.includes(name));
  throw near ? new Error(`${near} is not read under that name. Rename it to SKILL.md`) : error;
}

const asOneLine = (text: string) => text.replace(/\s+/g, " ").toWellFormed();

async function skillIn(access: Access, folder: string): Promise<Skill> {
  const { text } = await readWritten(access, `${folder}/SKILL.md`).catch((error) =>
    explainAbsence(access, folder, error),
  );
  const [, yaml] = frontMatter.exec(text) ?? [];
  if (yaml === undefined)
    throw new Error("it must begin with a name and a description, between lines of ---");
  const { name = folder.slice(folder.lastIndexOf("/") + 1), description } = headerIn(yaml);
  return { name: asOneLine(name), description: asOneLine(description), folder };
}

/** Of two with one name, the one in the later folder wins. */
export async function findSkills(
  access: Access,
  folders: string[],
  warn: (text: string) => void,
): Promise<Skill[]> {
  const skills = new Map<string, Skill>();
  const leaveOut = (path: string) => (error: unknown) => {
    if (failureOf(error).code !== "not_found") warn(`${access.shown(path)} is left out: ${messageOf(error)}`);
  };
  for (const parent of folders.filter((folder) => access.locate(folder, "list").allowed)) {
    const { entries = [] } = (await access.file<Listing>("list", parent).catch(leaveOut(parent))) ?? {};
    const inside = entries
      .filter(({ type }) => type === "directory" || type === "symlink")
      .map(({ name }) => `${parent}/${name}`);
    const candidates = entries.some(({ name }) => name === "SKILL.md") ? [parent] : inside;
    if (candidates.length > maxSkills) warn(`only the first ${maxSkills} skills in ${parent} are listed`);
    const found = await Promise.all(
      candidates
        .slice(0, maxSkills)
        .map((folder) => skillIn(access, folder).catch(leaveOut(`${folder}/SKILL.md`))),
    );
    for (const skill of found) if (skill) skills.set(skill.name, skill);
  }
  return [...skills.values()];
}

export function skillTool(access: Access, skills: Skill[]): Tool {
  return tool({
    description: "Loads a skill's instructions, or with file one of its references.",
    input: z.strictObject({ name: z.enum(skills.map(({ name }) => name)), file: z.string().optional() }),
    readOnly: true,
    async run({ name, file }, { signal }) {
      const folder = skills.find((skill) => skill.name === name)?.folder;
      if (file) return (await readWritten(access, `${folder}/${file}`, {}, signal)).text;
      const { text } = await readWritten(access, `${folder}/SKILL.md`, {}, signal);
      return `The skill's references and scripts are in ${folder}.\n\n${text.replace(frontMatter, "").trim()}`;
    },
    render: (text) => text,
  });
}
