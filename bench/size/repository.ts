/** Every way of working on a large git repository. Half its files lie in one folder, and half in a deep tree. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Reply } from "../../scripts/scripted-model.ts";
import { call, lastIn, openStage, type Random, type Stage } from "./stage.ts";

const depth = 40;
const textOf = (number: number) => `export const value${number} = ${number};\n${"// Filler.\n".repeat(20)}`;

/** Ten files to a folder. The last ten lie `depth` folders down. */
function pathOf(number: number, files: number): string {
  if (number < files / 2) return `wide/file-${number}.ts`;
  const folders = number >= files - 10 ? "d".repeat(depth) : String(Math.floor(number / 10));
  return `deep/${[...folders].join("/")}/file-${number}.ts`;
}

function writeRepository(project: string, files: number): void {
  for (let number = 0; number < files; number++) {
    const file = join(project, pathOf(number, files));
    if (number % 10 === 0) mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, textOf(number));
  }
  // Straight into a pack, as a clone has it.
  const settings = [
    "user.name=author",
    "user.email=author@example.org",
    "core.bigFileThreshold=1",
    "gc.auto=0",
  ];
  for (const words of ["init -q", "add .", "commit -qm first"])
    execFileSync("git", [...settings.flatMap((one) => ["-c", one]), ...words.split(" ")], { cwd: project });
}

interface Repository {
  files: number;
  /** One of the wide folder's files, and one of the deepest. */
  wide: number;
  deep: number;
}

async function chat(stage: Stage, { files, wide, deep }: Repository) {
  const [widePath, deepPath] = [pathOf(wide, files), pathOf(deep, files)];
  const terminal = await stage.measure("chat: start and first turn", async () => {
    stage.play(() => "Hello.");
    const started = stage.atTerminal("chat", ...stage.flags);
    await started.until("/help lists the commands.");
    await started.enter("Hello.");
    return started;
  });
  await stage.measure("chat: a later turn", () => terminal.enter("Hello again."));

  const edit = { path: deepPath, old_string: `= ${deep};`, new_string: "= -1;" };
  const tools: [step: string, reply: Reply, wanted: string][] = [
    ["list_dir", call("list_dir", { path: "wide" }), "file-0.ts"],
    ["glob", call("glob", { pattern: `**/file-${deep}.ts` }), deepPath],
    ["glob of all", call("glob", { pattern: "**/*.ts" }), "There is more"],
    ["grep", call("grep", { pattern: `value${wide} ` }), widePath],
    ["grep of all", call("grep", { pattern: "Filler" }), "There is more"],
    ["ast", call("ast", { pattern: `export const value${wide} = $A` }), widePath],
    ["edit_file", call("edit_file", edit), "Edited."],
    ["write_file", call("write_file", { path: "wide/new.ts", content: "new\n" }), "Wrote 4 bytes."],
    ["exec", call("exec", { command: "find wide deep -type f | wc -l" }), String(files + 1)],
    ["git status", call("git", { command: "status" }), "wide/new.ts"],
    ["git diff", call("git", { command: "diff" }), "= -1;"],
    ["git log", call("git", { command: "log" }), "first"],
    ["git show", call("git", { command: "show" }), "first"],
    ["exec: remove a twentieth", call("exec", { command: "rm wide/*0.ts && echo removed" }), "removed"],
  ];
  // One turn, whose model hands each request over, so that each tool is measured alone.
  let asked = Promise.withResolvers<string>();
  let answer = (_: Reply) => {};
  stage.play((body) => {
    asked.resolve(lastIn(body));
    return new Promise((resolve) => {
      answer = resolve;
    });
  });
  const turn = terminal.enter("Use each tool.");
  await Promise.race([asked.promise, turn]);
  for (const [step, reply, wanted] of tools) {
    asked = Promise.withResolvers();
    const result = await stage.measure(step, () => {
      answer(reply);
      return Promise.race([asked.promise, turn]);
    });
    assert(result.includes(wanted), `${step} gave: ${result.slice(0, 300)} ... ${result.slice(-300)}`);
  }
  answer("Done.");
  await turn;

  // The file that was made sorts last.
  const diff = await stage.measure("/diff", () => terminal.enter("/diff", "\n+new"));
  await stage.measure("/undo", () => terminal.enter("/undo", "has undone"));
  terminal.child.stdin.write("\x04");
  assert.equal((await terminal.ended).status, 0);
  const changed = execFileSync("git", ["status", "--porcelain"], { cwd: stage.project, encoding: "utf8" });
  assert.equal(changed, "");
  return diff.match(/diff --git a\//g)?.length;
}

async function mcp(stage: Stage, { files, wide }: Repository): Promise<void> {
  const server = stage.start("mcp");
  const send = (message: object) =>
    server.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "size", version: "1" };
  send({
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo },
  });
  await server.until('"id":1');
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name: "grep", arguments: { pattern: `value${wide} ` } } });
  await server.until('"id":2');
  server.child.stdin.end();
  const { status, stdout } = await server.ended;
  assert(status === 0 && stdout.includes(pathOf(wide, files)), stdout);
}

