import { existsSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { RootGrant } from "../../kernel/core/policy.ts";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { builtinServices } from "../builtins.ts";
import { contains, realPath, shown } from "../places.ts";
import type { Document, KeyPath } from "./document.ts";
import { type Keys, readKeys } from "./keys.ts";
import { type Declared, existing, faultUse, passedVariables } from "./reading.ts";
import { builtinService, isModulePath, moduleService } from "./schema.ts";

export interface DeclaredService extends Declared {
  builtin?: BuiltinService;
  grants: Record<string, RootGrant>;
  timeoutMs?: number;
  root?: string;
  log?: string;
  keys?: Keys;
}

const mountPoint = (name: string) => `/mnt/${name}`;

export const builtinGrants = ({ kernelGrant }: BuiltinService): Record<string, RootGrant> =>
  kernelGrant ? { kernel: { service: "kernel", ...kernelGrant } } : {};

/** Node's own way to trust a private authority. Like Node, it passes over a file that is not there. */
function trustExtraAuthorities(service: DeclaredService): void {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  if (!file || !existsSync(file)) return;
  const at = mountPoint("authorities.pem");
  service.mounts.push({ source: realPath(resolve(file)), at, write: false });
  service.env = { ...service.env, NODE_EXTRA_CA_CERTS: at };
}

function readBuiltin(
  document: Document,
  base: string,
  at: KeyPath,
  entry: object,
  use: string,
  builtin: BuiltinService,
) {
  const parsed = document.check(builtinService(use, builtin), entry, at);
  if (!parsed) return undefined;
  const { use: _, limits, timeoutMs, grants, ...options } = parsed;
  const settings: Record<string, unknown> = options;
  const service: DeclaredService = {
    ...{ at, use, builtin, settings, limits, timeoutMs },
    ...{ isolation: "process", mounts: [], folders: {} },
    grants: { ...Object(grants), ...builtinGrants(builtin) },
    network: typeof builtin.network === "function" ? builtin.network(settings) : builtin.network,
  };
  if (builtin.keys) {
    service.keys = readKeys(document, base, at, builtin.keys(settings));
    service.env = { KEYS: JSON.stringify(service.keys.values) };
  }
  if (service.network) trustExtraAuthorities(service);

  function give(option: string, source: string): string {
    settings[option] = source;
    service.folders[option] = mountPoint(option);
    service.mounts.push({ source, at: mountPoint(option), write: true });
    return source;
  }

  const { rootOption, logOption } = builtin;
  if (rootOption) {
    service.root = give(
      rootOption,
      existing(document, [...at, rootOption], base, String(settings[rootOption]), "folder"),
    );
  }
  if (logOption && settings[logOption] !== undefined) {
    service.log = give(logOption, realPath(resolve(base, String(settings[logOption]))));
    if (statSync(service.log, { throwIfNoEntry: false })?.isFile() === false) {
      document.fault([...at, logOption], `${shown(service.log)} is not a file`);
    }
  }
  return service;
}

function readModule(
  document: Document,
  base: string,
  at: KeyPath,
  entry: object,
): DeclaredService | undefined {
  const parsed = document.check(moduleService, entry, at);
  if (!parsed) return undefined;
  const mounts = Object.entries(parsed.folders).map(([name, { path, write }]) => ({
    source: existing(document, [...at, "folders", name, "path"], base, path, "folder"),
    at: mountPoint(name),
    write: write && parsed.as !== "catalog",
  }));
  if (parsed.isolation === "isolate" && (mounts.length > 0 || parsed.env.length > 0 || parsed.network)) {
    document.fault([...at, "isolation"], 'an isolate can have no folders, network or env. Use "process"');
  }
  if (parsed.isolation === "isolate" && parsed.as)
    document.fault([...at, "as"], 'this needs "isolation": "process"');
  return {
    ...parsed,
    // It sees the arguments of calls that the kernel may yet refuse, so it has no way out.
    ...(parsed.as === "catalog" && { grants: {}, network: false }),
    at,
    mounts,
    module: existing(document, [...at, "use"], base, parsed.use, "file"),
    folders: Object.fromEntries(Object.keys(parsed.folders).map((name) => [name, mountPoint(name)])),
    env: passedVariables(document, [...at, "env"], parsed.env),
  };
}

export function readService(document: Document, base: string, name: string, entry: Record<string, unknown>) {
  const at = ["services", name];
  const use = typeof entry.use === "string" ? entry.use : "";
  const builtin = builtinServices.get(use);
  if (name === "kernel") document.fault(at, "the kernel has this name. Choose another");
  else if (builtin) return readBuiltin(document, base, at, entry, use, builtin);
  else if (isModulePath(use)) return readModule(document, base, at, entry);
  else faultUse(document, at, entry, [...builtinServices.keys()]);
  return undefined;
}

/**
 * Keeps a service from the records, logs and keys. A built-in honours `except`, so it gets them as
 * reserved targets. A module's folder has no such check, so it may not contain them at all.
 */
export function keepOut(document: Document, service: DeclaredService, guarded: string[]): string[] {
  const { at, root, builtin } = service;
  for (const [index, mount] of service.mounts.entries()) {
    if (mount.source === service.log) continue;
    const clash = guarded.find(
      (path) => contains(path, mount.source) || (!builtin && contains(mount.source, path)),
    );
    const key = builtin?.rootOption
      ? [builtin.rootOption]
      : ["folders", Object.keys(service.folders)[index] ?? ""];
    if (clash) {
      document.fault(
        [...at, ...key],
        `this overlaps ${shown(clash)}, which holds records or keys. Move one of them`,
      );
    }
    mount.hide = guarded;
  }
  return root
    ? [...new Set(guarded.filter((path) => contains(root, path)).map((path) => relative(root, path)))]
    : [];
}
