/** What one search may see, and the command that sees it. */
import type { CommandChunk, CommandResult } from "../../sdk/command.ts";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext, Handle } from "../../sdk/index.ts";
import { covers, findCover } from "../../sdk/targets/index.ts";
import { type Found, searchLimits } from "./interface.ts";

interface RunOptions {
  limit?: number;
  /** A target of `files`. The default is its root. */
  folder?: string;
  /** More of the caller's loans to mount. */
  also?: Record<string, Handle>;
  env?: Record<string, string>;
}

export interface View {
  files: Handle;
  target: string;
  /** Git also knows files that are `gone`. */
  type: "directory" | "file" | "gone";
  /** What to search, and what to leave out of it. */
  paths: string[];
  except: readonly string[];
  run(program: string, args: string[], options: RunOptions): Promise<Found>;
}

const missingStatus = 127;
const ops = ["read", "list"];

function loansFor({ scope, except }: CallContext, files: Handle, also: Record<string, Handle> = {}) {
  // The call's own scope binds as well as the loan's.
  const inBoth = (outer: readonly string[], inner: readonly string[]) =>
    inner.filter((entry) => findCover("path", outer, entry));
  const shown = [...inBoth(files.scope, scope), ...inBoth(scope, files.scope)];
  return {
    files: { from: files, ops, scope: shown, except },
    ...Object.fromEntries(Object.entries(also).map(([name, from]) => [name, { from, ops }])),
  };
}

async function run(
  context: CallContext,
  files: Handle,
  ...[program, args, options]: Parameters<View["run"]>
) {
  const { limit = searchLimits.lines, folder = ".", also, env } = options;
  const running = context
    .handle("kernel")
    .stream<CommandChunk, CommandResult>(
      "exec",
      program,
      { args, env, cwd: folder, stream: "text", limits: { timeMs: searchLimits.timeMs } },
      { lend: loansFor(context, files, also), signal: context.signal },
    );

  let text = "";
  let lineBreaks = 0;
  const found = (cut: boolean): Found => {
    const lines = text.replace(/\n$/, "").toWellFormed().split("\n");
    return { lines: text ? lines.slice(0, limit) : [], truncated: cut || lines.length > limit };
  };
  for await (const { stdout = "" } of running) {
    text += stdout;
    lineBreaks += stdout.split("\n").length - 1;
    if (lineBreaks > limit || text.length > searchLimits.characters) return found(true);
  }

  const { status, stopped, stderr } = await running.result;
  if (stopped === "mask") throw new NucleusError("failed", "a hidden path changed meanwhile. Try again");
  if (stopped) throw new NucleusError("limit", `${program} went over its ${stopped} limit. Search less`);
  if (status === missingStatus)
    throw new NucleusError("unavailable", `${program} is not installed. nucleus doctor says how to get it`);
  // Status 1 only says that nothing matched, and ripgrep gives 2 if any one file could not be read.
  if (!text && (status > 1 || (status === 1 && stderr.trim())))
    throw new NucleusError("failed", stderr.trim() || `${program} gave status ${status}`);
  return found(false);
}

/** A mask would only look empty. Asking first makes it a refusal, and on the record. */
async function typeOf(files: Handle, target: string, mayBeGone: boolean): Promise<View["type"]> {
  try {
    const { type } = await files.call("stat", target);
    if (type === "file" || type === "directory") return type;
  } catch (error) {
    if (mayBeGone && failureOf(error).code === "not_found") return "gone";
    throw error;
  }
  throw new NucleusError("invalid", `${target} is a FIFO, socket or device`);
}

export async function viewOf(context: CallContext, mayBeGone = false): Promise<View> {
  const { files } = context.lent;
  if (!files) throw new NucleusError("invalid", 'lend a file handle as "files"');
  const { target } = context;
  const inside = files.scope.filter((entry) => covers("path", target, entry) && !/(^|\/)\.git$/.test(entry));
  const isPartly = inside.length > 0 && !findCover("path", files.scope, target);
  return {
    files,
    target,
    type: isPartly ? "directory" : await typeOf(files, target, mayBeGone),
    paths: isPartly ? inside : [target],
    except: [...files.except, ...context.except],
    run: (...command) => run(context, files, ...command),
  };
}
