import type { Api } from "./api.ts";
import type { Target } from "./target.ts";

/** An SDK is evaluated when it is first needed. */
export const loadApi = async ({ api }: Target): Promise<Api> =>
  api === "openai" ? (await import("./openai.ts")).openai : (await import("./anthropic.ts")).anthropic;
