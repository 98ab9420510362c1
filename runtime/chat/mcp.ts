/** What one entry of `mcpServers` adds to a conversation. An entry that cannot work is left out, with a warning. */
import { sha256 } from "../../kernel/audit/payload.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";
import { meter } from "../../services/mcp/interface.ts";
import { suggest } from "../config/document.ts";
import { SetupError } from "../errors.ts";
import { toolGrants } from "../mcp/grants.ts";
import { stdioOptions } from "../mcp/stdio.ts";
import { valuesOf } from "../mcp/values.ts";
import { everyTool, type McpServer, mcpServerKeys } from "../settings/mcp.ts";
import type { Part, PartContext } from "../settings/part.ts";
import { expand } from "../settings/variables.ts";

const nothing: Part = { services: {}, grants: {}, toolsets: {} };
const forSigningIn = ["oauth", "auth", "authProviderType", "headersHelper"];

/** A plain name has no `--`, which leaves that to tell other names apart, and to name a server's handles. */
function serviceName(name: string): string {
  if (/^[\w-]{1,36}$/.test(name) && !/--|-$/.test(name)) return `mcp-${name}`;
  return `mcp-${name.replace(/\W+/g, "-").slice(0, 26)}--${sha256(name).slice(0, 8)}`;
}

function transportOf({ type, command, url }: McpServer): "stdio" | "http" {
  if (type === "sse")
    throw new SetupError(
      'the old SSE transport is not supported. Most servers also speak Streamable HTTP: use "type": "http", with the address that ends in /mcp.',
    );
  if (type !== undefined && !/^(stdio|local|remote|(streamable[-_]?)?http)$/i.test(type))
    throw new SetupError(`the type "${type}" is not supported. Use "stdio" or "http".`);
  if (!command === !url) throw new SetupError('give it either "command" or "url".');
  return command ? "stdio" : "http";
}

function httpOptions(server: McpServer, values: ReturnType<typeof valuesOf>, { project, warn }: PartContext) {
  const url = URL.parse(expand(server.url ?? "", project));
  if (!url || !/^https?:$/.test(url.protocol))
    throw new SetupError('its "url" must begin with https:// or http://.');
  if (url.username || url.password) throw new SetupError('move the password from its "url" to "headers".');
  const unused = (["read", "write", "hosts", "env", "envFile"] as const).find((key) => server[key]);
  if (unused) warn(`"${unused}" has no effect, since Nucleus does not run a server that has a "url"`);
  const headers = values.headers();
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  if (
    url.protocol === "http:" &&
    !isLocal &&
    Object.values(headers).some((value) => typeof value === "object")
  )
    warn("its headers cross the network unencrypted. Use https://");
  // A query often holds a key.
  return { url: values.word(server.url ?? "", url.search !== ""), headers, grants: {} };
}

function partOf(name: string, server: McpServer, context: PartContext): Part {
  for (const key of Object.keys(server)) {
    if (forSigningIn.includes(key)) context.warn(`"${key}" is not supported. Put a token in "headers"`);
    else if (key !== "base" && !mcpServerKeys.includes(key))
      context.warn(`the key "${key}" is ignored. ${suggest(key, mcpServerKeys)}`);
  }
  const service = serviceName(name);
  const grants = toolGrants(service, server, context.readOnly);
  const handles = Object.keys(grants).length;
  if (handles === 0) {
    if (!context.readOnly) return nothing;
    throw new SetupError('this run is read-only, and its "readOnly" names none of its tools.');
  }

  const values = valuesOf(service, server, context.project);
  const options = (transportOf(server) === "stdio" ? stdioOptions : httpOptions)(server, values, context);
  const { budget, timeoutMs, startTimeoutMs, readOnly = [] } = server;
  const { tools = [], disabledTools = [], autoApprove = [], toolBudgets = {} } = server;
  const ruled = [...tools, ...disabledTools, ...autoApprove, ...readOnly, ...Object.keys(toolBudgets)];
  const expected = ruled.filter((tool) => tool !== everyTool);
  // Handles have separate accounts, so the service itself must draw on the one that they share.
  const isShared = budget && (handles > 1 || !Object.hasOwn(grants, service));
  return {
    services: {
      [service]: {
        ...{ use: "mcp", ...options, hide: values.hide, startTimeoutMs, callTimeoutMs: timeoutMs },
        grants: {
          ...options.grants,
          ...(isShared && { [meter.handle]: { service, ops: [meter.op], budget } }),
        },
      },
    },
    grants: { ...grants, [`${service}--list`]: { service, ops: [toolsetOps.list] } },
    toolsets: { [service]: { name, kind: "mcp", targets: "name", catalog: service, readOnly, expected } },
    variables: values.variables,
  };
}

export function mcpPart(name: string, server: McpServer, context: PartContext): Part {
  if (server.disabled) return nothing;
  const warn = (message: string) => context.warn(`the MCP server ${name}: ${message}`);
  try {
    return partOf(name, server, { ...context, warn });
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    context.warn(`the MCP server ${name} is left out: ${error.message}`);
    return nothing;
  }
}
