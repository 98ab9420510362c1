/**
 * Real pipes. Node can make only sockets, which a command cannot open again as `/dev/stderr`. So one
 * shell, kept for the run, makes pipes as empty here-documents, and their ends are opened through /proc.
 */
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { Readable, Writable } from "node:stream";

export interface Pipe {
  read: number;
  write: number;
}

const numbers = [3, 4, 5, 6] as const;
const maker = [
  "while read -r _; do",
  `{ echo; read -r _; } ${numbers.map((number) => `${number}<<E`).join(" ")}`,
  ...numbers.flatMap(() => ["", "E"]),
  "done",
].join("\n");

export function createPipeMaker() {
  let shell: ChildProcessByStdio<Writable, Readable, null> | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  function start(): NonNullable<typeof shell> {
    const started = spawn("/bin/sh", ["-c", maker], {
      stdio: ["pipe", "pipe", "ignore"],
      env: {},
      cwd: "/",
      detached: true,
    });
    started.on("error", () => {}).stdin?.on("error", () => {});
    if (started.pid === undefined) throw new Error("the host has no process or descriptor to spare");
    return started.once("close", () => {
      shell = undefined;
    });
  }

  async function make(): Promise<[Pipe, Pipe, Pipe, Pipe]> {
    shell ??= start();
    const { stdin, stdout, pid } = shell;
    await new Promise((resolve, reject) => {
      const ended = () => reject(new Error("the shell that makes pipes has ended"));
      stdout.once("close", ended).once("data", () => resolve(stdout.off("close", ended)));
      stdin.write("\n");
    });

    const opened: number[] = [];
    const open = (number: number, flags: string) =>
      opened[opened.push(openSync(`/proc/${pid}/fd/${number}`, flags)) - 1] ?? -1;
    function take(number: number): Pipe {
      const read = open(number, "r");
      if (!fstatSync(read).isFIFO())
        throw new Error("/bin/sh is too old: commands need dash, or bash 5.1 or later");
      const pipe = { read, write: open(number, "w") };
      readSync(read, Buffer.alloc(1)); // The here-document's one empty line.
      return pipe;
    }
    try {
      return [take(3), take(4), take(5), take(6)];
    } catch (error) {
      for (const descriptor of opened) closeSync(descriptor);
      throw error;
    } finally {
      stdin.write("\n");
    }
  }

  return {
    /** Four new pipes. The caller closes them. */
    next(): ReturnType<typeof make> {
      const made = queue.then(make);
      queue = made.catch(() => {});
      return made;
    },
    close: (): void => void shell?.stdin.end(),
  };
}
