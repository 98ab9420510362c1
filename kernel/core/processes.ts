/** The process tree. */
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import { draft, installNamed, requireRoom } from "./handles.ts";
import { fixedLimits, type Isolation, type RootGrant, type StartEntry } from "./policy.ts";
import { grantsSchema, parse } from "./requests.ts";
import type { Call, Draft, Process, Service, State, Terms } from "./state.ts";
import { rootTerms } from "./terms.ts";

interface Birth {
  name: string;
  program: string;
  isolation: Isolation;
  grants: Draft[];
  parent?: Process;
  service?: Service;
  args?: unknown;
  call?: Call;
}

const pathOf = (parent: Process | undefined, name: string) => (parent ? `${parent.path}/${name}` : name);

/** Isolates share one host for each parent. A root has no siblings to share with. */
const sandboxesNeeded = (parent: Process | undefined, isolation: Isolation) =>
  Number(isolation !== "command" && (isolation !== "isolate" || !parent?.hostsIsolates));

/** A name is never used twice under one parent, even after its process has ended. */
export function chooseName(
  state: State,
  parent: Process | undefined,
  program: string,
  wanted?: string,
): string {
  const firstSuffix = state.paths.get(pathOf(parent, wanted ?? program));
  if (firstSuffix === undefined) return wanted ?? program;
  if (wanted) throw new NucleusError("exists", `the name "${wanted}" has been used`);
  for (let suffix = firstSuffix; ; suffix++) {
    const name = `${program.slice(0, 63 - String(suffix).length)}-${suffix}`;
    if (state.paths.has(pathOf(parent, name))) continue;
    // Only a hint that saves the search next time: every suffix below it is taken.
    state.paths.set(pathOf(parent, program), suffix);
    return name;
  }
}

export function requireRoomForChild(state: State, parent: Process, isolation: Isolation): void {
  const { depth, processes, sandboxes, spawns } = state.policy.limits;
  const full = (what: string) => new NucleusError("limit", `a process tree has at most ${what}`);
  if (parent.depth >= depth) throw full(`${depth} generations`);
  if (parent.tree.spawns >= spawns) throw full(`${spawns} spawns in a run`);
  if (parent.tree.processes >= processes) throw full(`${processes} processes`);
  if (parent.tree.sandboxes + sandboxesNeeded(parent, isolation) > sandboxes)
    throw full(`${sandboxes} sandboxes`);
}

export function startProcess(state: State, birth: Birth): Process {
  const { name, program, isolation, parent, service, args, call } = birth;
  const process: Process = {
    path: pathOf(parent, name),
    name,
    program,
    isolation,
    parent,
    service,
    depth: (parent?.depth ?? 0) + 1,
    tree: parent?.tree ?? { processes: 0, sandboxes: 0, spawns: 0 },
    children: new Map(),
    table: new Map(),
    named: new Map(),
    graves: new Map(),
    calls: new Set(),
    answering: new Set(),
    serving: new Set(),
    nextHandle: 1,
    ready: !service,
    hostsIsolates: false,
    ended: false,
  };
  process.tree.processes++;
  if (parent) process.tree.spawns++;
  process.tree.sandboxes += sandboxesNeeded(parent, isolation);
  if (parent && isolation === "isolate") parent.hostsIsolates = true;
  if (isolation !== "command") (parent?.children ?? state.roots).set(name, process);
  state.paths.set(process.path, 2);

  const grants = birth.grants.map((granted) => installNamed(state, process, granted));
  state.facts.push({ type: "start", process, grants, args, call });
  return process;
}

export function isolationOf(state: State, program: string): Isolation {
  const { programs } = state.policy;
  const entry = Object.hasOwn(programs, program) ? programs[program] : undefined;
  if (!entry) throw new NucleusError("not_found", "the composition has no such program");
  return entry.isolation;
}

function mint(state: State, grants: Record<string, RootGrant>): Map<string, Terms> {
  const minted = Object.entries(grants).map(([name, grant]): [string, Terms] => {
    const service = state.services.get(grant.service);
    if (!service) throw new NucleusError("not_found", `the composition has no service ${grant.service}`);
    return [name, rootTerms(service, grant, state.now)];
  });
  return new Map(minted);
}

const drafts = (minted: Map<string, Terms>): Draft[] => [...minted].map(([name, terms]) => ({ name, terms }));

/** Those that chose a name go first, so that no default name can take it. */
export const inStartOrder = <Entry extends { as?: string }>(entries: Entry[]): Entry[] =>
  entries.toSorted((a, b) => Number(!a.as) - Number(!b.as));

export function startRoots(state: State, entries: StartEntry[]): void {
  for (const { program, as, args, grants } of inStartOrder(entries)) {
    const name = chooseName(state, undefined, program, as);
    const isolation = isolationOf(state, program);
    startProcess(state, { name, program, isolation, args, grants: drafts(mint(state, grants)) });
  }
}

export function requireStartable(state: State, { name, answerer, crashedAt }: Service): void {
  const { crashes, crashWindowMs } = fixedLimits;
  const recent = answerer ? [] : crashedAt.filter((at) => state.now - at < crashWindowMs);
  if (recent.length >= crashes) {
    throw new NucleusError("unavailable", `${name} has ended ${crashes} times in ${crashWindowMs / 1000} s`);
  }
}

/** A configured service starts on its first call, and again on the first call after it has ended. */
export function answererOf(state: State, service: Service): Process | undefined {
  const { name, policy } = service;
  if (service.answerer || !policy) return service.answerer;
  service.standing ??= mint(state, policy.grants);
  const birth = { name: `_services/${name}`, program: name, isolation: policy.isolation, service };
  service.answerer = startProcess(state, { ...birth, grants: drafts(service.standing) });
  return service.answerer;
}

export function requireChild(parent: Process, name: string): Process {
  const child = parent.children.get(name);
  if (!child) throw new NucleusError("not_found", `it has no running child named ${name}`);
  return child;
}

/** Delegation after the spawn. A refusal is recorded, then thrown. */
export function grantLater(state: State, parent: Process, name: string, request: unknown): void {
  let child: Process;
  let granted: Draft[];
  try {
    granted = draft(state, parent, parse(grantsSchema, request, "grants"), "delegate");
    child = requireChild(parent, name);
    requireRoom(state, child.named, granted);
  } catch (error) {
    const { code, message } = failureOf(error);
    const refusal = new NucleusError(code, `${parent.path} may not grant to ${name}: ${message}`);
    state.facts.push({ type: "grantRefused", by: parent, child: name, request, refusal: failureOf(refusal) });
    throw refusal;
  }
  const grants = granted.map((one) => installNamed(state, child, one));
  state.facts.push({ type: "grant", holder: child, by: parent, grants, request });
}
