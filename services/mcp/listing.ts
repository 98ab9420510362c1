/** A server's tools, page by page. One faulty tool costs only itself. */
import type { Client } from "@modelcontextprotocol/client";
import * as z from "zod";
import { nestsDeeperThan } from "../../sdk/protocol.ts";
import { everything } from "../../sdk/targets/index.ts";
import type { ToolListing } from "../../sdk/toolsets.ts";
import { reservedOps } from "./interface.ts";
import { sizeOf } from "./line.ts";
import type { Secrets } from "./secrets.ts";

const most = { pages: 200, tools: 1000, bytes: 2 << 20, toolBytes: 64 << 10, levels: 32, warnings: 10 };
const descriptionLength = 4000;

const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });
const toolSchema = z.object({
  name: z.string().regex(/^\P{C}{1,128}$/u),
  description: z.string().nullish(),
  inputSchema: z.looseObject({ type: z.literal("object").optional() }).nullish(),
});

/** The tool, or why it is left out. */
function toolOf(given: unknown, { hide, hideIn }: Secrets): ToolListing["tools"][number] | string {
  const { data } = toolSchema.safeParse(given);
  if (!data) return "its name or its schema is malformed";
  const { name, description, inputSchema } = data;
  if (reservedOps.includes(name) || name === everything)
    return "that name has a meaning of its own in a grant";
  if (hide(name) !== name)
    return 'its name holds a secret. If that value is none, list its variable in "notSecret"';
  const { $schema: _, ...schema } = inputSchema ?? {};
  if (nestsDeeperThan(schema, most.levels) || sizeOf(schema) > most.toolBytes)
    return "its schema is too large";
  return {
    op: name,
    description: hide(description ?? "")
      .slice(0, descriptionLength)
      .toWellFormed(),
    // Some models' APIs refuse a whole request for one schema that lacks these.
    parameters: { properties: {}, ...hideIn(schema), type: "object" },
  };
}

export async function listTools(client: Client, secrets: Secrets, timeout: number): Promise<ToolListing> {
  const tools = new Map<string, ToolListing["tools"][number]>();
  const leftOut = new Set<string>();
  const cursors = new Set<string>();
  const options = { timeout, signal: AbortSignal.timeout(timeout) };
  const listing = (...why: string[]) => ({ tools: [...tools.values()], warnings: [...leftOut, ...why] });
  if (!client.getServerCapabilities()?.tools)
    return listing("it offers no tools, and Nucleus uses no prompts or resources");

  let bytes = 0;
  for (let cursor: string | undefined; ; ) {
    const request = { method: "tools/list", params: cursor === undefined ? {} : { cursor } };
    const page = await client.request(request, pageSchema, options);
    for (const given of page.tools) {
      const tool = toolOf(given, secrets);
      if (typeof tool === "string") {
        const { name } = Object(given);
        const shown = typeof name === "string" ? JSON.stringify(secrets.hide(name).slice(0, 128)) : "a tool";
        if (leftOut.size < most.warnings) leftOut.add(`${shown} is left out, since ${tool}`);
      } else if (!tools.has(tool.op)) {
        bytes += sizeOf(tool);
        if (tools.size === most.tools || bytes > most.bytes)
          return listing(`its list is too long, so only the first ${tools.size} tools are offered`);
        tools.set(tool.op, tool);
      }
    }
    if (!page.nextCursor) return listing();
    cursor = page.nextCursor;
    if (cursors.has(cursor)) return listing("its list repeats a page, so some tools may be missing");
    if (cursors.add(cursor).size === most.pages)
      return listing(`its list has over ${most.pages} pages, and the rest were not read`);
  }
}
