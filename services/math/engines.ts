/** The warm commands that compute. Each gets trees, and is killed when it passes a limit. */
import * as z from "zod";
import { parserPath } from "../../sdk/command.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { createGate, gatePerCaller } from "../../sdk/gate.ts";
import type { CallContext, Handle } from "../../sdk/index.ts";
import { heapOptions } from "../../sdk/parser.ts";
import { Fault, startWarm, type Warm } from "../../sdk/warm.ts";
import type { MathSettings } from "./interface.ts";
import { type MathResult, type MathTool, resultSchema } from "./tree.ts";

const replySchema = z.union([
  z.strictObject({ result: resultSchema }),
  z.strictObject({ invalid: z.string() }),
]);

export type Reply = z.infer<typeof replySchema>;

const startMs = 60_000;
const longestLine = 1 << 20;

function commandOf(
  engine: MathTool["engine"],
  { python, memoryMb }: MathSettings,
  own: Record<string, Handle>,
) {
  if (engine === "node")
    return {
      name: "the engine",
      program: parserPath("math"),
      command: { args: [], env: heapOptions(memoryMb) },
    };
  if (!python)
    throw new NucleusError("unavailable", "this tool needs Python and SymPy. Run: nucleus setup math");
  const command = { args: ["--", python.program, "-I", python.engine], cwd: "/tmp" };
  return { name: "Python", program: "env", command, lend: own };
}

function ask(warm: Warm, request: object, timeMs: number, signal: AbortSignal): Promise<Reply> {
  return warm.ask<Reply>(
    request,
    (line, { resolve }) => {
      try {
        resolve(replySchema.parse(JSON.parse(line.toString())));
      } catch {
        warm.stop("sent something that is no answer");
      }
    },
    timeMs,
    signal,
  );
}

/** Its `run` throws a `Fault` if a limit is passed. No command starts until a call needs it. */
export function createEngine(
  engine: MathTool["engine"],
  settings: MathSettings,
  kernel: Handle,
  own: Record<string, Handle>,
) {
  const { workers, timeMs, memoryMb } = settings;
  const gate = createGate(workers);
  const inTurn = gatePerCaller(Math.ceil(workers / 2));
  let idle: Warm[] = [];

  async function start(signal: AbortSignal): Promise<Warm> {
    signal.throwIfAborted();
    const limits = { memoryMb, memorySetting: "math.memoryMb", longestLine, mostPrinted: 2 * longestLine };
    const warm = startWarm(kernel, { ...commandOf(engine, settings, own), ...limits });
    // It refuses this once it has loaded, so that loading counts towards no call's time.
    await ask(warm, { tool: "", input: {} }, startMs, signal).catch((error) => {
      throw error instanceof Fault
        ? new NucleusError("unavailable", `while starting, ${error.message}`)
        : error;
    });
    return warm;
  }

  async function run(tool: string, input: unknown, signal: AbortSignal): Promise<MathResult> {
    using _turn = await gate(signal);
    let warm: Warm | undefined;
    try {
      for (const held of idle) if (held.isSpent()) held.stop();
      idle = idle.filter((held) => !held.isSpent());
      warm = idle.pop() ?? (await start(signal));
      const reply = await ask(warm, { tool, input, timeMs }, timeMs, signal);
      if ("invalid" in reply) throw new NucleusError("invalid", reply.invalid);
      return reply.result;
    } finally {
      if (warm) idle.push(warm);
    }
  }

  return (input: unknown, call: CallContext) => inTurn(call, () => run(call.op, input, call.signal));
}
