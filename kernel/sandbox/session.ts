/** Lines to and from one sandbox, from its first sign of life to the reason that it ended. */
import type { Buffer } from "node:buffer";
import { messageOf } from "../../sdk/errors.ts";
import { splitLines } from "../../sdk/lines.ts";
import { writeTo } from "../../sdk/socket-writer.ts";
import type { Closed } from "../channel.ts";
import type { Bubblewrap, Exit, Sandbox } from "./bubblewrap.ts";
import { createView, type Mount, type System } from "./view.ts";

interface SessionSpec {
  nodeArguments: string[];
  mounts: Mount[];
  network?: boolean;
  memoryMb: number;
  tasks: number;
  cpuMs?: number;
  limitData: boolean;
}

/** Told whether each sandbox started. Gives the host's fault, if that is what a failure was. */
export type Blame = (started: boolean, output: string) => string | undefined;

export interface SessionHooks {
  maxLineBytes: number;
  onLine(line: Buffer): void;
  /** Called once, after the last line, and never before `open` has returned. */
  onEnd(closed: Closed): void;
}

export interface Session {
  write(text: string): void;
  writeLines(prefix: string, lines: string[]): void;
  unread(): number;
  pause(): void;
  resume(): void;
  raiseMemory(megabytes: number): void;
  kill(reason: string): void;
}

export type OpenSession = (spec: SessionSpec, hooks: SessionHooks) => Session;

const scratchMb = 64;
const batchLength = 1 << 20;
const keptOutput = 2000;
const [killedBySigkill, killedBySigxcpu] = [137, 152];

function reasonFor({ status, exceeded }: Exit, spec: SessionSpec, output: string): string {
  if (exceeded === "memory" || /heap out of memory/.test(output)) {
    return `it went over its memory limit of ${spec.memoryMb} MB`;
  }
  if (exceeded === "tasks") return `it went over its limit of ${spec.tasks} tasks`;
  if (status === killedBySigxcpu) return "it used up its CPU time";
  const how = status === killedBySigkill ? "was killed" : `exited with status ${status}`;
  return `it ${how} before it gave a result${output.trim() && `: ${output.trim().toWellFormed()}`}`;
}

export function createSessions(bubblewrap: Bubblewrap, system: System, blame: Blame): OpenSession {
  function launch({ nodeArguments, mounts, network, cpuMs, ...limits }: SessionSpec): Sandbox {
    const view = createView();
    try {
      system.addFolders(view);
      system.addScratch(view, scratchMb);
      system.addNode(view);
      if (network) system.addNetwork(view);
      for (const mount of mounts) view.mount(mount);
      view.add("--chdir", "/tmp");
      const seconds = Math.ceil((cpuMs ?? 0) / 1000);
      const script = `${seconds ? `ulimit -t ${seconds + 1}; ulimit -S -t ${seconds}; ` : ""}exec "$@"`;
      const words = [process.execPath, ...nodeArguments];
      return bubblewrap.launch({
        ...limits,
        view,
        script,
        words,
        stdio: ["pipe", "pipe", "pipe", "ignore"],
        unixSockets: true,
      });
    } finally {
      view.close();
    }
  }

  return (given, { maxLineBytes, onLine, onEnd }) => {
    const spec = { ...given };
    let sandbox: Sandbox;
    try {
      sandbox = launch(spec);
    } catch (error) {
      queueMicrotask(() => onEnd({ reason: `its sandbox did not start: ${messageOf(error)}` }));
      const nothing = () => {};
      return {
        write: nothing,
        writeLines: nothing,
        unread: () => 0,
        pause: nothing,
        resume: nothing,
        raiseMemory: nothing,
        kill: nothing,
      };
    }

    const { socket } = sandbox;
    // Node does not publish it. If it is ever absent, every write goes through the stream.
    const descriptor = (socket as { _handle?: { fd?: number } })._handle?.fd ?? -1;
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
      started = true;
      blame(true, "");
      socket.uncork();
    });
    socket.on(
      "data",
      (bytes: Buffer) => feed(bytes) || kill(`it sent a frame of over ${maxLineBytes} bytes`),
    );
    for (const stream of sandbox.output) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output = (output + text).slice(0, keptOutput);
      });
    }

    void sandbox.exit.then((exit) => {
      if (killedFor) return onEnd({ reason: killedFor });
      // A host that cannot confine says so, and sends no signal.
      if (started || exit.exceeded || exit.status === killedBySigkill)
        return onEnd({ reason: reasonFor(exit, spec, output) });
      const fault = blame(false, output);
      onEnd(
        fault
          ? { reason: fault, hostFault: true }
          : { reason: `its sandbox did not start: ${output.trim()}` },
      );
    });

    return {
      kill,
      write: (text) => void (socket.writable && socket.write(text)),
      writeLines(prefix, lines) {
        // Few writes, but no string so long that joining it could fail.
        let batch = "";
        for (const [index, line] of lines.entries()) {
          batch += `${prefix}${line}\n`;
          if (batch.length < batchLength && index < lines.length - 1) continue;
          writeTo(socket, descriptor, batch);
          batch = "";
        }
      },
      unread: () => socket.writableLength,
      pause: () => void socket.pause(),
      resume: () => void socket.resume(),
      raiseMemory(megabytes) {
        spec.memoryMb = Math.max(spec.memoryMb, megabytes);
        sandbox.raiseMemory(megabytes);
      },
    };
  };
}
