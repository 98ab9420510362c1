/** The compositions that offer handles as tools: those that `chat` would give its agent, or those of a file. */
import { join, resolve } from "node:path";
import {
  type Brief,
  briefFor,
  type Places,
  programs,
  type ToolName,
  toolNames,
} from "../../agents/loop/interface.ts";
import type { RootGrant, ServicePolicy } from "../../kernel/core/policy.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";
import type { Startable } from "../attended.ts";
import { codeProgram, planAuthority } from "../chat/authority.ts";
import { frontOnly } from "../chat/front.ts";
import { mainRole, requireSound, surroundingsOf } from "../chat/plan.ts";
import type { AgentOptions } from "../chat/types.ts";
import { type Composition, loadComposition } from "../config/load.ts";
import { SetupError } from "../errors.ts";
import { realPath, shown } from "../places.ts";
import { newRunId } from "../run.ts";
import { catalogGrant } from "../tools/part.ts";

export type OfferOptions = Pick<
  AgentOptions,
  "project" | "stateDir" | "settings" | "role" | "readOnly" | "onWarning"
>;

export const toolbox = "toolbox";
const offerFront = "tools";

export interface OfferPlan extends Startable {
  brief: Brief;
  places: Places;
}

/** These need a model, or its prompt. */
const ofAgentsOnly: ToolName[] = [
  "spawn",
  "prove",
  "skill",
  "plugin",
  "memory_read",
  "memory_write",
  "ultramath",
  "context_occupancy",
  "context_compact",
];
const offerable = toolNames.filter((tool) => !ofAgentsOnly.includes(tool));

function partsFor({ tools }: Brief, places: Places, grants: Record<string, RootGrant>) {
  const own = { service: "kernel", ops: ["spawn", "serve"], scope: [toolbox] };
  return {
    programs: {
      [offerFront]: { use: "conversation", ...places },
      [toolbox]: { use: toolbox, ...places, tools },
    },
    start: [{ program: offerFront, grants: { [frontOnly.kernel]: own, ...grants } }],
  };
}

/** With `script`, that script holds the handles, and no tools are offered. */
export async function offerOfSettings(options: OfferOptions, script?: string): Promise<OfferPlan> {
  const around = await surroundingsOf(options);
  requireSound(around, options);
  const { name, role, tools } = mainRole(around, options);
  const brief = briefFor(name, role, { model: "", tools: tools.filter((tool) => offerable.includes(tool)) });
  const authority = planAuthority(around, options, false);
  const grants = {
    ...authority.grants,
    ...(authority.preview && { [frontOnly.preview]: authority.preview }),
  };
  const { places, services } = authority.compose(grants);
  const parts =
    script === undefined
      ? partsFor(brief, places, grants)
      : {
          programs: { script: { use: "script", script: resolve(script) } },
          start: [{ program: "script", grants: authority.grants }],
        };
  const config = {
    ...{ version: 1, out: join(around.stateFolder, "runs", newRunId()), services },
    ...{ ...parts, programs: { ...parts.programs, ...authority.programs }, commands: authority.commands },
  };
  return { config, variables: authority.variables, modules: authority.modules, brief, places };
}

const readOpsOf = ({ ops }: Pick<ServicePolicy, "ops">) => Object.keys(ops).filter((op) => ops[op]?.readOnly);

/** A shell stays, since it sees only the file handles that it is lent. */
function withoutChanges(grant: RootGrant, { policy, guests }: Composition): RootGrant {
  const service = policy.services[grant.service];
  if (!service || guests.service.get(grant.service)?.use === "shell") return grant;
  return { ...grant, ops: grant.ops.filter((op) => readOpsOf(service).includes(op)) };
}

/** A service's own folders and file grants, as the file has them. */
function withoutWriting(entry: object | undefined, composition: Composition): object {
  const { folders, grants = {} }: { folders?: Record<string, object>; grants?: Record<string, RootGrant> } =
    Object(entry);
  const kept = Object.entries(grants)
    .map(([name, grant]) => {
      const isOfFiles = composition.policy.services[grant.service]?.mount;
      return [name, isOfFiles ? withoutChanges(grant, composition) : grant] as const;
    })
    .filter(([, { ops }]) => ops.length > 0);
  const readable = Object.entries(folders ?? {}).map(([name, folder]) => [name, { ...folder, write: false }]);
  return { ...entry, grants: Object.fromEntries(kept), folders: folders && Object.fromEntries(readable) };
}

/** The handles are the grants of the file's `start` entry. Its programs are not run. */
export async function offerOfComposition(
  file: string,
  { stateDir, project, readOnly }: OfferOptions,
): Promise<OfferPlan> {
  const composition = await loadComposition(file, { stateDir });
  const { policy, guests, source } = composition;
  const [entry, other] = policy.start;
  if (!entry || other)
    throw new SetupError(`${shown(resolve(file))} must have one "start" entry, whose grants are offered.`);
  const held = Object.entries(entry.grants)
    .filter(([, { service }]) => service !== "kernel")
    .map(([name, grant]) => [name, readOnly ? withoutChanges(grant, composition) : grant] as const)
    .filter(([, { ops }]) => ops.length > 0);
  const grants: Record<string, RootGrant> = Object.fromEntries(held);
  const services: Record<string, object> = { ...Object(source.written.services) };
  for (const [name, service] of readOnly ? guests.service : [])
    if (service.module || service.builtin?.holdsGrants)
      services[name] = withoutWriting(services[name], composition);
  const places: Required<Places> = { project: "", roots: {}, kinds: {}, toolsets: {} };

  for (const [index, name] of [...new Set(held.map(([, { service }]) => service))].entries()) {
    const [{ use = "", root, module } = {}, shape] = [guests.service.get(name), policy.services[name]];
    const catalog = module ? `catalog-${index + 1}` : name;
    if (root) places.roots[name] = root;
    else if (shape && (module || use === "mcp")) {
      const [kind, readOnlyOps] = module ? (["own", readOpsOf(shape)] as const) : (["mcp", []] as const);
      places.toolsets[name] = { name, kind, targets: shape.targets, catalog, readOnly: [...readOnlyOps] };
      if (module) services[catalog] = { ...services[name], as: "catalog", isolation: "process" };
      grants[`catalog-${index + 1}`] = module
        ? catalogGrant(catalog)
        : { service: name, ops: [toolsetOps.list] };
    } else places.kinds[name] = use;
  }
  places.project = project ? realPath(resolve(project)) : (Object.values(places.roots)[0] ?? source.folder);
  // Code gets only the handles that the tools have.
  grants[programs.code] ??= { service: "kernel", ops: ["spawn"], scope: [programs.code] };

  const brief = briefFor("tools", { description: "" }, { model: "", tools: offerable });
  const parts = partsFor(brief, places, grants);
  const config = { ...source.written, services, ...parts, programs: { ...parts.programs, ...codeProgram } };
  return { config, file, brief, places };
}
