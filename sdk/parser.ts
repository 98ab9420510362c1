/** For a built-in service that reads hostile documents: each is parsed by a command that holds nothing. */
import type { ZodType } from "zod";
import { type CommandChunk, type CommandResult, parserPath } from "./command.ts";
import { NucleusError } from "./errors.ts";
import type { CallContext } from "./types.ts";

export interface Parsing<Reply> {
  name: string;
  /** Its one argument, as JSON. It is recorded. */
  request: unknown;
  document: AsyncIterable<Buffer> | Iterable<Buffer>;
  reply: ZodType<Reply>;
  memoryMb: number;
  /** From the end of the document, which may be slow to arrive. */
  timeMs: number;
  /** The message for a limit that it has passed. */
  tooMuch(limit: "time" | "memory"): string;
}

const sliceBytes = 96 << 10;
const outputBytes = 32 << 20;
const outOfMemory = /out of memory|allocation failed|bad_alloc|Invalid (array|string) length/i;

/** The environment that fits Node's heap into a command's memory. */
export const heapOptions = (memoryMb: number) => ({
  NODE_OPTIONS: `--max-old-space-size=${Math.floor(memoryMb * 0.75)} --max-semi-space-size=8`,
});

export async function runParser<Reply>(call: CallContext, parsing: Parsing<Reply>): Promise<Reply> {
  const { name, request, document, memoryMb, timeMs, tooMuch } = parsing;
  const late = new AbortController();
  let timer: NodeJS.Timeout | undefined;

  async function* input() {
    for await (const bytes of document) {
      for (let at = 0; at < bytes.length; at += sliceBytes)
        yield { base64: bytes.toString("base64", at, at + sliceBytes) };
    }
    timer = setTimeout(() => late.abort(), timeMs);
  }

  const env = heapOptions(memoryMb);
  const args = [JSON.stringify(request)];
  const running = call
    .handle("kernel")
    .stream<CommandChunk, CommandResult>(
      "exec",
      parserPath(name),
      { args, env, stream: "text", capture: false, limits: { memoryMb, outputBytes } },
      { input: input(), signal: AbortSignal.any([call.signal, late.signal]) },
    );

  try {
    let [printed, stderr] = ["", ""];
    for await (const chunk of running) {
      printed += chunk.stdout ?? "";
      stderr += chunk.stderr ?? "";
    }
    const { status, stopped } = await running.result;
    if (stopped === "time") late.abort();
    if (stopped || (status !== 0 && outOfMemory.test(stderr)))
      throw new NucleusError("limit", tooMuch("memory"));
    if (status !== 0)
      throw new NucleusError("failed", `the parser ended with status ${status}: ${stderr.slice(-300)}`);
    return parsing.reply.parse(JSON.parse(printed));
  } catch (error) {
    throw late.signal.aborted ? new NucleusError("limit", tooMuch("time")) : error;
  } finally {
    clearTimeout(timer);
  }
}
