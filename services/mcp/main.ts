/** The bridge to one MCP server. It alone holds the server's secrets. */

import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { type CallContext, defineService } from "../../sdk/index.ts";
import { ownHandles } from "../../sdk/own-handles.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";
import { httpLine } from "./http.ts";
import { type McpSettings, mcp, mcpDefaults, meter, reservedOps } from "./interface.ts";
import { createSecrets } from "./secrets.ts";
import { createServer, type Server } from "./server.ts";
import { stdioLine } from "./stdio.ts";

const secrets = createSecrets(JSON.parse(process.env.KEYS ?? "{}"));
let server: Server | undefined;

function serverOf(call: CallContext): Server {
  if (server) return server;
  const settings = { ...mcpDefaults, ...(call.settings as McpSettings) };
  if ((settings.command === undefined) === (settings.url === undefined))
    throw new NucleusError("unavailable", 'give this service either "command" or "url"');
  const { kernel: _, [meter.handle]: __, ...lend } = ownHandles(call);
  const kernel = call.handle("kernel");
  const dial = () =>
    settings.command === undefined ? httpLine(settings, secrets) : stdioLine(settings, secrets, kernel, lend);
  server = createServer(dial, secrets, settings);
  return server;
}

async function callTool(args: Record<string, unknown>, call: CallContext) {
  const { op, target, signal } = call;
  if (reservedOps.includes(op)) throw new NucleusError("invalid", `${op} is no tool. Name one as the op`);
  // A grant may name a tool in `scope` or `except` alone.
  if (op !== target) throw new NucleusError("denied", `the call names ${target}, but its tool is ${op}`);
  await ownHandles(call)[meter.handle]?.call(meter.op, op);
  return serverOf(call).call(op, args, signal);
}

const { ops } = mcp;

export default defineService({
  targets: mcp.targets,
  ops: {
    [toolsetOps.list]: { ...ops[toolsetOps.list], run: (_, call) => serverOf(call).list(call.signal) },
    [toolsetOps.any]: { ...ops[toolsetOps.any], input: z.record(z.string(), z.unknown()), run: callTool },
    [meter.op]: { ...ops[meter.op], run: () => ({}) },
  },
});
