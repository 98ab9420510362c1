/** A warm command in a sandbox: a long `exec` that answers one line at a time. */

import { Buffer } from "node:buffer";
import { PassThrough } from "node:stream";
import type { CommandChunk, CommandResult, ExecArgs } from "./command.ts";
import { messageOf, NucleusError } from "./errors.ts";
import { piecesOf } from "./json-pipe.ts";
import { splitLines } from "./lines.ts";
import type { Handle } from "./types.ts";

/** Why a request has no answer. Only after `refused` does the command live on. */
export class Fault extends Error {
  readonly kind: "refused" | "time" | "ended";
  constructor(kind: Fault["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

interface Warming {
  /** As a message calls it, such as "the judge". */
  name: string;
  program: string;
  command: Pick<ExecArgs, "args" | "cwd" | "env">;
  lend?: Record<string, Handle>;
  memoryMb: number;
  /** The setting that gives `memoryMb`. */
  memorySetting: string;
  longestLine: number;
  /** For one request, on both streams. */
  mostPrinted: number;
}

/** Gets each line that is printed, until it settles the request. */
type Reader<Value> = (
  line: Buffer,
  settle: { resolve(value: Value): void; reject(error: Error): void },
) => void;

export type Warm = ReturnType<typeof startWarm>;

const outOfMemory =
  /out of memory|bad_alloc|failed to create thread|allocation failed|MemoryError|cannot allocate/i;

export function startWarm(kernel: Handle, warming: Warming) {
  const { name, program, command, lend, memoryMb, memorySetting, longestLine, mostPrinted } = warming;
  const input = new PassThrough({ objectMode: true });
  const stopper = new AbortController();
  let waiting: { take(line: Buffer): void; fail(error: Error): void } | undefined;
  let ending: Error | undefined;
  let spent = false;
  let printed = 0;

  function end(error: Error): void {
    ending ??= error;
    stopper.abort();
    input.end();
    waiting?.fail(ending);
  }
  const ended = (how: string) => new Fault("ended", `${name} ${how}`);

  const take = splitLines(longestLine, (line) => {
    if (line.length === 0) return;
    if (waiting) waiting.take(line);
    else spent = true;
  });

  async function follow(): Promise<Fault> {
    const running = kernel.stream<CommandChunk, CommandResult>(
      "exec",
      program,
      { ...command, limits: { memoryMb }, stream: "text", capture: false },
      { lend, input, signal: stopper.signal },
    );
    let [complaint, lacksMemory] = ["", false];
    for await (const { stdout = "", stderr = "" } of running) {
      printed += stdout.length + stderr.length;
      // Node prints a long trace after the cause.
      lacksMemory ||= outOfMemory.test(complaint + stderr);
      complaint = (complaint + stderr).slice(-300);
      if (!take(Buffer.from(stdout)) || printed > mostPrinted)
        return ended(`sent over ${longestLine >> 20} MiB`);
    }
    const { status, stopped } = await running.result;
    if (stopped === "memory" || lacksMemory)
      return ended(`needed over ${memoryMb} MB of memory (the setting ${memorySetting})`);
    if (stopped) return ended(`passed its sandbox's limit on ${stopped}`);
    return ended(`ended with status ${status}${complaint.trim() && `: ${complaint.trim()}`}`);
  }
  void follow().then(end, (error) =>
    end(new NucleusError("unavailable", `${name} could not run: ${messageOf(error)}`)),
  );

  /** Running out of time, or being cancelled, kills the command. */
  async function ask<Value>(request: object, read: Reader<Value>, timeMs: number, signal: AbortSignal) {
    if (ending) throw ending;
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Value>();
    const once =
      <Outcome>(settle: (outcome: Outcome) => void) =>
      (outcome: Outcome) => {
        waiting = undefined;
        settle(outcome);
      };
    waiting = { take: (line) => read(line, { resolve: once(resolve), reject: once(reject) }), fail: reject };
    printed = 0;
    const timer = setTimeout(() => end(new Fault("time", `${name} ran out of time`)), timeMs);
    const cancel = () => end(new NucleusError("cancelled", "the call was cancelled"));
    signal.addEventListener("abort", cancel);
    const line = JSON.stringify(request, (_, value) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
    for (const piece of piecesOf(`${line}\n`)) input.write(piece);
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", cancel);
    }
  }

  return {
    ask,
    /** It has ended, or printed what nobody asked for. */
    isSpent: () => spent || ending !== undefined,
    /** A request under way fails with `how`. */
    stop: (how = "was stopped") => end(ended(how)),
  };
}
