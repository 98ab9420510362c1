/** The `command` program: it runs one command with the front's standard streams. */
import { Buffer } from "node:buffer";
import { fstatSync } from "node:fs";
import type { CommandChunk, CommandResult } from "../sdk/command.ts";
import { errnoOf } from "../sdk/errors.ts";
import type { ProgramContext } from "../sdk/types.ts";
import { terminalIsOurs } from "./terminal.ts";

const brokenPipeStatus = 141;

async function* standardInput(): AsyncGenerator<{ base64: string }> {
  try {
    await terminalIsOurs();
    for await (const bytes of process.stdin) yield { base64: (bytes as Buffer).toString("base64") };
  } catch {
    // An input that cannot be read has ended, as far as the command can tell.
  }
}

const write = (stream: NodeJS.WriteStream, base64: string) =>
  new Promise<void>((resolve, reject) => {
    stream.write(Buffer.from(base64, "base64"), (error) => (error ? reject(error) : resolve()));
  });

/** Two pipes cannot keep the order between them, so where both streams end in one place they share one. */
function outputsAreOne(): boolean {
  const [out, err] = [fstatSync(1), fstatSync(2)];
  return out.dev === err.dev && out.ino === err.ino;
}

export async function command({
  handles,
  handle,
  settings,
}: ProgramContext): Promise<Pick<CommandResult, "status" | "stopped">> {
  const { argv, cwd } = settings as { argv: [string, ...string[]]; cwd?: string };
  const [program, ...args] = argv;
  const held = Object.values(handles);
  const kernel =
    held.find(({ service, ops }) => service === "kernel" && ops.includes("exec")) ?? handle("exec");
  const lend = Object.fromEntries(
    held.filter(({ service }) => service !== "kernel").map((lent) => [lent.name, lent]),
  );
  // An approval cannot cover a stream, and the person needs the terminal to give it.
  const input = held.some(({ ask }) => ask.length > 0) ? undefined : standardInput();

  const running = kernel.stream<CommandChunk, CommandResult>(
    "exec",
    program,
    { args, cwd, stream: "base64", mergeStderr: outputsAreOne() || undefined },
    { lend, input },
  );
  try {
    for await (const { stdout, stderr } of running) {
      if (stdout) await write(process.stdout, stdout);
      if (stderr) await write(process.stderr, stderr);
    }
  } catch (error) {
    if (errnoOf(error) === "EPIPE") return { status: brokenPipeStatus };
    throw error;
  }
  const { status, stopped } = await running.result;
  return { status, stopped };
}
