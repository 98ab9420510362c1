/** One helper in a sandbox, which answers one request at a time. */
import { randomUUID } from "node:crypto";
import type * as z from "zod";
import type { Handle } from "../../sdk/index.ts";
import { Fault, startWarm } from "../../sdk/warm.ts";
import type { LeanSettings } from "./interface.ts";

export type Role = "worker" | "judge";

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

const commandOf = (role: Role, { toolchain, helper, libraries = [] }: LeanSettings) => ({
  args: ["--", "sh", "-c", 'PATH="$2/bin:$PATH" exec "$0" "$@"', helper, role, toolchain],
  cwd: "/tmp",
  // Each thread's whole stack counts towards a data rlimit.
  env: {
    LEAN_PATH: libraries.join(":") || `${toolchain}/lib/lean`,
    LEAN_SYSROOT: toolchain,
    LEAN_NUM_THREADS: "1",
    LEAN_STACK_SIZE_KB: "65536",
  },
});

export function startProcess(
  role: Role,
  settings: LeanSettings,
  kernel: Handle,
  lend: Record<string, Handle>,
): LeanProcess {
  const warm = startWarm(kernel, {
    ...{ name: `the ${role}`, program: "env", command: commandOf(role, settings), lend },
    ...{ memoryMb: settings.memoryMb, memorySetting: "lean.memoryMb" },
    ...{ longestLine: longestProof, mostPrinted: longestProof + longestAnswer },
  });
  let spent = false;

  const ask: LeanProcess["ask"] = (request, schema, timeMs, signal) => {
    const id = randomUUID();
    let rows = "";
    return warm.ask(
      { ...request, id },
      (line, { resolve, reject }) => {
        const [tag, body] = [line.toString("latin1", id.length, id.length + 1), line.subarray(id.length + 1)];
        if (line.toString("latin1", 0, id.length) !== id || tag === "S") spent = true;
        else if (tag === "P") rows = body.toString("latin1");
        else if (body.length > longestAnswer) warm.stop("sent an answer that is too long");
        else {
          try {
            const value: unknown = JSON.parse(body.toString());
            if (tag === "!" && typeof value === "string") reject(new Fault("refused", value.slice(0, 5000)));
            else resolve({ value: schema.parse(value), rows });
          } catch {
            warm.stop("sent something that is no answer");
          }
        }
      },
      timeMs,
      signal,
    );
  };

  return { ask, isSpent: () => spent || warm.isSpent(), stop: () => warm.stop() };
}
