/** A run whose only service is Lean, and whose only program is the caller. */
import { join } from "node:path";
import { startAttended } from "../attended.ts";
import { attendedBy } from "../front-composition.ts";
import { newRunId } from "../run.ts";
import type { Settings } from "../settings/schema.ts";
import { type LeanOptions, planLean } from "./plan.ts";

type Say = (progress: string) => void;

/** `uses` is what the caller may ask of the service. */
export async function leanComposition(
  { stateFolder, settings }: { stateFolder: string; settings: Settings },
  options: LeanOptions,
  uses: { ops: string[]; scope?: string[] },
  say: Say,
) {
  const { services, commandLimits } = await planLean(options, settings, say);
  return {
    version: 1,
    out: join(stateFolder, "runs", newRunId()),
    services,
    ...attendedBy("check", { lean: { service: "lean", ...uses } }),
    commands: { limits: commandLimits },
  };
}

export async function startSession(config: object, stateFolder: string, say: Say) {
  const { context, lost, close, out } = await startAttended({ config }, stateFolder, {}, say);
  // A race with `lost` would keep each answer for as long as the run.
  const waiting = new Set<(error: unknown) => void>();
  lost.catch((error) => {
    for (const reject of waiting) reject(error);
  });
  function ask<Value>(op: string, problem: string, args: object, signal?: AbortSignal): Promise<Value> {
    const { promise, resolve, reject } = Promise.withResolvers<Value>();
    waiting.add(reject);
    context.handle("lean").call<Value>(op, problem, args, { signal }).then(resolve, reject);
    return promise.finally(() => waiting.delete(reject));
  }
  return { ask, lost, close, out };
}

export type Session = Awaited<ReturnType<typeof startSession>>;
