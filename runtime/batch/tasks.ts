/** Reads the tasks, and checks all of them before any runs. */
import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { sha256 } from "../../kernel/audit/payload.ts";
import { messageOf } from "../../sdk/errors.ts";
import { type Document, openDocument, readText, saysNothing } from "../config/document.ts";
import { requirePrompt } from "../conversation/index.ts";
import { SetupError } from "../errors.ts";
import { realPath, shown } from "../places.ts";
import { fromHome } from "../settings/file.ts";
import { clipped, inert } from "../text.ts";
import type { BatchTask } from "./types.ts";

const limits = { fileBytes: 256 << 20, lineLength: 16 << 20, tasks: 100_000, commandBytes: 100_000 };
const maxFaultsShown = 20;

export interface Source {
  /** A real path, or a repository's URL. */
  from: string;
  isLocal: boolean;
  /** Without one, `from` is a folder that is copied as it is. */
  commit?: string;
}

export interface Task extends Omit<BatchTask, "workspace"> {
  source: Source;
  /** Of the values as written, so that it outlives a move of the folder and a change of spacing. */
  digest: string;
}

const text = z.string().regex(/^[^\0]*$/, "it cannot hold a NUL character");
const filled = text.regex(/\S/, "it is empty");
const command = text
  .regex(/\S/, "it is empty. Leave it out, or write null")
  .refine((line) => Buffer.byteLength(line) <= limits.commandBytes, `it is over ${limits.commandBytes} bytes`)
  .nullish();

const taskSchema = z.strictObject({
  id: z.preprocess((id) => (Number.isSafeInteger(id) ? String(id) : id), filled.max(200)),
  prompt: z.string(),
  workspace: z.custom((value) => value !== undefined, "a folder's path, or { repo, commit }"),
  setup: command,
  check: command,
});

const repositorySchema = z.strictObject({
  repo: filled,
  // Neither an option nor a refspec.
  commit: z
    .string()
    .regex(/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_./~^@+-]{0,255}$/u, "write a hash, a tag or a branch"),
});

const remote = /^(?:(?:https?|ssh|git):\/\/(?:[^-/@][^/@]*@)?[\w[]|\w[\w.-]*@\w[\w.-]*:[^-:])\S*$/;
const otherTransport = /^[\w+.-]+:(?::|\/\/)/;

function folderAt(base: string, written: string): string {
  const path = realPath(resolve(base, fromHome(written)));
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new Error(`there is no folder ${inert(clipped(shown(path), 500))}`);
}

function sourceOf(base: string, workspace: BatchTask["workspace"]): Source {
  if (typeof workspace === "string") return { from: folderAt(base, workspace), isLocal: true };
  const { repo, commit } = workspace;
  if (remote.test(repo)) return { from: repo, isLocal: false, commit };
  const path = repo.startsWith("file://") ? fileURLToPath(repo) : repo;
  if (otherTransport.test(path)) throw new Error("write a path, or an https, http, ssh, git or file URL");
  return { from: folderAt(base, path), isLocal: true, commit };
}

/** Gives nothing if it has noted a fault. */
function taskIn({ value, check, fault }: Document, base: string): Task | undefined {
  function attempt<Value>(key: string, make: () => Value): Value | undefined {
    try {
      return make();
    } catch (error) {
      return void fault([key], messageOf(error));
    }
  }
  const fields = check(taskSchema, value, []);
  if (!fields) return undefined;
  const { id, prompt } = fields;
  const [setup, checkLine] = [fields.setup ?? undefined, fields.check ?? undefined];
  attempt("prompt", () => requirePrompt(prompt));
  const schema = typeof fields.workspace === "object" ? repositorySchema : filled;
  const workspace = check<BatchTask["workspace"]>(schema, fields.workspace, ["workspace"]);
  const source = workspace && attempt("workspace", () => sourceOf(base, workspace));
  if (!source) return undefined;
  const place = typeof workspace === "string" ? workspace : [workspace.repo, workspace.commit];
  const digest = sha256(JSON.stringify([prompt, place, setup, checkLine]));
  return { id, prompt, setup, check: checkLine, source, digest };
}

function* linesOf(file: string): Iterable<string> {
  const whole = readText(file, "Name a file with one JSON object on each line", limits.fileBytes);
  // An array, or an object whose line ends in the middle of it.
  if (/^\s*(\[|\{([^\r\n]*[^}\s][ \t]*,)?[ \t]*[\r\n])/.test(whole.slice(0, 10_000)))
    throw new SetupError(
      `${shown(file)}: this is JSON, not JSON Lines. Put each task whole on a line of its own, with no [ ] around.`,
    );
  for (const [, line = ""] of whole.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) yield line;
}

/** Throws a `SetupError` that gives the line of each fault. In a list, the first task is line 1. */
export function readTasks(given: string | readonly BatchTask[]): Task[] {
  const isFile = typeof given === "string";
  if (!isFile && !Array.isArray(given)) throw new SetupError("the tasks must be a file's path, or a list.");
  const file = resolve(isFile ? given : "tasks");
  const [name, base] = [shown(file), dirname(file)];
  const tasks: Task[] = [];
  const lineOf = new Map<string, number>();
  const faults: string[] = [];
  let number = 0;

  function add(line: string): void {
    if (line.length > limits.lineLength)
      throw new SetupError(`${name}:1: the line is over ${limits.lineLength} characters`);
    const document = openDocument(file, line);
    const task = taskIn(document, base);
    const first = task && lineOf.get(task.id);
    if (first) document.fault(["id"], `line ${first} has this id too. Give each task its own`);
    document.throwFaults();
    if (!task) throw new SetupError(`${name}:1: this is not a task`);
    lineOf.set(task.id, number);
    tasks.push(task);
  }

  for (const line of isFile ? linesOf(file) : Array.from(given, (task) => JSON.stringify(task ?? null))) {
    number++;
    if (saysNothing(line.trim())) continue;
    if (tasks.length >= limits.tasks)
      throw new SetupError(`${name} has over ${limits.tasks} tasks. Split it.`);
    try {
      // Files that were joined with cat each bring their own byte order mark.
      add(line.replace(/^\ufeff/, ""));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      faults.push(error.message.replaceAll(`${name}:1:`, () => `${name}:${number}:`));
    }
    if (faults.length === maxFaultsShown) {
      faults.push("Any later lines were not checked.");
      break;
    }
  }
  if (faults.length > 0) throw new SetupError(faults.join("\n"));
  if (tasks.length === 0) throw new SetupError(`${name} holds no tasks. Write one JSON object on each line.`);
  return tasks;
}
