/** An entry of `mcpServers`: the form that other MCP clients read, and what Nucleus adds to it. */
import { homedir } from "node:os";
import { resolve } from "node:path";
import * as z from "zod";
import { argumentSchema, variableSchema } from "../../sdk/command.ts";
import { delaySchema, opSchema, pathSchema } from "../../sdk/grants.ts";
import { headerNameSchema, reservedOps } from "../../services/mcp/interface.ts";
import { reachFields } from "./reach.ts";
import { secretVariablesIn } from "./variables.ts";

export const everyTool = "*";

const toolName = opSchema.refine((name) => !reservedOps.includes(name), "no tool can have this name");
const toolsOrAll = z
  .array(z.union([toolName, z.literal(everyTool)]))
  .max(200)
  .optional();
const anyNames = z.array(z.string().min(1).max(128)).max(200).optional();
const scalar = z.union([argumentSchema, z.number(), z.boolean()]);
const calls = z.strictObject({ calls: z.int().min(0) });

const fields = {
  type: z.string().optional().describe('"stdio" or "http". By default, "command" or "url" says which.'),
  command: argumentSchema.optional(),
  args: z.array(scalar).optional(),
  env: z.record(variableSchema, scalar).optional(),
  envFile: pathSchema.optional().describe("A file of more variables, which agents cannot read."),
  cwd: pathSchema.optional(),
  url: z.string().optional(),
  headers: z.record(headerNameSchema, z.string()).optional(),
  notSecret: z.array(z.string()).optional().describe("Variables and headers whose values need no hiding."),
  ...reachFields,
  allowWritableCode: z
    .boolean()
    .optional()
    .describe("Gives it secrets and hosts even though agents can change its code."),
  disabled: z.boolean().optional(),
  tools: toolsOrAll.describe("The only tools that are granted. The default is all, present and future."),
  disabledTools: anyNames.describe("Tools that are not granted."),
  autoApprove: toolsOrAll.describe('Tools that need no approval, or "*".'),
  readOnly: z
    .array(toolName)
    .max(200)
    .optional()
    .describe("Tools that you know to change nothing. --read-only grants only these."),
  budget: calls.optional().describe("For all its tools together, in one run."),
  toolBudgets: z.record(toolName, calls).optional().describe("For single tools, in one run."),
  timeoutMs: delaySchema.min(1).optional().describe("For one call. The default is 120000."),
  startTimeoutMs: delaySchema
    .min(1)
    .optional()
    .describe("To start and list its tools. The default is 30000."),
};

/** How other clients spell some of those. */
const synonyms = {
  transportType: fields.type,
  serverUrl: fields.url,
  httpUrl: fields.url,
  enabled: z.boolean().optional(),
  includeTools: fields.tools,
  excludeTools: fields.disabledTools,
  alwaysAllow: fields.autoApprove,
  timeout: delaySchema.min(1).optional().describe("Seconds up to 3600, and milliseconds above that."),
  description: z.string().optional(),
};

export const mcpServerKeys = Object.keys({ ...fields, ...synonyms });

/** Loose, since each client adds keys of its own. An unknown one gets a warning. */
export const mcpServerSchema = z.looseObject({ ...fields, ...synonyms });

/** `base` is the folder that its paths are relative to. */
export type McpServer = z.infer<typeof mcpServerSchema> & { base?: string };

/** Called as a file is read. It leaves one spelling of each key. */
export function placeMcpServer(server: McpServer, base: string): McpServer {
  const {
    transportType,
    serverUrl,
    httpUrl,
    enabled,
    includeTools,
    excludeTools,
    alwaysAllow,
    timeout,
    ...rest
  } = server;
  // Cline counts seconds, up to an hour, and Gemini CLI milliseconds.
  const timeoutMs = timeout && (timeout <= 3600 ? timeout * 1000 : timeout);
  const inFolder = (path: string) =>
    resolve(base, path.replace(/^(~|\$\{userHome\}|\$\{HOME\})(?=\/)/, homedir));
  return {
    ...rest,
    base,
    type: rest.type ?? transportType,
    url: rest.url ?? httpUrl ?? serverUrl,
    envFile: rest.envFile && inFolder(rest.envFile.replace(/^\$\{workspaceFolder\}/, ".")),
    disabled: rest.disabled || enabled === false,
    tools: rest.tools ?? includeTools,
    disabledTools: [...(rest.disabledTools ?? []), ...(excludeTools ?? [])],
    autoApprove: [...(rest.autoApprove ?? []), ...(alwaysAllow ?? [])],
    timeoutMs: rest.timeoutMs ?? timeoutMs,
  };
}

export const keyFilesOfMcp = ({ envFile }: McpServer): string[] => (envFile ? [envFile] : []);

/** The environment variables that it takes secrets from, which no command may have. */
export const keyVariablesOfMcp = ({
  args = [],
  env = {},
  url = "",
  headers = {},
  notSecret = [],
}: McpServer) =>
  [...args.entries(), ...Object.entries(env), ...Object.entries(headers), ["url", url] as const]
    .filter(([name]) => !notSecret.includes(String(name)))
    .flatMap(([, value]) => secretVariablesIn(String(value), notSecret));

/** Whether the file that holds it may hold a key, and not just a variable's name. */
export const spellsOutSecrets = ({ env = {}, headers = {}, url = "", notSecret = [] }: McpServer): boolean =>
  [...Object.entries({ ...env, ...headers }), ["url", url.split("?")[1] ?? ""] as const].some(
    ([name, value]) =>
      !notSecret.includes(name) && String(value).length >= 4 && !/\$\{[^}]*\}$/.test(String(value)),
  );
