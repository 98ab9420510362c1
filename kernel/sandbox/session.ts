/** Lines to and from one sandbox, from its first sign of life to the reason that it ended. */
import type { Buffer } from "node:buffer";
import { messageOf } from "../../sdk/errors.ts";
import { splitLines } from "../../sdk/lines.ts";
import type { Closed } from "../channel.ts";
import type { Exit, Sandbox, SandboxSpec } from "./bubblewrap.ts";
import { diagnose } from "./diagnose.ts";

export interface SessionHooks {
  maxLineBytes: number;
  onLine(line: Buffer): void;
  /** Called once, after the last line, and never before `open` has returned. */
  onEnd(closed: Closed): void;
}

export interface Session {
  write(text: string): void;
  unread(): number;
  pause(): void;
  resume(): void;
  raiseMemory(megabytes: number): void;
  kill(reason: string): void;
}

export type OpenSession = (spec: SandboxSpec, hooks: SessionHooks) => Session;

const keptOutput = 2000;
const [killedBySigkill, killedBySigxcpu] = [137, 152];

function reasonFor({ status, exceeded }: Exit, spec: SandboxSpec, output: string): string {
  if (exceeded === "memory" || /heap out of memory/.test(output)) {
    return `it went over its memory limit of ${spec.memoryMb} MB`;
  }
  if (exceeded === "tasks") return `it went over its limit of ${spec.tasks} tasks`;
  if (status === killedBySigxcpu) return "it used up its CPU time";
  const how = status === killedBySigkill ? "was killed" : `exited with status ${status}`;
  return `it ${how} before it gave a result${output.trim() && `: ${output.trim().toWellFormed()}`}`;
}

export function createSessions(launch: (spec: SandboxSpec) => Sandbox, bwrap: string) {
  const live = new Set<Promise<void>>();
  let anyStarted = false;

  /** Once one sandbox has started, a failure is that sandbox's own. Until then the host is to blame. */
  const neverStarted = (output: string): Closed =>
    anyStarted
      ? { reason: `its sandbox did not start: ${output.trim()}` }
      : { reason: diagnose(output, bwrap), hostFault: true };

  const open: OpenSession = (given, { maxLineBytes, onLine, onEnd }) => {
    const spec = { ...given };
    let sandbox: Sandbox;
    try {
      sandbox = launch(spec);
    } catch (error) {
      queueMicrotask(() => onEnd({ reason: `its sandbox did not start: ${messageOf(error)}` }));
      const nothing = () => {};
      return {
        write: nothing,
        unread: () => 0,
        pause: nothing,
        resume: nothing,
        raiseMemory: nothing,
        kill: nothing,
      };
    }

    const { socket } = sandbox;
    let started = false;
    let output = "";
    let killedFor: string | undefined;

    function kill(reason: string): void {
      killedFor ??= reason;
      sandbox.kill();
      socket.destroy();
    }

    // Nothing is sent before the stub's first, empty line. By then the sandbox is bound to die with the kernel.
    socket.cork();
    const feed = splitLines(maxLineBytes, (line) => {
      if (started) return onLine(line);
      started = anyStarted = true;
      socket.uncork();
    });
    socket.on(
      "data",
      (bytes: Buffer) => feed(bytes) || kill(`it sent a frame of over ${maxLineBytes} bytes`),
    );
    for (const stream of [sandbox.stdout, sandbox.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output = (output + text).slice(0, keptOutput);
      });
    }

    const ended = sandbox.exit.then((exit) => {
      live.delete(ended);
      if (killedFor) onEnd({ reason: killedFor });
      else onEnd(started || exit.exceeded ? { reason: reasonFor(exit, spec, output) } : neverStarted(output));
    });
    live.add(ended);

    return {
      kill,
      write: (text) => void (socket.writable && socket.write(text)),
      unread: () => socket.writableLength,
      pause: () => void socket.pause(),
      resume: () => void socket.resume(),
      raiseMemory(megabytes) {
        spec.memoryMb = Math.max(spec.memoryMb, megabytes);
        sandbox.raiseMemory(megabytes);
      },
    };
  };

  return { open, drained: async () => void (await Promise.all(live)) };
}
