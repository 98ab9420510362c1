/** Which model the main agent has, and where each model that a run may use is served. */
import { type Endpoint, endpointSchema } from "../../services/model/interface.ts";
import { suggest } from "../config/document.ts";
import { SetupError } from "../errors.ts";
import type { Settings } from "./schema.ts";

export const keyVariable = "NUCLEUS_API_KEY";

export interface ModelChoice {
  model?: string;
  baseUrl?: string;
  contextWindow?: number;
}

function mainEndpoint(
  known: Map<string, Endpoint>,
  id: string,
  usual: string | undefined,
  choice: ModelChoice,
): Endpoint {
  const own = known.get(id);
  const { baseUrl, contextWindow } = choice;
  if (baseUrl === undefined) {
    // Another model of the usual server needs no entry of its own.
    const { name: _name, contextWindow: _window, ...server } = known.get(usual ?? "") ?? { baseUrl: "" };
    const endpoint: Endpoint = own ?? server;
    if (endpoint.baseUrl) return { ...endpoint, contextWindow: contextWindow ?? endpoint.contextWindow };
    throw new SetupError(
      known.size === 0
        ? "no model server is configured. Run nucleus init, or pass --base-url URL and --model ID."
        : `choose a model with --model, or with "model" in the settings. ${suggest(id, known.keys())}`,
    );
  }
  const checked = endpointSchema.shape.baseUrl.safeParse(baseUrl);
  if (!checked.success)
    throw new SetupError(`the base URL is not valid: ${checked.error.issues[0]?.message}.`);
  // Nothing that was set for another server, and above all no key, goes to this one.
  const endpoint: Endpoint = own?.baseUrl === baseUrl ? own : { baseUrl };
  return { ...endpoint, contextWindow: contextWindow ?? endpoint.contextWindow };
}

/** `others` are the ids that roles name. */
export function chooseModels(settings: Settings, choice: ModelChoice, others: string[]) {
  const known = new Map(Object.entries(settings.models ?? {}));
  const usual = settings.model ?? (known.size === 1 ? [...known.keys()][0] : undefined);
  // llama.cpp takes any name.
  const main = choice.model ?? usual ?? "default";
  const first = mainEndpoint(known, main, usual, choice);

  const endpoints = [...new Set([main, ...others])].map((id): [string, Endpoint] => {
    // As a scope entry, "." would cover every model.
    if (id === "" || id === ".") throw new SetupError(`"${id}" cannot be a model's id.`);
    const endpoint = id === main ? first : known.get(id);
    if (!endpoint)
      throw new SetupError(
        `a role names the model "${id}", which the settings lack. ${suggest(id, known.keys())}`,
      );
    const takesUsualKey = !endpoint.keyEnv && !endpoint.keyFile && endpoint.baseUrl === first.baseUrl;
    return [id, takesUsualKey && process.env[keyVariable] ? { ...endpoint, keyEnv: keyVariable } : endpoint];
  });
  return { main, endpoints: Object.fromEntries(endpoints) };
}
