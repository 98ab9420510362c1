import type { CommandChunk, CommandResult, ExecArgs } from "../../sdk/command.ts";
import type { CallContext, CallOptions, Stream } from "../../sdk/index.ts";
import { bashPath } from "./interface.ts";

/** Runs bash with the caller's loans and nothing else: this service holds no files or hosts of its own. */
export const bash = (
  context: CallContext,
  args: ExecArgs,
  options: CallOptions = {},
): Stream<CommandChunk, CommandResult> =>
  context
    .handle("kernel")
    .stream("exec", bashPath, args, { lend: context.lent, signal: context.signal, ...options });

/** Like `bash`, for a command that `stop` can end without failing the call that it is. */
export function stoppableBash(
  context: CallContext,
  args: ExecArgs,
  onChunk: (chunk: CommandChunk) => void,
  input?: CallOptions["input"],
) {
  const stopper = new AbortController();
  const signal = AbortSignal.any([context.signal, stopper.signal]);
  const running = bash(context, { ...args, stream: "text" }, { signal, input });

  /** Gives nothing if it was stopped. */
  async function follow(): Promise<CommandResult | undefined> {
    try {
      for await (const chunk of running) {
        if (chunk.started) await context.emit({ started: true });
        else onChunk(chunk);
      }
      return await running.result;
    } catch (error) {
      if (stopper.signal.aborted) return undefined;
      throw error;
    }
  }
  return { result: follow(), stop: () => stopper.abort() };
}
