/** A tasks file, a workspace `ws` beside it, a scripted model server, and the built `nucleus batch`. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, chatProject } from "./chat.ts";
import { writeFiles } from "./project.ts";
import { readJsonl } from "./records.ts";

export const jsonl = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join("");
export const task = (id, fields = {}) => ({ id, prompt: "true", workspace: "ws", ...fields });
export const promptIn = ({ messages }) => messages.find(({ role }) => role === "user").content;

/** A model that runs its prompt as a command, and answers with what that printed. */
export function obedient(body) {
  const last = body.messages.at(-1);
  return last.role === "tool" ? last.content : call("exec", { command: promptIn(body) });
}

export async function batchProject(tasks, { script = obedient, files, ...rest } = {}) {
  const chat = await chatProject(script, { ...rest, files: { "ws/a.txt": "one\n", ...files } });
  const out = join(chat.project, "tasks.out");
  const file = join(out, "results.jsonl");
  const setTasks = (list) => writeFiles(chat.project, { "tasks.jsonl": jsonl(list) });
  setTasks(tasks);
  const start = (args = [], options) =>
    chat.command(["batch", "tasks.jsonl", ...chat.flags, ...args], options);
  const lines = () => (existsSync(file) ? readJsonl(file) : []);

  /** `by` has the last result of each id. */
  async function run(args = [], options) {
    const ended = await start(["--json", ...args], options).ended;
    expect([0, 1], ended.stderr).toContain(ended.status);
    const by = Object.fromEntries(lines().map((result) => [result.id, result]));
    return { ...ended, summary: JSON.parse(ended.stdout), results: lines(), by };
  }

  /** Gives the message. */
  async function refused(args = []) {
    const { status, stderr } = await start(args).ended;
    expect(status, stderr).toBe(2);
    return stderr;
  }

  /** The prompt of each conversation that has begun. */
  const prompts = () =>
    chat
      .bodies()
      .filter(({ messages }) => messages.at(-1).role === "user")
      .map(promptIn);
  return { ...chat, out, file, setTasks, start, run, refused, lines, prompts };
}