async function batch(stage: Stage, { files, deep }: Repository) {
  const path = pathOf(deep, files);
  const task = { id: "edit", prompt: "Edit.", workspace: "project", check: `grep -q changed ${path}` };
  const tasks = join(stage.folder, "tasks.jsonl");
  writeFileSync(tasks, `${JSON.stringify(task)}\n`);
  stage.play((body) =>
    lastIn(body) === "Edit." ? call("write_file", { path, content: "changed\n" }) : "Done.",
  );
  await stage.succeed("batch", tasks, ...stage.flags);
  return JSON.parse(readFileSync(join(stage.folder, "tasks.out/results.jsonl"), "utf8")).status;
}

async function quorum(stage: Stage, { files, wide }: Repository) {
  const path = pathOf(wide, files);
  const workers = [{ role: "implementer", task: "Mend it.", paths: [path] }];
  /** A string is what the agent waits to be told. */
  const parts: Record<string, (Reply | string)[]> = {
    lead: [
      call("set_checks", { commands: [`grep -q mended ${path}`] }),
      call("delegate", { workers }),
      ...['"from":"implementer-1"', call("verify")],
      ...["could not refute", call("deliver", { summary: "Mended." })],
    ],
    "implementer-1": [call("write_file", { path, content: "mended\n" })],
    "verifier-1": [call("run_checks"), call("verdict", { holds: true, text: "It holds." })],
  };
  stage.play(({ messages }) => {
    const part = parts[/^You are ([\w-]+),/.exec(String(messages[0]?.content))?.[1] ?? ""] ?? [];
    const [next] = part;
    if (typeof next === "string") {
      if (!messages.slice(1).some(({ content }) => String(content).includes(next))) return "Waiting.";
      part.shift();
    }
    return part.shift() ?? "Done.";
  });
  const { stdout } = await stage.succeed("quorum", "Mend it.", "--json", ...stage.flags);
  return JSON.parse(stdout).changes;
}

export async function workOnRepository(files: number, random: Random) {
  await using stage = await openStage(`${files} files`);
  writeRepository(stage.project, files);
  const wide = Math.floor((random() * files) / 2);
  const repository = { files, wide, deep: files - 1 - Math.floor(random() * 10) };
  const diffed = await chat(stage, repository);
  const listed = await stage.measure("nucleus exec", () =>
    stage.succeed("exec", "--write", ".", "--except", ".env", "--", "sh", "-c", "git ls-files | wc -l"),
  );
  await stage.measure("nucleus mcp", () => mcp(stage, repository));
  const sample = await stage.measure("nucleus batch", () => batch(stage, repository));
  const delivered = await stage.measure("nucleus quorum", () => quorum(stage, repository));
  return { costs: stage.costs, diffed, listed: Number(listed.stdout), sample, delivered };
}
