/** What a composition needs for a service named `lean`. */
import { SetupError } from "../errors.ts";

export interface LeanOptions {
  /** A Lake project, with its own toolchain. */
  leanProject?: string;
  /** How many candidates are elaborated at once. */
  workers?: number;
}

export interface LeanPlan {
  services: Record<string, object>;
  /** What `commands.limits` must allow. */
  commandLimits: { memoryMb: number };
}

/** Builds the helper if need be. Throws a `SetupError` that gives the cure. */
export async function planLean(
  _options: LeanOptions,
  _settings: unknown,
  _say: (progress: string) => void,
): Promise<LeanPlan> {
  throw new SetupError("Lean is not installed. Run: nucleus setup lean");
}
