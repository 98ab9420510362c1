/** From a composition's file to all that a run needs. It writes nothing, and runs no module outside a sandbox. */
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { defaultLimits, kernelInterface, type Policy, type StartEntry } from "../../kernel/core/policy.ts";
import type { GuestSpec } from "../../kernel/sandbox/launcher.ts";
import { interfaceOf } from "../../sdk/guest/definition.ts";
import type { ServiceInterface } from "../../sdk/protocol.ts";
import { catalog } from "../../sdk/toolsets.ts";
import { describeService } from "../describe.ts";
import { ModuleError } from "../errors.ts";
import { type Launchable, launcherFor } from "../host.ts";
import {
  contains,
  defaultStateFolder,
  historyOf,
  inPackage,
  realPath,
  shown,
  stateFolderOf,
} from "../places.ts";
import { readCommands } from "./commands.ts";
import { type Document, openDocument, suggest } from "./document.ts";
import { checkGrants, type Granted } from "./grants.ts";
import { keepFromCommands } from "./keys.ts";
import { readProgram, readScript } from "./programs.ts";
import { checkMemory, type Declared } from "./reading.ts";
import { compositionOutline } from "./schema.ts";
import { type DeclaredService, keepOut, readService } from "./services.ts";

export interface Composition extends Launchable {
  out: string;
  accessLogs: string[];
  /** The file's JSON, and the folder that its paths are relative to. */
  source: { folder: string; written: Record<string, unknown> };
  guests: { program: Map<string, Declared & GuestSpec>; service: Map<string, DeclaredService & GuestSpec> };
}

/** A module that has been bundled already, and perhaps described. */
export interface LoadedModule {
  code: string;
  shape?: ServiceInterface;
}

export interface LoadOptions {
  /** By their real paths. They are not read again, so what was checked is what runs. */
  modules?: ReadonlyMap<string, LoadedModule>;
  stateDir?: string;
  /** The composition itself, when a command has made it. `file` then only says what its paths are relative to. */
  text?: string;
  /** They count as variables of the environment. */
  variables?: Record<string, string>;
  /** Called before anything is started in an isolate. */
  prepareIsolates?(): Promise<void>;
}

function readAll<Entry>(
  entries: Record<string, Record<string, unknown>>,
  read: (name: string, entry: Record<string, unknown>) => Entry | undefined,
): Map<string, Entry> {
  const results = Object.entries(entries).map(([name, entry]) => [name, read(name, entry)] as const);
  return new Map(results.filter((pair): pair is [string, Entry] => pair[1] !== undefined));
}

export function readOutline(document: Document) {
  const outline = document.check(compositionOutline, document.value, []);
  document.throwFaults();
  if (!outline) throw new Error("a composition was refused with no fault");
  return outline;
}

export function checkStart(document: Document, start: StartEntry[], programs: string[]): void {
  const names = new Set<string>();
  for (const [index, { program, as }] of start.entries()) {
    if (!programs.includes(program)) {
      document.fault(
        ["start", index, "program"],
        `there is no program "${program}". ${suggest(program, programs)}`,
      );
    }
    if (as && names.has(as))
      document.fault(["start", index, "as"], `an earlier entry is named "${as}". Choose another`);
    if (as) names.add(as);
  }
}

/** A module's faults are shown at its `use`. */
async function blaming<Result>(
  document: Document,
  { at }: Declared,
  task: () => Promise<Result>,
): Promise<Result> {
  try {
    return await task();
  } catch (error) {
    if (error instanceof ModuleError) document.fault([...at, "use"], error.message);
    document.throwFaults();
    throw error;
  }
}

/** Joins two bundles: `services/tool` takes the module's export, and gives the service. */
function wrapped(code: string, as: "tool" | "catalog"): string {
  const wrapper = readFileSync(inPackage("dist/services/tool.js"), "utf8");
  return `(async (require, give) => { let wrap;
    await ${wrapper}(require, (value) => { wrap = value.${as}; });
    await ${code}(require, (value) => give(wrap(value))); })`;
}

async function withCode<Entry extends Declared>(
  document: Document,
  entries: Map<string, Entry>,
  builtinFolder: string,
  offLimits: string[],
  { modules }: LoadOptions,
): Promise<Map<string, Entry & GuestSpec>> {
  const loaded = new Map<string, Entry & GuestSpec>();
  for (const [name, entry] of entries) {
    const { module, use } = entry;
    const code = await blaming(document, entry, async () => {
      if (entry.isolation === "front") return "";
      if (!module) return readFileSync(inPackage(`dist/${builtinFolder}/${use}.js`), "utf8");
      const { bundleUserModule } = await import("../modules.ts");
      const bundled =
        modules?.get(module) ?? (await bundleUserModule(module, realPath(dirname(document.file)), offLimits));
      return entry.as ? wrapped(bundled.code, entry.as) : bundled.code;
    });
    loaded.set(name, { ...entry, code });
  }
  return loaded;
}

