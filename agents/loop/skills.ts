/** Skills are folders with a SKILL.md. They are text, found and read through the agent's own handles. */
import { parse } from "yaml";
import * as z from "zod";
import { failureOf, messageOf } from "../../sdk/errors.ts";
import type { Access } from "./access.ts";
import type { Listing } from "./tools/files.ts";
import { type Tool, tool } from "./tools/tool.ts";

export interface Skill {
  name: string;
  description: string;
  folder: string;
}

const maxSkills = 200;
const frontMatter = /^\ufeff?\s*---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|$)/s;
const header = z.object({
  name: z.string().trim().min(1).max(64).optional(),
  description: z.string("it needs a description").trim().min(1).max(2048),
});

const readText = async (access: Access, file: string, signal?: AbortSignal) =>
  (await access.file<{ text: string }>("read", file, {}, signal)).text;

/** Many skills have an unquoted colon in their description, which YAML refuses and other agents take. */
function parseHeader(yaml: string): unknown {
  const options = { logLevel: "error", schema: "failsafe", prettyErrors: false } as const;
  try {
    return parse(yaml, options);
  } catch {
    const quote = (_: string, text: string) => `description: ${JSON.stringify(text)}`;
    return parse(yaml.replace(/^description: +([^\s"'|>[{].*)$/m, quote), options);
  }
}

const asOneLine = (text: string) => text.replace(/\s+/g, " ").toWellFormed();

async function skillIn(access: Access, folder: string): Promise<Skill> {
  const [, yaml] = frontMatter.exec(await readText(access, `${folder}/SKILL.md`)) ?? [];
  if (yaml === undefined)
    throw new Error("it must begin with a name and a description, between lines of ---");
  const parsed = header.safeParse(parseHeader(yaml));
  if (!parsed.success)
    throw new Error(parsed.error.issues.map(({ path, message }) => [...path, message].join(": ")).join());
  const { name = folder.slice(folder.lastIndexOf("/") + 1), description } = parsed.data;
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
      if (file) return readText(access, `${folder}/${file}`, signal);
      const text = await readText(access, `${folder}/SKILL.md`, signal);
      return `The skill's references and scripts are in ${folder}.\n\n${text.replace(frontMatter, "").trim()}`;
    },
    render: (text) => text,
  });
}
