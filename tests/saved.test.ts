/** One case of each way of saving that was once misread. `npm run stress -- saved` tries them all. */
import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readTasks } from "../runtime/batch/tasks.ts";
import { openDocument, readText } from "../runtime/config/document.ts";
import { loadComposition } from "../runtime/config/load.ts";
import { readServerConfig } from "../runtime/hosting/config.ts";
import { valuesOf } from "../runtime/mcp/values.ts";
import { openFile } from "../runtime/memory/file.ts";
import { bundleUserModule } from "../runtime/modules.ts";
import { findProblems } from "../runtime/prove/files.ts";
import { loadSettings } from "../runtime/settings/load.ts";
import { call, chatProject } from "./support/chat.ts";
import { nucleus, temporaryFolder, writeFiles } from "./support/project.ts";

const latin1 = (text) => Buffer.from(text, "latin1");
const appendedTo = (text) => Buffer.concat([Buffer.from(text), Buffer.from("more\r\n", "utf16le")]);

function folderWith(files) {
  const folder = temporaryFolder();
  writeFiles(folder, files);
  vi.stubEnv("XDG_CONFIG_HOME", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  return (path = "") => join(folder, path);
}

const settingsIn = (at, warn = () => {}) => loadSettings(at(), at("state"), undefined, warn);

function compositionIn(at, services, grants = {}) {
  const programs = { main: { use: "script", steps: [] } };
  writeFiles(at(), {
    "config.json": { version: 1, services, programs, start: [{ program: "main", grants }] },
  });
  return loadComposition(at("config.json"));
}

test.each([
  ['{\n\u00a0"a": 1}', "2:1: this is a no-break space, or the like (U+00A0). Replace it"],
  ['{"a": true\u200b}', "1:11: this is an invisible character (U+200B). Remove it"],
  ["# A note\n{}", "a comment begins with //"],
  ["```json\n{}\n```", "remove the lines of ```"],
  ['{"a": True}', "write true, false or null"],
  ["// Nothing yet.\n", "it is empty. Write a JSON object"],
])("the JSON %j is refused with its own cause", (text, cause) => {
  expect(() => openDocument("a.json", text)).toThrow(cause);
});

test("a file that PowerShell has added UTF-16 to is named", () => {
  expect(() => readText(folderWith({ a: appendedTo("one\n") })("a"))).toThrow("Save it as UTF-8");
});

test.each([
  ["privé".normalize("NFD"), "privé"],
  ["privé", "privé".normalize("NFD")],
  ["keys ", "keys"],
  ["old\\keys", "old/keys"],
  ["my\u00a0keys", "my keys"],
])("the except %j is refused where it would fail to hide %j", async (written, real) => {
  const except = [written, "not there yet"];
  const at = folderWith({ [`${real}/a`]: "", "nucleus/settings.json": { grants: { except } } });
  const services = { fs: { use: "files", root: "." } };
  const load = () => compositionIn(at, services, { work: { service: "fs", ops: ["read"], except } });
  expect(() => settingsIn(at)).toThrow(/settings.json: grants.except: .* looks like/);
  await expect(load()).rejects.toThrow(/except\[0\]: .* looks like/);
  writeFiles(at(), { [`${written}/a`]: "" });
  expect(settingsIn(at).settings.grants.except).toEqual(except);
  await load();
});

test("a file that may be left out is not taken as absent behind a broken link, or under a near name", () => {
  const at = folderWith({ "nucleus/settings.jsonc": "{}", "server.json.txt": "{}" });
  expect(() => settingsIn(at)).toThrow("settings.jsonc is not read under that name. Rename it");
  expect(() => readServerConfig(at("server.json"), false)).toThrow("Rename it to server.json");
  for (const name of ["nucleus/settings.json", "MEMORY.md"]) symlinkSync("gone", at(name));
  expect(() => settingsIn(at)).toThrow("settings.json is a link that leads nowhere");
  expect(() => openFile(at("MEMORY.md"))).toThrow("MEMORY.md is a link that leads nowhere");

  const warnings = [];
  settingsIn(folderWith({ ".nucleus/Settings.json": "{}" }), (text) => warnings.push(text));
  expect(warnings).toEqual([expect.stringContaining("Rename it to settings.json")]);
});

test.each([
  ["a.mjs", latin1('export default () => "café";'), "a.mjs is not UTF-8"],
  ["a.MJS", "export default () => 1;", "a.MJS has its extension in capitals"],
  ["a.ts", "\n", "a.ts has no default export"],
])("the module %s is refused with its own cause", async (name, content, cause) => {
  const at = folderWith({ [name]: content });
  await expect(bundleUserModule(at(name), at(), [])).rejects.toThrow(cause);
});

test("a key in quotes or after its variable's name is refused, and one that ends in = is not", async () => {
  const models = { one: { baseUrl: "http://127.0.0.1:1/v1", keyFile: "key" } };
  const load = (key) => compositionIn(folderWith({ key }), { model: { use: "model", models } });
  for (const key of ['"sk-1"\n', "API_KEY=sk-1\n"]) await expect(load(key)).rejects.toThrow("the key alone");
  await load("\ufeffAKEY==\r\n");
});

test("a task list may have lines of comment, and one that is wrapped by hand is told why not", () => {
  const line = '{"id": "a", "prompt": "Go.", "workspace": "."}';
  const at = folderWith({ noted: `// First.\n${line}\n/* Last. */`, wrapped: line.replace(", ", ",\n") });
  expect(readTasks(at("noted"))).toMatchObject([{ id: "a" }]);
  expect(() => readTasks(at("wrapped"))).toThrow("whole on a line of its own");
});

test("an envFile with lone carriage returns gives each of its variables", () => {
  const at = folderWith({ env: "A=1\rB=2\r" });
  expect(valuesOf("one", { envFile: at("env"), notSecret: ["A", "B"] }, at()).env()).toEqual({
    A: "1",
    B: "2",
  });
});

test("a folder's problems are found beside files that cannot be read, and those are named", () => {
  const text = "theorem a : True := sorry -- é\n";
  const at = folderWith({ "A.LEAN": text, "b.lean": latin1(text), "c.lean": text, "c.lean~": text });
  symlinkSync("gone", at("d.lean"));
  expect(findProblems(at())).toMatchObject({
    problems: [{ file: at("A.LEAN") }, { file: at("c.lean") }],
    unread: [
      expect.stringContaining("b.lean: the file is not UTF-8"),
      expect.stringContaining("d.lean is a link"),
    ],
  });
});

test("math takes JSON with a BOM and a comment on standard input", async () => {
  const { child, ended } = nucleus(temporaryFolder(), ["math", "operator", "-"]);
  child.stdin.end(
    '\ufeff{"expression": "comm(x, p)", "claim": "i hbar", "pairs": [["x", "p"]]} // Canonical.',
  );
  expect(await ended).toMatchObject({ status: 0, stdout: expect.stringContaining("holds") });
});

test("skills and AGENTS.md reach the prompt whole or are named, and an editor's copy of .env stays hidden", async () => {
  const skill = (name, header) => ({ [`.agents/skills/${name}/SKILL.md`]: `---\n${header}\n---\nBody.\n` });
  const calls = [".env~", "#.env#"].map((path) => call("read_file", { path }));
  const chat = await chatProject([...calls, "Done.", "Done."], {
    files: {
      ...skill("hash", "description: Mends bug #12. # A note"),
      ...skill("hints", 'description: "Takes: two."\nargument-hint: [a] [b]'),
      ...skill("twice", "description: One.\ndescription: Two."),
      ...skill("wrapped", "description: Use when: it\n\tfits."),
      ".agents/skills/cr/SKILL.md": "---\rdescription: Old.\r...\r",
      ".agents/skills/lower/skill.md": "",
      ".agents/skills/wide/SKILL.md": latin1("é"),
      "AGENTS.md": appendedTo("Run make.\n"),
      ...{ ".env~": "SECRET", "#.env#": "SECRET" },
    },
  });
  const { stderr, results } = await chat.run();
  expect(chat.bodies()[0].messages[0].content).toContain(
    "- cr: Old.\n- hash: Mends bug #12.\n- hints: Takes: two.\n- wrapped: Use when: it fits.",
  );
  for (const warning of [
    /twice\/SKILL.md .*repeated/,
    /lower\/SKILL.md .*Rename it/,
    /wide\/SKILL.md .*Save it as UTF-8/,
    /AGENTS.md .*Save it as UTF-8/,
  ])
    expect(stderr).toMatch(warning);
  expect(results).toEqual(Array(2).fill(expect.stringContaining("denied")));

  renameSync(join(chat.project, "AGENTS.md"), join(chat.project, "agents.md"));
  expect((await chat.start("Go.", ["--print-config"]).ended).stderr).toContain("Rename it to AGENTS.md");
});

test("a composition that only its own command can carry out says so under nucleus run", async () => {
  const programs = { prove: { use: "conversation", project: "/", roots: {} } };
  const at = folderWith({ "config.json": { version: 1, programs, start: [{ program: "prove" }] } });
  expect((await nucleus(at(), ["run", "config.json"]).ended).stdout).toContain("the command that printed it");
});

test("a module with a BOM before its shebang is bundled as a clean one is", async () => {
  const text = "#!/usr/bin/env node\nexport default (count: number) => count;\n";
  const [marked, clean] = [`\ufeff${text}`, text].map((saved) => folderWith({ "模块 (1).ts": saved }));
  const bundled = async (at) => (await bundleUserModule(at("模块 (1).ts"), at(), [])).code;
  expect(await bundled(marked)).toBe(await bundled(clean));
});
