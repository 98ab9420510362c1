/** The policy of another composition, from its text and the run's seal alone. None of its files need be here. */
import { resolve } from "node:path";
import type { Seal } from "../../kernel/audit/seal.ts";
import {
  defaultCommandLimits,
  defaultLimits,
  kernelInterface,
  type Policy,
  type ServicePolicy,
} from "../../kernel/core/policy.ts";
import { builtinServices } from "../../runtime/builtins.ts";
import type { Document } from "../../runtime/config/document.ts";
import { checkGrants } from "../../runtime/config/grants.ts";
import { checkStart, readOutline } from "../../runtime/config/load.ts";
import { checkProgram } from "../../runtime/config/programs.ts";
import { faultUse } from "../../runtime/config/reading.ts";
import { builtinService, isModulePath, moduleService } from "../../runtime/config/schema.ts";
import { builtinGrants } from "../../runtime/config/services.ts";
import { interfaceOf } from "../../sdk/guest/definition.ts";
import type { ServiceInterface } from "../../sdk/protocol.ts";

type Entry = Record<string, unknown>;

/** `recorded` is the run's service of that name. A module that the run did not have is known only by its grants. */
function serviceOf(
  document: Document,
  name: string,
  entry: Entry,
  recorded?: ServicePolicy,
): ServicePolicy | undefined {
  const at = ["services", name];
  const use = String(entry.use);
  const builtin = builtinServices.get(use);
  const reserved = recorded?.reserved ?? [];
  if (builtin) {
    const settings = document.check(builtinService(use, builtin), entry, at);
    const mountable = settings && builtin.mount?.(settings);
    const mount = mountable && { root: recorded?.mount?.root ?? resolve(String(entry.root)), ...mountable };
    return { ...interfaceOf(builtin), isolation: "process", reserved, grants: builtinGrants(builtin), mount };
  }
  if (!isModulePath(use)) return void faultUse(document, at, entry, [...builtinServices.keys()]);
  const parsed = document.check(moduleService, entry, at);
  const { targets = "name", ops = {} } = recorded ?? {};
  return parsed && { targets, ops, isolation: parsed.isolation, reserved, grants: parsed.grants };
}

/** Settings that the core does not decide by, and that could still have made a call end otherwise. */
function notesOn(recorded: Entry, other: Entry): string[] {
  function note(what: string, before: unknown, after: unknown, compared: string): string[] {
    const keys = Object.keys({ ...Object(before), ...Object(after) });
    const differing = keys.filter(
      (key) => key !== compared && JSON.stringify(Object(before)[key]) !== JSON.stringify(Object(after)[key]),
    );
    return differing.length > 0
      ? [`the change to ${differing.join(" and ")} in ${what} is not simulated`]
      : [];
  }
  const entries = ["services", "programs"].flatMap((part) =>
    Object.entries(Object(other[part])).flatMap(([name, after]) => {
      const before = Object(recorded[part])[name];
      return before ? note(`${part}.${name}`, before, after, "grants") : [];
    }),
  );
  const { handles, processes, sandboxes, spawns, depth, ...transport } = Object(other.limits);
  const limits = { ...Object(recorded.limits) };
  return [
    ...entries,
    ...note("commands", recorded.commands, other.commands, "limits"),
    ...note("limits", limits, { ...limits, ...transport }, ""),
  ];
}

/** Throws a `SetupError` that gives the line and key of each fault. `notes` says what the comparison cannot see. */
export function readOtherPolicy(document: Document, seal: Seal): { policy: Policy; notes: string[] } {
  const outline = readOutline(document);

  const { start, limits = defaultLimits, commands } = outline;
  const programs = Object.fromEntries(
    Object.entries(outline.programs).map(([name, entry]) => [
      name,
      { isolation: checkProgram(document, name, entry)?.isolation ?? "process" },
    ]),
  );
  const ceilings = { ...defaultCommandLimits, ...commands?.limits };
  const policy: Policy = {
    services: {},
    programs,
    start,
    limits,
    commands: { toolchains: [], env: [], limits: ceilings },
  };
  const recorded = new Map(Object.entries(seal.policy.services));
  for (const [name, entry] of Object.entries(outline.services)) {
    const service = serviceOf(document, name, entry, recorded.get(name));
    if (service) policy.services[name] = service;
  }
  checkStart(document, start, Object.keys(programs));
  document.throwFaults();

  const holders = [
    ...start.map(({ grants }, index) => ({ at: ["start", index, "grants"], grants })),
    ...Object.entries(policy.services).map(([name, { grants }]) => ({
      at: ["services", name, "grants"],
      grants,
    })),
  ];
  const interfaces = new Map<string, ServiceInterface>([
    ["kernel", kernelInterface],
    ...Object.entries(policy.services),
  ]);
  for (const { service, ops, ask = [] } of holders.flatMap(({ grants }) => Object.values(grants))) {
    const unseen = !recorded.has(service) && isModulePath(String(outline.services[service]?.use));
    for (const op of unseen ? [...ops, ...ask] : [])
      Object.assign(interfaces.get(service)?.ops ?? {}, { [op]: {} });
  }
  for (const { at, grants } of holders) checkGrants(document, at, grants, interfaces, limits.handles);
  document.throwFaults();
  return { policy, notes: notesOn(seal.composition.written, Object(document.value)) };
}
