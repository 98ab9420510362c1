/**
 * Each kind of file that a user writes: a clean sample, the command that reads it, and what shows how it was read.
 * `use` gets the project and the file's path. `at` is the path of one that is found by its name, and `empty` is what
 * an empty one must be told, unless that is a file with nothing to say.
 */
import { generateKeyPairSync } from "node:crypto";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { placeOf } from "../../runtime/memory/place.ts";
import { jsonl, promptIn } from "./batch.ts";
import { call, resultsIn } from "./chat.ts";
import { eventually, writeFiles } from "./project.ts";
import { clientOf } from "./server.ts";

const pretty = (value) => `${JSON.stringify(value, null, 2)}\n`;
const said = "Café, déjà vu";
const note = { call: "work", op: "create", target: "note.txt", args: { text: said } };
const secret = { call: "work", op: "read", target: "privé/a.txt", expect: "denied" };

const composition = (program, except = "privé") => ({
  version: 1,
  services: { fs: { use: "files", root: "data" } },
  programs: { main: program },
  start: [
    { program: "main", grants: { work: { service: "fs", ops: ["read", "create"], except: [except] } } },
  ],
});

async function runs(chat, config) {
  writeFiles(dirname(config), { "data/privé/a.txt": "SECRET" });
  const ended = await chat.command(["run", config]).ended;
  const written = join(dirname(config), "data/note.txt");
  return { ...ended, seen: existsSync(written) && readFileSync(written, "utf8") };
}

function runsWith(chat, program) {
  writeFiles(chat.project, { "config.json": composition(program) });
  return runs(chat, join(chat.project, "config.json"));
}

async function chats(chat, args = ["-p", "Go."], input = "") {
  const started = chat.command(["chat", ...chat.flags, ...args]);
  started.child.stdin.end(input);
  const ended = await started.ended;
  const last = chat.bodies().at(-1);
  const seen = last && [last.messages[0].content, promptIn(last), ...resultsIn(last)];
  // A grant is listed by its path, which differs from one way to the next.
  return { ...ended, seen: seen?.map((text) => text.replace(/^- (read|write): .*\n?/gm, "")) };
}

const settings = {
  format: "json",
  text: pretty({ version: 1, prompt: { identity: said }, grants: { except: ["privé"] } }),
  files: { "privé/a.txt": "SECRET" },
  script: [call("read_file", { path: "privé/a.txt" }), "Done."],
  empty: /is empty. Write/,
};
const kept = ({ seen, ...ended }) => ({ ...ended, seen: seen && [seen[0], seen[2].includes("SECRET")] });

const problem = '-- Déjà vu.\ndef word := "e"\n\ntheorem same (n : Nat) :\n    n + 0 = n := by\n  sorry\n';
const proof = problem.replace("sorry", "skip\n  rfl");

async function checks(chat, ...files) {
  const ended = await chat.command(["lean", "check", ...files]).ended;
  return { ...ended, seen: ended.stdout };
}

const pair = generateKeyPairSync("ed25519");

