/** One configured model: its settings with their defaults, and what its server has shown of itself. */
import type { Concession } from "./concessions.ts";
import { type Endpoint, modelDefaults } from "./interface.ts";

export type ThinkingStyle = NonNullable<Endpoint["thinkingStyle"]>;
export type Target = ReturnType<typeof createTarget>;

const stylesByHost = new Map<string, ThinkingStyle>([
  ["api.openai.com", "effort"],
  ["api.deepseek.com", "deepseek"],
  ["openrouter.ai", "openrouter"],
  ["ollama.com", "effort"],
]);
const ollamaPort = "11434";

export function createTarget(id: string, endpoint: Endpoint, key?: string) {
  const { hostname, port } = new URL(endpoint.baseUrl);
  const api = endpoint.api ?? (hostname === "api.anthropic.com" ? "anthropic" : "openai");
  const name = endpoint.name ?? id;
  const style = stylesByHost.get(hostname) ?? (port === ollamaPort ? "effort" : "template");
  const { retries, readTimeoutMs, totalTimeoutMs } = modelDefaults;
  return {
    ...{ retries, readTimeoutMs, totalTimeoutMs },
    ...endpoint,
    ...{ id, key, api, name },
    thinkingStyle: endpoint.thinkingStyle ?? (api === "anthropic" ? "adaptive" : style),
    /** Marks an `echo` as this model's own. */
    mark: `${api} ${name}`,
    concessions: new Set<Concession>(hostname === "api.openai.com" ? ["maxCompletionTokens"] : []),
  };
}

/** The default must leave room for a prompt, or a server with a small window would refuse every request. */
export function longestReply(
  { maxOutputTokens, contextWindow = Infinity }: Target,
  asked = Infinity,
): number {
  const fitting = Math.min(modelDefaults.maxOutputTokens, Math.ceil(contextWindow / 2));
  return Math.min(asked, maxOutputTokens ?? fitting);
}
