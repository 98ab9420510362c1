/** A bash that lives between commands. A marker on each stream says where a command's output ends. */

import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { PassThrough } from "node:stream";
import { type Capture, createCapture, readCaptures } from "../../sdk/capture.ts";
import type { ExecArgs } from "../../sdk/command.ts";
import { NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import { piecesOf } from "../../sdk/json-pipe.ts";
import { quoted } from "../../sdk/quote.ts";
import { stoppableBash } from "./bash.ts";

export type Session = ReturnType<typeof openSession>;

/** Splits one stream at each `\0marker status\0`. Text that may be the start of one is held back. */
function createSplitter(marker: string, onEnd: (status: number, capture: Capture) => void) {
  const opening = `\0${marker} `;
  let capture = createCapture();
  let held = "";
  return {
    add(text: string): void {
      held += text;
      for (;;) {
        const at = held.indexOf(opening);
        const close = at < 0 ? -1 : held.indexOf("\0", at + 1);
        const last = at < 0 ? held.lastIndexOf("\0") : at;
        const mayBegin = last >= 0 && held.length - last <= opening.length + 3;
        const safe = close >= 0 || mayBegin ? last : held.length;
        capture.add(Buffer.from(held.slice(0, safe)));
        const status = Number(held.slice(at + opening.length, close));
        held = held.slice(close < 0 ? safe : close + 1);
        if (close < 0) return;
        onEnd(status, capture);
        capture = createCapture();
      }
    },
    rest(): Capture {
      capture.add(Buffer.from(held));
      return capture;
    },
  };
}

/** Runs a command with the last one's `$?`, and then writes the marker. */
function lineFor(command: string, marker: string): string {
  // Under `set -e`, an eval that ends in `false && true` would end the shell, unless the status is taken inside it.
  const tail = quoted("\n\n{ __status=$?; } 2>/dev/null");
  const before = `{ __tail=; [[ $- != *e* ]] || __tail=${tail}; __last=$__status __status=; __return $__last && :; } 2>/dev/null`;
  const report = `builtin printf '\\0%s %d\\0' ${marker} "$__status"`;
  const after = `{ __status=\${__status:-$?}; ${report} >&98; ${report} >&99; } 2>/dev/null`;
  // After an unclosed quote, bash takes the "{" that begins a line for a command, unless an empty line comes first.
  return `\n${before}; builtin eval ${quoted(command)}"$__tail" </dev/null 98>&- 99>&-; ${after}\n`;
}

export function openSession(context: CallContext, options: Omit<ExecArgs, "args">) {
  const marker = randomUUID();
  const input = new PassThrough({ objectMode: true });
  let finished: { stdout?: Capture; stderr?: Capture } = {};
  let onFinished = (_status: number) => {};
  let queue: Promise<unknown> = Promise.resolve();
  let closed = false;

  const splitterFor = (name: "stdout" | "stderr") =>
    createSplitter(marker, (status, capture) => {
      finished[name] = capture;
      if (finished.stdout && finished.stderr) onFinished(status);
    });
  const [stdout, stderr] = [splitterFor("stdout"), splitterFor("stderr")];
  const onChunk = (chunk: { stdout?: string; stderr?: string }) =>
    chunk.stdout === undefined ? stderr.add(chunk.stderr ?? "") : stdout.add(chunk.stdout);

  // Markers go to copies of the streams, which a command's own `exec >file` leaves alone.
  input.write("exec 98>&1 99>&2; __status=0; __return() { return $1; }\n");
  const { result, stop } = stoppableBash(
    context,
    { ...options, args: ["--noprofile", "--norc"] },
    onChunk,
    input,
  );
  const ended = result
    .then(
      () => {},
      () => {},
    )
    .then(() => {
      closed = true;
      input.end();
    });

  async function run(command: string, timeMs: number, signal: AbortSignal) {
    signal.throwIfAborted();
    if (closed) throw new NucleusError("not_found", "the shell has ended");
    finished = {};
    const answered = new Promise<{ status: number }>((resolve) => {
      onFinished = (status) => resolve({ status });
    });
    for (const piece of piecesOf(lineFor(command, marker))) input.write(piece);

    // No signal can be aimed at one command in there, so the whole shell goes.
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      stop();
    }, timeMs);
    signal.addEventListener("abort", stop);
    try {
      const gone = async () => {
        const { status = late ? 124 : 137, stopped = late ? "time" : undefined } = (await result) ?? {};
        return { status, stopped, shellEnded: true };
      };
      const outcome = await Promise.race([answered, gone()]);
      return {
        ...outcome,
        ...readCaptures({
          stdout: finished.stdout ?? stdout.rest(),
          stderr: finished.stderr ?? stderr.rest(),
        }),
      };
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
    }
  }

  return {
    kind: "shell" as const,
    result,
    ended,
    stop,
    describe: () => ({ state: "running" }),
    /** One at a time, in the order that they were sent. */
    send(command: string, timeMs: number, signal: AbortSignal) {
      const sent = queue.then(() => run(command, timeMs, signal));
      queue = sent.catch(() => {});
      return sent;
    },
  };
}
