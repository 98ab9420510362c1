/** What one search may see, and the command that sees it. */
import type { CommandChunk, CommandResult } from "../../sdk/command.ts";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext, Handle } from "../../sdk/index.ts";
import { covers, findCover } from "../../sdk/targets/index.ts";
import { type Found, searchLimits } from "./interface.ts";

export interface View {
  /** What to search, and what to leave out of it. */
  paths: string[];
  except: readonly string[];
  run(program: string, args: string[], limit?: number): Promise<Found>;
}

const missingStatus = 127;

async function run(context: CallContext, lend: Handle, program: string, args: string[], limit: number) {
  const { scope, except } = context;
  // The call's own scope binds as well as the loan's.
  const inBoth = (outer: readonly string[], inner: readonly string[]) =>
    inner.filter((entry) => findCover("path", outer, entry));
  const shown = [...inBoth(lend.scope, scope), ...inBoth(scope, lend.scope)];
  const running = context.handle("kernel").stream<CommandChunk, CommandResult>(
    "exec",
    program,
    { args, cwd: ".", stream: "text", limits: { timeMs: searchLimits.timeMs } },
    {
      lend: { files: { from: lend, ops: ["read", "list"], scope: shown, except } },
      signal: context.signal,
    },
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
    if (lineBreaks > limit || text.length > searchLimits.characters / 2) return found(true);
  }

  const { status, stopped, stderr } = await running.result;
  if (stopped) throw new NucleusError("limit", `${program} went over its ${stopped} limit. Search less`);
  if (status === missingStatus)
    throw new NucleusError("unavailable", `${program} is not installed. nucleus doctor says how to get it`);
  // Status 1 only says that nothing matched, and ripgrep gives 2 if any one file could not be read.
  if (status > 1 && !text)
    throw new NucleusError("failed", stderr.trim() || `${program} gave status ${status}`);
  return found(false);
}

/** `mayBeGone` is for git, which knows files that no longer exist. */
export async function viewOf(context: CallContext, mayBeGone = false): Promise<View> {
  const { files } = context.lent;
  if (!files) throw new NucleusError("invalid", 'lend a file handle as "files"');
  const { target } = context;
  const inside = files.scope.filter((entry) => entry !== target && covers("path", target, entry));
  const isPartly = inside.length > 0 && !findCover("path", files.scope, target);
  // A mask would only look empty. This makes it a refusal, and on the record.
  if (!isPartly) {
    await files.call("stat", target).catch((error) => {
      if (!mayBeGone || failureOf(error).code !== "not_found") throw error;
    });
  }
  return {
    paths: isPartly ? inside : [target],
    except: [...files.except, ...context.except],
    run: (program, args, limit = searchLimits.lines) => run(context, files, program, args, limit),
  };
}
