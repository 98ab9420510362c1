/** From settings and options to the composition behind `nucleus prove`. */
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import type { RootGrant } from "../../kernel/core/policy.ts";
import { suggest } from "../config/document.ts";
import { SetupError } from "../errors.ts";
import { planLean } from "../lean/plan.ts";
import { stateFolderOf } from "../places.ts";
import { newRunId } from "../run.ts";
import { loadSettings, projectFolder } from "../settings/load.ts";
import { chooseModels } from "../settings/models.ts";
import type { Settings } from "../settings/schema.ts";
import { builtinPolicies } from "./policy.ts";
import type { ProveOptions } from "./types.ts";

export const programs = { front: "prove", worker: "prover", policy: "policy" } as const;
const mostWorkers = 32;
const mostGoals = 100_000;

function modelsFor(settings: Settings, options: ProveOptions) {
  if (options.noModel || options.relay) return undefined;
  if (options.baseUrl ?? options.model ?? Object.keys(settings.models ?? {})[0])
    return chooseModels(settings, options, []);
  options.onWarning?.("no model is configured, so the search goes on without one. nucleus init sets one up.");
  return undefined;
}

export function requirePolicy(file: string): void {
  if (!existsSync(file))
    throw new SetupError(
      `the policy "${file}" is no file and no built-in. ${suggest(file, builtinPolicies.keys())}`,
    );
}

export function requireBounds(workers: number, maxGoals = 0): void {
  if (workers > mostWorkers) throw new SetupError(`--workers can be at most ${mostWorkers}.`);
  if (maxGoals > mostGoals) throw new SetupError(`--max-goals can be at most ${mostGoals}.`);
}

function policyProgram(policy: string) {
  if (builtinPolicies.has(policy)) return undefined;
  requirePolicy(policy);
  return { use: resolve(policy), isolation: "isolate" };
}

/** `spent` is what the searches that are resumed have used of the budget. */
export async function planProve(options: ProveOptions, spent = 0, given?: Settings) {
  const { onWarning: warn = () => {}, policy = "best-first", leanProject } = options;
  const stateFolder = stateFolderOf(options);
  const settings =
    given ?? loadSettings(projectFolder(options.project), stateFolder, options.settings, warn).settings;
  const workers = options.workers ?? Math.min(4, availableParallelism());
  requireBounds(workers, options.maxGoals);
  const own = policyProgram(policy);
  const models = modelsFor(settings, options);
  // Nobody is there to approve, and to go on unasked would ignore the setting.
  if (models && settings.ask?.model?.some((op) => op === "complete" || op === "all"))
    throw new SetupError(
      '"ask" in the settings covers the model, and a search cannot ask. Pass --no-model, or start it from chat.',
    );
  const lean = await planLean({ leanProject, workers }, settings, warn);
  const ceiling = options.maxTokens ?? settings.grants?.tokens;

  const grants: Record<string, RootGrant> = {
    kernel: {
      service: "kernel",
      ops: ["spawn", "serve"],
      scope: [
        programs.worker,
        "board",
        ...(own ? [programs.policy] : []),
        ...(options.relay ? ["model"] : []),
      ],
    },
    lean: { service: "lean", ops: ["pose", "explore", "lemma", "check", "confirm"], delegate: 1 },
    ...(models && {
      model: {
        ...{ service: "model", ops: ["complete"], scope: [models.main], delegate: 1 },
        budget: ceiling === undefined ? undefined : { tokens: Math.max(0, ceiling - spent) },
      },
    }),
  };
  const config = {
    version: 1,
    out: join(stateFolder, "runs", newRunId()),
    services: { ...lean.services, ...(models && { model: { use: "model", models: models.endpoints } }) },
    programs: {
      [programs.front]: { use: "conversation", project: "/", roots: {} },
      [programs.worker]: { use: "prover" },
      ...(own && { [programs.policy]: own }),
    },
    start: [{ program: programs.front, grants }],
    commands: { limits: lean.commandLimits },
  };
  // A module may import from the composition's folder, so that must be the policy's own.
  const file = own && join(own.use, "../--print-config");
  const { policyCode: code } = options;
  const modules = new Map(own && code !== undefined ? [[own.use, { code }]] : []);
  return { config, file, modules, stateFolder, workers, policy, model: options.relay?.model ?? models?.main };
}
