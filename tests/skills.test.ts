/** Skills, AGENTS.md and the sections of the system prompt. */
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolsIn } from "./support/chat.ts";
import { failure, having, tryTools } from "./support/tools.ts";

const skill = (name, description, body = "") =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}`;
const load = (name, file) => ["skill", { name, file }];
const look = { look: ["list_dir", {}] };

test("a skill is listed in the prompt, loaded on demand, and its scripts run but cannot be changed", async () => {
  const own = "config/nucleus/skills/release";
  const { said, system, folder } = await tryTools(
    ({ folder }) => ({
      body: load("release"),
      reference: load("release", "references/steps.md"),
      script: ["exec", { command: `sh ${folder}/${own}/run.sh; touch ${folder}/${own}/run.sh` }],
      escape: load("release", "../../settings.json"),
      overridden: load("style"),
      unknown: load("none"),
    }),
    {
      settings: {},
      files: { ".agents/skills/style/SKILL.md": skill("style", "The project's.", "PROJECT BODY") },
      outside: {
        [`${own}/SKILL.md`]: skill("release", "Cuts a release.", "THE BODY"),
        [`${own}/references/steps.md`]: "Tag it.",
        [`${own}/run.sh`]: "echo ran",
        "config/nucleus/skills/style/SKILL.md": skill("style", "The user's."),
      },
    },
  );
  expect(system).toContain("- release: Cuts a release.\n- style: The project's.");
  expect(system).not.toContain("BODY");
  expect(said).toEqual({
    body: `The skill's references and scripts are in ${folder}/${own}.\n\nTHE BODY`,
    reference: "Tag it.",
    script: expect.stringMatching(/^ran\n.*Read-only/s),
    escape: failure("denied"),
    overridden: having("PROJECT BODY"),
    unknown: failure("invalid", '"release"'),
  });
});

test("skills are read as people save them, and a broken one is named and left out", async () => {
  const { system, stderr } = await tryTools(look, {
    settings: { skills: ["../../more skills"] },
    outside: {
      "more skills/windows/SKILL.md": `\ufeff${skill("windows", "Saved so.")}`.replaceAll("\n", "\r\n"),
      "more skills/colon/SKILL.md": skill("colon", "Use when: it fits"),
      "more skills/имя/SKILL.md": "---\ndescription: >\n  Two\n  lines.\n---",
      "more skills/broken/SKILL.md": "No front matter.",
      "more skills/empty/other.md": "",
    },
  });
  expect(system).toContain("- colon: Use when: it fits\n- windows: Saved so.\n- имя: Two lines.");
  expect(stderr.match(/\w+\/SKILL.md is left out/g)).toEqual(["broken/SKILL.md is left out"]);
});

test("a repository's links bring no outside file into the prompt, as a skill or as AGENTS.md", async () => {
  const { bodies, stderr } = await tryTools(look, {
    files: { ".agents/keep": "" },
    outside: { "private/a/SKILL.md": skill("a", "SECRET") },
    prepare({ project }) {
      symlinkSync("../../private", join(project, ".agents/skills"));
      symlinkSync("../private/a/SKILL.md", join(project, "AGENTS.md"));
    },
  });
  expect(JSON.stringify(bodies())).not.toContain("SECRET");
  expect(toolsIn(bodies()[0])).not.toContain("skill");
  expect(stderr).toContain("AGENTS.md is left out");
});

test("AGENTS.md is in the prompt, and a long one is cut with a warning", async () => {
  const text = `\ufeffUse tabs.\r\nKeep {{text}}.\r\n${"é".repeat(20_000)}END`;
  const { system, stderr } = await tryTools(look, { files: { "AGENTS.md": text } });
  expect(system).toMatch(/here:\n\nUse tabs\.\nKeep \{\{text\}\}\.\né+\n\[Read the file for the rest\.\]$/);
  expect(stderr).toContain("only the first 32768 bytes of AGENTS.md");
});

test("the settings, --system-prompt and --role each replace their own sections", async () => {
  const { system } = await tryTools(look, {
    files: { "AGENTS.md": "Use tabs.", "prompt.md": "\ufeffBe brief.\r\nVery.\r\n" },
    settings: {
      prompt: { workspace: "You are somewhere.", instructions: "" },
      roles: { critic: { description: "Criticises.", prompt: "Find faults." } },
    },
    flags: ["--system-prompt", "prompt.md", "--role", "critic"],
  });
  expect(system).toBe("Be brief.\nVery.\n\nFind faults.\n\nYou are somewhere.");
});
