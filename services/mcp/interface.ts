import * as z from "zod";
import type { BuiltinService, KeySource } from "../../sdk/builtin.ts";
import { argumentSchema, variableSchema } from "../../sdk/command.ts";
import { delaySchema, pathSchema } from "../../sdk/grants.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";

export const mcpDefaults = { startTimeoutMs: 30_000, callTimeoutMs: 120_000 };

/** It reads a server's secrets from its input, and then becomes the server. */
export const launcher = "/bin/sh";

/** A service that holds this handle on itself spends one call of it for each call of a tool. */
export const meter = { handle: "budget", op: "tools/count" } as const;

export const reservedOps: readonly string[] = [...Object.values(toolsetOps), meter.op];

const secretSchema = z.union([
  z.strictObject({ keyEnv: variableSchema }),
  z.strictObject({ keyFile: pathSchema }),
]);
const valueSchema = z.union([argumentSchema, secretSchema]);

export const headerNameSchema = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "this is no name for a header");

const options = {
  command: argumentSchema.min(1).optional().describe("A stdio server. It sees only this service's grants."),
  args: z.array(valueSchema).optional(),
  env: z.record(variableSchema, valueSchema).optional(),
  cwd: argumentSchema.startsWith("/").optional().describe("An absolute path. The default is /tmp."),
  path: z.array(argumentSchema).optional().describe("Folders to put first on its PATH."),
  url: valueSchema.optional().describe("A Streamable HTTP server."),
  headers: z.record(headerNameSchema, valueSchema).optional(),
  hide: z.record(z.string(), secretSchema).optional().describe("More secrets to take out of what it says."),
  startTimeoutMs: delaySchema
    .min(1)
    .optional()
    .describe("To start and list its tools. The default is 30000."),
  callTimeoutMs: delaySchema.min(1).optional().describe("For one call. The default is 120000."),
};

export type McpValue = z.infer<typeof valueSchema>;
export type McpSettings = z.infer<z.ZodObject<typeof options>>;

/** A secret's name among the service's keys. */
export const keyName = (...at: (string | number)[]): string => at.join(" ");

function keys({ url, args, env, headers, hide }: McpSettings): KeySource[] {
  const inLists = Object.entries({ args, env, headers, hide }).flatMap(([option, values = {}]) =>
    Object.entries<McpValue>(values).map(([key, value]) => ({ at: [option, key], value })),
  );
  return [{ at: ["url"], value: url }, ...inLists].flatMap(({ at, value }) =>
    typeof value === "object" ? { name: keyName(...at), at, anyText: true, ...value } : [],
  );
}

/** Each of the server's tools is an op, under the server's own name for it. That name is the call's target too. */
export const mcp = {
  targets: "name",
  ops: {
    [toolsetOps.list]: { description: "Lists the server's tools.", readOnly: true },
    [toolsetOps.any]: { description: "Stands for every tool, present or future.", wildcard: true },
    [meter.op]: { description: "Does nothing but count against a budget.", readOnly: true },
  },
  options,
  holdsGrants: true,
  kernelGrant: { ops: ["exec"], scope: [launcher] },
  network: ({ url, command }) => url !== undefined && command === undefined,
  keys,
} as const satisfies BuiltinService;
