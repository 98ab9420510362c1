/** What a composition needs for a service named `lean`. */
import { dirname } from "node:path";
import { leanDefaults } from "../../services/lean/interface.ts";
import { readOnly } from "../front-composition.ts";
import type { Settings } from "../settings/schema.ts";
import { buildHelper } from "./build.ts";
import { readLakeProject } from "./lake.ts";
import { foldersOf, ownToolchain } from "./toolchain.ts";

export interface LeanOptions {
  /** A Lake project, with its own toolchain. */
  leanProject?: string;
  /** How many candidates are elaborated at once. */
  workers?: number;
}

export interface LeanPlan {
  services: Record<string, object>;
  /** What `commands.limits` must allow. */
  commandLimits: { memoryMb: number; outputBytes: number };
}

/** Builds the helper if need be. Throws a `SetupError` that gives the cure. */
export async function planLean(
  { leanProject, workers = leanDefaults.workers }: LeanOptions,
  settings: Settings,
  say: (progress: string) => void,
): Promise<LeanPlan> {
  const { toolchain, libraries } =
    leanProject === undefined ? { toolchain: ownToolchain(), libraries: [] } : readLakeProject(leanProject);
  const helper = await buildHelper(toolchain, say);
  const limits = { ...leanDefaults, ...settings.lean, workers: Math.min(workers, 32) };
  const grants = {
    toolchain: readOnly("lean-files", [...foldersOf(toolchain), dirname(helper), ...libraries]),
  };
  return {
    services: {
      "lean-files": { use: "files", root: "/" },
      lean: { use: "lean", toolchain, helper, libraries, ...limits, grants, limits: { memoryMb: 1024 } },
    },
    // The service bounds each answer, and a warm process gives any number of them.
    commandLimits: { memoryMb: limits.memoryMb, outputBytes: Number.MAX_SAFE_INTEGER },
  };
}