export const kinds = {
  composition: {
    format: "json",
    name: "config.json",
    text: pretty(composition({ use: "script", steps: [secret, note] })),
    empty: /is empty. Write/,
    use: runs,
  },
  script: {
    format: "json",
    name: "steps.json",
    text: pretty({ note: "A test.", steps: [note] }),
    empty: /is empty. Write/,
    use: (chat, script) => runsWith(chat, { use: "script", script }),
  },
  "program module": {
    format: "code",
    name: "main.mjs",
    text: `export default async ({ handles }) => {\n  const text = "${said}";\n  await handles.work.call("create", "note.txt", { text });\n};\n`,
    empty: /no default export. Add/,
    use: (chat, use) => runsWith(chat, { use }),
  },
  "tool module": {
    format: "code",
    name: "../tools/tool.ts",
    text: `import { defineService } from "nucleus-runtime/sdk";\nconst text: string = "${said}";\nexport default defineService({\n  targets: "name",\n  ops: { say: { description: text, target: () => "it", run: () => text } },\n});\n`,
    empty: /no default export. Add/,
    async use(chat, use) {
      chat.setSettings({ tools: { own: { use } } });
      const ended = await chats(chat);
      return { ...ended, seen: chat.bodies()[0]?.tools.filter((tool) => /^own/.test(tool.function.name)) };
    },
  },
  "user's settings": {
    ...settings,
    at: "../config/nucleus/settings.json",
    use: (chat) => chats(chat).then(kept),
  },
  "project's settings": {
    ...settings,
    at: ".nucleus/settings.json",
    async use(chat) {
      const trusted = await chat.command(["trust"]).ended;
      return trusted.status === 0 ? chats(chat).then(kept) : trusted;
    },
  },
  "server.json": {
    format: "json",
    at: "../hosted/server.json",
    text: pretty({ version: 1, newProjects: { ceiling: { grants: { except: [said] } } } }),
    empty: /is empty. Write/,
    async use(chat) {
      const server = chat.command([
        "serve",
        ...chat.flags,
        "--port",
        "0",
        "--json",
        "--state-dir",
        "../hosted",
      ]);
      await eventually(() => {
        if (server.child.exitCode === null && !server.output.stdout.includes("\n")) throw new Error("not up");
      });
      if (server.child.exitCode !== null) return server.ended;
      const { url, token } = JSON.parse(server.output.stdout);
      const { ceiling } = await clientOf(() => url, token).post("/projects", { name: "one" });
      server.child.kill("SIGTERM");
      return { ...(await server.ended), seen: ceiling };
    },
  },
  "task list": {
    format: "jsonl",
    name: "tasks.jsonl",
    text: jsonl(["a", "b"].map((id) => ({ id, prompt: `${said} ${id}`, workspace: "ws" }))),
    empty: /holds no tasks. Write/,
    async use(chat, file) {
      writeFiles(dirname(file), { "ws/a.txt": "" });
      const ended = await chat.command(["batch", file, ...chat.flags]).ended;
      return { ...ended, seen: chat.bodies().map(promptIn).sort() };
    },
  },
  "SKILL.md": {
    format: "skill",
    at: ".agents/skills/release/SKILL.md",
    text: `---\nname: release\ndescription: ${said}. Use when: asked, as in bug #12.\n---\n\nFirst, read.\nThen act.\n`,
    script: [call("skill", { name: "release" }), "Done."],
    empty: /must begin with a name/,
    use: (chat) => chats(chat),
  },
  "AGENTS.md": {
    format: "prose",
    at: "AGENTS.md",
    text: `# Rules\n\n${said}.\nRun make.\n`,
    use: (chat) => chats(chat),
  },
  "system prompt": {
    format: "prose",
    name: "prompt.md",
    text: `${said}.\nBe brief.\n`,
    empty: /is empty/,
    use: (chat, file) => chats(chat, ["--system-prompt", file, "-p", "Go."]),
  },
  "MEMORY.md": {
    format: "prose",
    at: ({ project, state }) =>
      relative(project, placeOf({ project, stateFolder: state, settings: {} }).file),
    text: `# Project memory\n\n- ${said}.\n- Run make.\n`,
    async use(chat) {
      const ended = await chat.command(["memory", "show", "--json"]).ended;
      return {
        ...ended,
        seen: ended.status === 0 && JSON.parse(ended.stdout).entries.map(({ text }) => text),
      };
    },
  },
  "Ultramath problem": {
    format: "prose",
    name: "problem.md",
    text: `${said}.\nShow that 1 + 1 = 2.\n`,
    script: () => ({ hang: true }),
    empty: /is empty/,
    async use(chat, file) {
      const team = chat.command(["ultramath", file, ...chat.flags, "--members", "1", "--json"]);
      const asked = () => JSON.stringify(chat.bodies()).match(/The problem:.*?= 2\./)?.[0];
      await eventually(() => {
        if (team.child.exitCode === null && chat.bodies().length === 0) throw new Error("not asked");
      });
      team.child.kill("SIGINT");
      return { ...(await team.ended), seen: asked() && JSON.parse(`"${asked()}"`) };
    },
  },
  "key file": {
    format: "key",
    name: "../keys/model.key",
    text: "sk-test-4f9c2a7d1e6b8035\n",
    empty: /the key alone/,
    async use(chat, keyFile) {
      chat.setSettings({ models: { scripted: { baseUrl: chat.server.url, keyFile } } });
      return { ...(await chats(chat)), seen: chat.server.requests[0]?.headers.authorization };
    },
  },
  "MCP server's envFile": {
    format: "env",
    name: "../keys/server.env",
    text: `# A note\nWORD=${said}\nOTHER=two\n`,
    async use(chat, envFile) {
      chat.setSettings({ mcpServers: { one: { command: "true", envFile, notSecret: ["WORD", "OTHER"] } } });
      const ended = await chats(chat, ["--print-config"]);
      return { ...ended, seen: ended.stdout.match(/"\S*(WORD|OTHER)": .*/g) };
    },
  },
  "signer's public key": {
    format: "prose",
    name: "signer.pem",
    text: pair.publicKey.export({ type: "spki", format: "pem" }),
    empty: /holds no Ed25519 public key/,
    async use(chat, file) {
      writeFiles(chat.state, { "keys/seal.key": pair.privateKey.export({ type: "pkcs8", format: "pem" }) });
      chmodSync(join(chat.state, "keys/seal.key"), 0o600);
      await runsWith(chat, { use: "script", steps: [], isolation: "isolate" });
      const ended = await chat.command(["audit", "verify", "out", "--key", file]).ended;
      return { ...ended, seen: ended.status === 0 };
    },
  },
  "task on standard input": {
    format: "prose",
    text: `${said}.\nRun make.\n`,
    empty: /empty/,
    use: (chat, _, bytes) => chats(chat, [], bytes),
  },
  "math on standard input": {
    format: "json",
    text: pretty({ expression: "comm(x, p)", claim: "i hbar", pairs: [["x", "p"]] }),
    empty: /is empty. Write/,
    async use(chat, _, bytes) {
      const started = chat.command(["math", "operator", "-"]);
      started.child.stdin.end(bytes);
      const ended = await started.ended;
      return { ...ended, seen: ended.stdout };
    },
  },
  "Lean problem": {
    format: "lean",
    name: "Problem.lean",
    text: problem,
    files: { "Proof.lean": proof },
    empty: /states no theorem. End it/,
    use: (chat, file) => checks(chat, file, "Proof.lean"),
  },
  "Lean proof": {
    format: "lean",
    name: "Proof.lean",
    text: proof,
    files: { "Problem.lean": problem },
    empty: /declares no theorem/,
    use: (chat, file) => checks(chat, "Problem.lean", file),
  },
  "folder of Lean problems": {
    format: "lean",
    name: "problems/Problem.lean",
    text: problem,
    async use(chat, file) {
      writeFiles(dirname(file), { "Zero.lean": "theorem other : 1 = 1 := sorry\n" });
      const ended = await chat.command(["prove", dirname(file), "--no-model", "--workers", "1"]).ended;
      // No fault in one file may cost another its proof.
      if (!existsSync(join(dirname(file), "Zero.proof.lean")))
        return { ...ended, stdout: "", stderr: "it stopped" };
      return { ...ended, seen: /\d+ of .*/.exec(ended.stdout)?.[0] };
    },
  },
};
