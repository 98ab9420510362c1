/** Tools that Nucleus does not know: the user's own, an MCP server's and a plugin's. Each is an op of a service. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import { findCover, type TargetKind } from "../../sdk/targets/index.ts";
import { type ToolListing, toolsetOps } from "../../sdk/toolsets.ts";
import type { Handle } from "../../sdk/types.ts";
import { type Access, refusing } from "./access.ts";
import type { Toolset } from "./interface.ts";
import { renderContent } from "./tools/content.ts";
import { type Tool, tool } from "./tools/tool.ts";

/** One op, under the name that a model calls it by. */
export type Listed = ToolListing["tools"][number] & { name: string; service: string; toolset: Toolset };

const longestName = 64;

/** FNV-1a, since an isolate has no crypto. It only tells names apart. */
function digestOf(text: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/** Legal for every model's API. It depends on no other tool, so it stays the same as a list changes. */
export function toolNameOf({ name, kind }: Pick<Toolset, "name" | "kind">, op: string): string {
  const whole = kind !== "own" ? `${kind}__${name}__${op}` : op === name ? name : `${name}_${op}`;
  const isPlain =
    /^[\w-]+$/.test(whole) && whole.length <= longestName && (kind === "own" || !/__|_$/.test(name));
  if (isPlain) return whole;
  return `${whole.replace(/[^\w-]/g, "_").slice(0, longestName - 9)}_${digestOf(`${name}\0${op}`)}`;
}

const hasOp = ({ ops }: Handle, op: string) => ops.includes(op) || ops.includes(toolsetOps.any);

function covers(kind: TargetKind, { scope, except }: Handle, target: string): boolean {
  return findCover(kind, scope, target) !== undefined && findCover(kind, except, target) === undefined;
}

/** Only an MCP tool's target is known before the call. */
export const holds = (access: Access, { service, op, toolset }: Listed): boolean =>
  access
    .live()
    .some(
      (held) =>
        held.service === service && hasOp(held, op) && (toolset.kind !== "mcp" || covers("name", held, op)),
    );

/** Failing one that allows it, the nearest: its refusal is then the kernel's, and on the record. */
function handleFor(access: Access, { service, op, toolset }: Listed, target: string): Handle {
  const merit = (held: Handle) =>
    4 * Number(hasOp(held, op)) +
    2 * Number(covers(toolset.targets, held, target)) +
    Number(access.live().includes(held));
  const [best] = access
    .all()
    .filter((held) => held.service === service)
    .sort((a, b) => merit(b) - merit(a));
  return best ?? access.service(service);
}

export const catalogOf = (access: Access, { catalog }: Toolset, op: string): Handle | undefined =>
  access.live().find(({ service, ops }) => service === catalog && ops.includes(op));

const namedCall = z.object({ target: z.string(), args: z.unknown() });

async function callOf(access: Access, { op, toolset }: Listed, args: object, signal?: AbortSignal) {
  if (toolset.kind === "mcp") return { target: op, args };
  const catalog = catalogOf(access, toolset, toolsetOps.target);
  if (!catalog) throw new NucleusError("revoked", `the tool ${toolset.name} is no longer granted`);
  return namedCall.parse(await catalog.call(toolsetOps.target, ".", { op, args }, { signal }));
}

export function listedTool(access: Access, listed: Listed, onCalled = () => {}): Tool {
  const { op, description, parameters, toolset } = listed;
  return tool({
    description,
    parameters,
    // The service checks them.
    input: z.record(z.string(), z.unknown()),
    output: z.unknown(),
    readOnly: toolset.readOnly.includes(op),
    async run(given, { signal }) {
      const { target, args } = await callOf(access, listed, given, signal);
      const handle = handleFor(access, listed, target);
      const call = handle.call<unknown>(op, target, args, { signal }).finally(onCalled);
      // Only a revoked handle can be granted again. A scope is widened in the settings.
      return access.live().includes(handle) ? call : refusing(handle.name, call);
    },
    render: renderContent,
  });
}