/** A service that nobody may change gets its root read-only, in case it has a fault of its own. */
function dropUnusedWrite(name: string, service: DeclaredService, policy: Policy): void {
  const holders = [...policy.start, ...Object.values(policy.services)];
  const granted = holders
    .flatMap(({ grants }) => Object.values(grants))
    .filter((grant) => grant.service === name);
  const changes = granted.some(({ ops }) => ops.some((op) => !service.builtin?.ops[op]?.readOnly));
  for (const mount of service.mounts) if (mount.source === service.root) mount.write = changes;
}

/** Throws a `SetupError` that gives the file, line and key of each fault. */
export async function loadComposition(file: string, options: LoadOptions = {}): Promise<Composition> {
  const document = openDocument(resolve(file), options.text);
  Object.assign(document.variables, options.variables);
  const base = realPath(dirname(document.file));
  const outline = readOutline(document);

  const { start, limits = defaultLimits } = outline;
  const declaredPrograms = readAll(outline.programs, (name, entry) =>
    readProgram(document, base, name, entry),
  );
  const declaredServices = readAll(outline.services, (name, entry) =>
    readService(document, base, name, entry),
  );
  const declared = [...declaredPrograms.values(), ...declaredServices.values()];
  for (const entry of declared) checkMemory(document, entry);
  checkStart(document, start, Object.keys(outline.programs));

  const out = realPath(resolve(base, outline.out));
  const stateFolder = stateFolderOf(options);
  const inTheWay = [document.file, stateFolder].find((path) => contains(out, realPath(path)));
  if (inTheWay)
    document.fault(["out"], `this contains ${shown(inTheWay)}. Give the records a folder of their own`);
  document.throwFaults();

  for (const { at, log, builtin } of declaredServices.values()) {
    // No process can have a name with a dot, so a JSONL file at the top is in nobody's way.
    if (log && contains(out, log) && !(dirname(log) === out && log.endsWith(".jsonl"))) {
      document.fault(
        [...at, builtin?.logOption ?? ""],
        'this lies among the transcripts. Put it outside "out"',
      );
    }
  }
  const accessLogs = [...declaredServices.values()].flatMap(({ log }) => log ?? []);
  const keys = [...declaredServices.values()].flatMap((service) => service.keys ?? []);
  const keptApart = [
    out,
    realPath(historyOf(out)),
    stateFolder,
    realPath(defaultStateFolder()),
    ...accessLogs,
    ...keys.flatMap(({ files }) => files),
  ];
  // A link that leads to the records is guarded as well as where it leads.
  const guarded = [...new Set([...keptApart, resolve(base, outline.out), historyOf(out)])];
  const reserved = new Map(
    [...declaredServices].map(([name, service]) => [name, keepOut(document, service, guarded)]),
  );
  document.throwFaults();
  for (const program of declaredPrograms.values())
    if (program.script) program.settings = readScript(program.script);

  const offLimits = [...guarded, ...declared.flatMap(({ mounts }) => mounts.map(({ source }) => source))];
  const hidden = [base, ...offLimits];
  const { commands, policy: commandPolicy } = readCommands(document, base, outline.commands ?? {}, {
    guarded,
    hidden,
    programs: [...declaredServices.values()].flatMap(({ builtin }) => builtin?.programs ?? []),
  });
  keepFromCommands(document, keys, commandPolicy);
  document.throwFaults();
  const guests = {
    program: await withCode(document, declaredPrograms, "agents", offLimits, options),
    service: await withCode(document, declaredServices, "services", offLimits, options),
  };
  if (declared.some(({ isolation }) => isolation === "isolate")) await options.prepareIsolates?.();

  const programs = Object.fromEntries(
    [...guests.program].map(([name, { isolation }]) => [name, { isolation }]),
  );
  const policy: Policy = { services: {}, programs, start, limits, commands: commandPolicy };
  const source = { folder: base, written: Object(document.value) };
  const composition = { out, stateFolder, accessLogs, source, policy, guests, hidden, commands };
  const interfaces = new Map<string, Granted>([["kernel", kernelInterface]]);
  for (const [name, service] of guests.service) {
    const { builtin, isolation, grants, timeoutMs, root } = service;
    const known =
      builtin ?? (service.as === "catalog" ? catalog : options.modules?.get(service.module ?? "")?.shape);
    const shape = known
      ? interfaceOf(known)
      : await blaming(document, service, () =>
          describeService(service, (only) => launcherFor({ ...composition, guests: only }, "")),
        );
    interfaces.set(name, { ...shape, root });
    const mountable = builtin?.mount?.(Object(service.settings));
    const mount = mountable && root ? { root, ...mountable } : undefined;
    policy.services[name] = {
      ...shape,
      isolation,
      grants,
      timeoutMs,
      mount,
      reserved: reserved.get(name) ?? [],
    };
  }

  for (const [index, { grants }] of start.entries()) {
    checkGrants(document, ["start", index, "grants"], grants, interfaces, limits.handles);
  }
  for (const [name, service] of guests.service) {
    checkGrants(document, [...service.at, "grants"], service.grants, interfaces, limits.handles);
    dropUnusedWrite(name, service, policy);
  }
  document.throwFaults();
  return composition;
}
