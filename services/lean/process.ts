/** One helper in a sandbox: a long `exec` that answers one request at a time. */
import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import type * as z from "zod";
import type { CommandChunk, CommandResult, ExecArgs } from "../../sdk/command.ts";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Handle } from "../../sdk/index.ts";
import { splitLines } from "../../sdk/lines.ts";
import type { LeanSettings } from "./interface.ts";

export type Role = "worker" | "judge";

/** Why a request has no answer. Only after `refused` does the process live on. */
export class Fault extends Error {
  readonly kind: "refused" | "time" | "ended";
  constructor(kind: Fault["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

export interface LeanProcess {
  /** `rows` is a proof as data, which only the judge reads. */
  ask<Value>(
    request: object,
    schema: z.ZodType<Value>,
    timeMs: number,
    signal: AbortSignal,
  ): Promise<{ value: Value; rows: string }>;
  /** It has ended, run a candidate's own code, or printed what nobody asked for. */
  isSpent(): boolean;
  stop(): void;
}

const [longestProof, longestAnswer] = [48 << 20, 3 << 20];
/** Keeps a chunk of input within its limit, even if every character needs an escape. */
const pieces = /.{1,32768}/gsu;

function commandOf(role: Role, { toolchain, helper, libraries = [], memoryMb }: LeanSettings): ExecArgs {
  return {
    args: ["--", "sh", "-c", 'PATH="$2/bin:$PATH" exec "$0" "$@"', helper, role, toolchain],
    cwd: "/tmp",
    // Each thread's whole stack counts towards a data rlimit.
    env: {
      LEAN_PATH: libraries.join(":") || `${toolchain}/lib/lean`,
      LEAN_SYSROOT: toolchain,
      LEAN_NUM_THREADS: "1",
      LEAN_STACK_SIZE_KB: "65536",
    },
    limits: { memoryMb },
    stream: "text",
    capture: false,
  };
}

export function startProcess(
  role: Role,
  settings: LeanSettings,
  kernel: Handle,
  lend: Record<string, Handle>,
): LeanProcess {
  const input = new PassThrough({ objectMode: true });
  const stopper = new AbortController();
  let waiting: { id: string; take(tag: string, body: Buffer): void; fail(error: Error): void } | undefined;
  let ending: Error | undefined;
  let spent = false;
  let printed = 0;

  function end(error: Error): void {
    ending ??= error;
    stopper.abort();
    input.end();
    waiting?.fail(ending);
  }
  const ended = (how: string) => new Fault("ended", `the ${role} ${how}`);

  const take = splitLines(longestProof, (line) => {
    const length = waiting?.id.length ?? 0;
    if (line.toString("latin1", 0, length) === waiting?.id)
      waiting.take(line.toString("latin1", length, length + 1), line.subarray(length + 1));
    else if (line.length > 0) spent = true;
  });

  async function follow(): Promise<Fault> {
    const options = { lend, input, signal: stopper.signal };
    const running = kernel.stream<CommandChunk, CommandResult>(
      "exec",
      "env",
      commandOf(role, settings),
      options,
    );
    let complaint = "";
    for await (const { stdout = "", stderr = "" } of running) {
      printed += stdout.length + stderr.length;
      complaint = (complaint + stderr).slice(-300);
      if (!take(Buffer.from(stdout)) || printed > longestProof + longestAnswer)
        return ended(`sent over ${longestProof >> 20} MiB`);
    }
    const { status, stopped } = await running.result;
    if (stopped === "memory" || /out of memory|bad_alloc|failed to create thread/.test(complaint))
      return ended(`needed over ${settings.memoryMb} MB of memory (the setting lean.memoryMb)`);
    if (stopped) return ended(`passed its sandbox's limit on ${stopped}`);
    return ended(`ended with status ${status}${complaint.trim() && `: ${complaint.trim()}`}`);
  }
  void follow().then(end, (error) =>
    end(new NucleusError("unavailable", `Lean could not run: ${messageOf(error)}`)),
  );

  const ask: LeanProcess["ask"] = async (request, schema, timeMs, signal) => {
    if (ending) throw ending;
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<{
      value: z.infer<typeof schema>;
      rows: string;
    }>();
    const id = randomUUID();
    let rows = "";
    function answer(tag: string, body: Buffer): void {
      if (tag === "S") spent = true;
      else if (tag === "P") rows = body.toString("latin1");
      else if (body.length > longestAnswer) end(ended("sent an answer that is too long"));
      else {
        try {
          const value: unknown = JSON.parse(body.toString());
          if (tag === "!" && typeof value === "string") reject(new Fault("refused", value.slice(0, 5000)));
          else resolve({ value: schema.parse(value), rows });
          waiting = undefined;
        } catch {
          end(ended("sent something that is no answer"));
        }
      }
    }
    waiting = { id, take: answer, fail: reject };
    printed = 0;
    const timer = setTimeout(() => end(new Fault("time", `the ${role} ran out of time`)), timeMs);
    const cancel = () => end(new NucleusError("cancelled", "the call was cancelled"));
    signal.addEventListener("abort", cancel);
    const line = JSON.stringify({ ...request, id }, (_, value) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
    for (const piece of `${line}\n`.match(pieces) ?? []) input.write(piece);
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", cancel);
    }
  };

  return { ask, isSpent: () => spent || ending !== undefined, stop: () => end(ended("was stopped")) };
}
