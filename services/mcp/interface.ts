import type { BuiltinService } from "../../sdk/builtin.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";

/** Each of the server's tools is an op, under the server's own name for it. That name is the call's target too. */
export const mcp = {
  targets: "name",
  ops: {
    [toolsetOps.list]: { description: "Lists the server's tools.", readOnly: true },
    [toolsetOps.any]: { description: "Stands for every tool, present or future.", wildcard: true },
  },
  options: {},
  holdsGrants: true,
} as const satisfies BuiltinService;
