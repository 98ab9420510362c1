/** How a service that Nucleus does not know says which of its ops are tools. */
import * as z from "zod";

export const toolsetOps = {
  /** Gives a `ToolListing`. */
  list: "tools/list",
  /** Takes `{ op, args }`, and gives the `{ target, args }` of that call. */
  target: "tools/target",
  /** In a grant on an MCP server, it stands for every op. */
  any: "tools/any",
} as const;

/** A service that speaks for a module, and runs none of its handlers. */
export const catalog = {
  targets: "name",
  ops: {
    [toolsetOps.list]: { description: "Lists the tools.", readOnly: true },
    [toolsetOps.target]: { description: "Gives the target that a call's arguments name.", readOnly: true },
  },
} as const;

export const toolListingSchema = z.object({
  tools: z
    .array(
      z.object({
        op: z.string().min(1).max(128),
        description: z.string(),
        /** JSON Schema. */
        parameters: z.record(z.string(), z.unknown()),
      }),
    )
    .max(1000),
  /** What was left out, and why. */
  warnings: z.array(z.string()).optional(),
});

export type ToolListing = z.infer<typeof toolListingSchema>;
