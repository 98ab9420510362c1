/** A project's ceiling, as the API applies it. */
import { presets } from "../../quorum/types.ts";
import { offeredBy, type Terms, termsWithin, type Wanted } from "../../settings/ceiling.ts";
import type { Settings } from "../../settings/schema.ts";
import { Refusal } from "../refusal.ts";
import type { Ceiling, Choices } from "./shapes.ts";

export const choicesOf = (settings: Settings, ceiling: Ceiling): Choices => ({
  ...offeredBy(settings, ceiling),
  presets: [...presets],
});

export const termsOf = (settings: Settings, ceiling: Ceiling, wanted: Wanted, usualTokens: number): Terms =>
  termsWithin(settings, ceiling, wanted, usualTokens, (over) => {
    throw new Refusal("forbidden", `this is over the project's ceiling: ${over.join("; ")}.`);
  });
