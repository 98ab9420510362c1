/** What one tool of the user's adds to a composition. */
import type { RootGrant } from "../../kernel/core/policy.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";
import { asked } from "../settings/ask.ts";
import type { Part, PartContext } from "../settings/part.ts";
import type { LoadedTool } from "./load.ts";

const usualTimeoutMs = 120_000;

export const catalogGrant = (service: string): RootGrant => ({
  service,
  ops: [toolsetOps.list, toolsetOps.target],
});

export function toolPart(
  { name, entry, module, shape }: LoadedTool,
  { readOnly, grantsFor }: PartContext,
): Part {
  const { scope, except, budget, exec = [], env, settings, timeoutMs = usualTimeoutMs } = entry;
  const [service, catalog] = [`tool-${name}`, `catalog-${name}`];
  const readOps = Object.keys(shape.ops).filter((op) => shape.ops[op]?.readOnly);
  const ops = (entry.ops ?? Object.keys(shape.ops)).filter((op) => !readOnly || readOps.includes(op));
  if (ops.length === 0) return { services: {}, grants: {}, toolsets: {} };

  const folders = Object.fromEntries(
    Object.entries(entry.folders ?? {}).map(([folder, { path, write }]) => [
      folder,
      { path, write: write && !readOnly },
    ]),
  );
  const common = { use: module, env, settings, folders, timeoutMs };
  const own = {
    ...grantsFor(entry),
    ...(exec.length > 0 && { kernel: { service: "kernel", ops: ["exec"], scope: exec } }),
  };
  return {
    services: { [service]: { ...common, as: "tool", grants: own }, [catalog]: { ...common, as: "catalog" } },
    grants: {
      [service]: { service, ops, scope, except, budget, ask: asked(shape, entry.ask) },
      [catalog]: catalogGrant(catalog),
    },
    toolsets: { [service]: { name, kind: "own", targets: shape.targets, catalog, readOnly: readOps } },
  };
}
