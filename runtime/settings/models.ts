/** Which model the main agent has, and where each model that a run may use is served. */
import { type Endpoint, endpointSchema } from "../../services/model/interface.ts";
import { suggest } from "../config/document.ts";
import { SetupError } from "../errors.ts";
import type { Settings } from "./schema.ts";

export const keyVariable = "NUCLEUS_API_KEY";
export const temporalKeyVariable = "TEMPORAL_API_KEY";

export interface ModelChoice {
  model?: string;
  baseUrl?: string;
  contextWindow?: number;
}

/** For one that flags have put together. */
export function checkedEndpoint(given: unknown): Endpoint {
  const { data, error } = endpointSchema.safeParse(given);
  if (data) return data;
  const [{ path, message } = { path: [] }] = error.issues;
  throw new SetupError(`--${path.join().replace(/[A-Z]/, "-$&").toLowerCase()} is not valid: ${message}.`);
}

export const withUsualKey = (endpoint: Endpoint): Endpoint =>
  endpoint.keyEnv || endpoint.keyFile || !process.env[keyVariable]
    ? endpoint
    : { ...endpoint, keyEnv: keyVariable };

export function usualModel({ model, models = {} }: Settings): string | undefined {
  const [only, other] = Object.keys(models);
  return model ?? (other === undefined ? only : undefined);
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
  // Nothing that was set for another server, and above all no key, goes to this one.
  const endpoint: Endpoint = own?.baseUrl === baseUrl ? own : checkedEndpoint({ baseUrl });
  return { ...endpoint, contextWindow: contextWindow ?? endpoint.contextWindow };
}

/** `others` are the ids that roles name. */
export function chooseModels(settings: Settings, choice: ModelChoice, others: string[]) {
  const known = new Map(Object.entries(settings.models ?? {}));
  const usual = usualModel(settings);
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
    return [id, endpoint.baseUrl === first.baseUrl ? withUsualKey(endpoint) : endpoint];
  });
  return { main, endpoints: Object.fromEntries(endpoints) };
}

/** A run sends that key to the server of its main model if that has none, and on a server or a worker someone else chooses the model. */
export function requireOneServerForUsualKey({ models = {} }: Settings): void {
  const users = Object.entries(models).filter(
    ([, endpoint]) => withUsualKey(endpoint).keyEnv === keyVariable,
  );
  const [unasked] = users.findLast(([, { keyEnv }]) => !keyEnv) ?? [];
  if (unasked !== undefined && new Set(users.map(([, { baseUrl }]) => baseUrl)).size > 1)
    throw new SetupError(
      `${keyVariable} would go to several model servers, among them that of "${unasked}". Put the key in another variable, and name that in "keyEnv" of the models that need it.`,
    );
}

export function withChosenModel(settings: Settings, flags: ModelChoice): Settings {
  if ((flags.baseUrl ?? flags.model ?? flags.contextWindow) === undefined) return settings;
  const { main, endpoints } = chooseModels(settings, flags, []);
  return { ...settings, model: main, models: { ...settings.models, ...endpoints } };
}
