import * as z from "zod";
import type { Context } from "../context.ts";
import { type Tools, tool } from "./tool.ts";

export const contextTools = (context: Context): Tools => ({
  context_occupancy: tool({
    description: "Says how full the context window is.",
    input: z.strictObject({}),
    readOnly: true,
    run: async () => context.occupancy(),
    render: ({ tokens, window }) =>
      `About ${tokens} of ${window} tokens (${Math.round((100 * tokens) / window)}%).`,
  }),
  context_compact: tool({
    description: "Replaces the conversation so far with a summary, to make room.",
    input: z.strictObject({}),
    // Not at once: the other calls of this reply still need their place.
    async run() {
      context.compactionWanted = true;
    },
    render: () => "The conversation is compacted before your next reply.",
  }),
});
