/** Keeps the lists of an agent's toolsets fresh, since an MCP server may change its own. */
import { messageOf } from "../../sdk/errors.ts";
import { toolListingSchema, toolsetOps } from "../../sdk/toolsets.ts";
import type { Access } from "./access.ts";
import { type Toolset, toolNames } from "./interface.ts";
import { startOf } from "./text.ts";
import { catalogOf, type Listed, toolNameOf } from "./toolsets.ts";

const descriptionLength = 4000;
/** After this long, the person is told what the silence is. */
const slowMs = 10_000;

export type Listings = ReturnType<typeof createListings>;

export function createListings(
  access: Access,
  configured: Record<string, Toolset>,
  warn: (text: string) => void,
) {
  const toolsets = new Map(Object.entries(configured));
  const lists = new Map<string, Listed[]>();
  const stale = new Set(toolsets.keys());
  const warned = new Set<string>();
  const warnOnce = (text: string, topic = text) => warned.has(topic) || (warned.add(topic) && warn(text));

  async function list(service: string, toolset: Toolset, signal?: AbortSignal): Promise<void> {
    const catalog = catalogOf(access, toolset, toolsetOps.list);
    if (!catalog) return void stale.add(service);
    const slow = setTimeout(() => warnOnce(`waiting for ${toolset.name} to start`), slowMs);
    try {
      const { tools, warnings = [] } = toolListingSchema.parse(
        await catalog.call(toolsetOps.list, ".", {}, { signal }),
      );
      for (const warning of warnings) warnOnce(`${toolset.name}: ${warning}`);
      for (const op of toolset.expected?.filter((op) => !tools.some((one) => one.op === op)) ?? [])
        warnOnce(`the settings have a rule for "${op}", and ${toolset.name} lists no such tool`);
      const named = tools.map((one) => ({
        ...{ ...one, service, toolset, name: toolNameOf(toolset, one.op) },
        description: startOf(one.description, descriptionLength).toWellFormed(),
      }));
      lists.set(service, named);
    } catch (error) {
      if (signal?.aborted) stale.add(service);
      else
        warnOnce(
          `the tools of ${toolset.name} cannot be listed: ${messageOf(error).replace(/\s*\n\s*/g, " ")}`,
          service,
        );
    } finally {
      clearTimeout(slow);
    }
  }

  return {
    /** Without a service: every MCP server, and each toolset that has given no list yet. */
    markStale(only?: string): void {
      for (const [service, { kind }] of toolsets)
        if ((only ?? service) === service && (kind === "mcp" || !lists.has(service))) stale.add(service);
    },
    add(service: string, toolset: Toolset): void {
      toolsets.set(service, toolset);
      stale.add(service);
    },
    remove(service: string): void {
      for (const kept of [toolsets, lists, stale]) kept.delete(service);
    },
    /** A name goes to its first owner, and the built-ins come first. */
    async current(signal?: AbortSignal): Promise<Listed[]> {
      const due = [...toolsets].filter(([service]) => stale.delete(service));
      await Promise.all(due.map(([service, toolset]) => list(service, toolset, signal)));
      const taken = new Set<string>(toolNames);
      return [...toolsets.keys()]
        .flatMap((service) => lists.get(service) ?? [])
        .filter(({ name, op, toolset }) => {
          if (!taken.has(name)) return taken.add(name);
          warnOnce(`${op} of ${toolset.name} is left out, since another tool is named ${name}`);
          return false;
        });
    },
  };
}
