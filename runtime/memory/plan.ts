/** The composition behind a consolidation: the front, and one model with a budget of its own. Nothing else is in it. */
import { join } from "node:path";
import { model, modelDefaults } from "../../services/model/interface.ts";
import { newRunId } from "../run.ts";
import { asked } from "../settings/ask.ts";
import { chooseModels, type ModelChoice } from "../settings/models.ts";
import { type Around, placeOf } from "./place.ts";

export type ConsolidationPlan = ReturnType<typeof planConsolidation>;

export function planConsolidation(around: Around, choice: ModelChoice, maxTokens?: number) {
  const { settings, stateFolder } = around;
  const { main, endpoints } = chooseModels(settings, choice, []);
  const { contextWindow = modelDefaults.contextWindow, maxOutputTokens = modelDefaults.maxOutputTokens } =
    endpoints[main] ?? {};
  const tokens =
    maxTokens ?? Math.min(placeOf(around).tokens, settings.grants?.tokens ?? Number.POSITIVE_INFINITY);
  const ask = asked(model, settings.ask?.model).filter((op) => op === "complete");
  const grant = { service: "model", ops: ["complete"], scope: [main], ask, budget: { tokens } };
  const config = {
    version: 1,
    out: join(stateFolder, "runs", newRunId()),
    services: { model: { use: "model", models: endpoints } },
    programs: { memory: { use: "conversation", project: "/", roots: {} } },
    start: [{ program: "memory", grants: { model: grant } }],
  };
  return { config, around, model: main, contextWindow, maxOutputTokens, tokens, asks: ask.length > 0 };
}
