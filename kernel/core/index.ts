/**
 * The kernel's decisions, as a state machine: events go in, and facts come out. The same policy
 * and events always give the same facts.
 */
import { failure, failureOf, NucleusError, type Outcome } from "../../sdk/errors.ts";
import { nameSchema } from "../../sdk/grants.ts";
import type { Amounts } from "../../sdk/protocol.ts";
import { beginCall, decideCall, reserveFor, spendFor } from "./calls.ts";
import { endProcess, expire, finish, revoke } from "./endings.ts";
import { createService } from "./kernel-ops.ts";
import { kernelInterface, type Policy } from "./policy.ts";
import { grantLater, requireChild, startRoots } from "./processes.ts";
import type { Call, CallRequest, Capability, Fact, Process, State, Verdict } from "./state.ts";

export type Event =
  // From a process.
  | { type: "call"; process: Process; request: CallRequest }
  | { type: "grant"; process: Process; child: string; grants: unknown }
  | { type: "revoke"; process: Process; child: string; name: string }
  | { type: "kill"; process: Process; child: string }
  | { type: "ready"; process: Process }
  | { type: "reserve" | "spend"; call: Call; amounts: Amounts }
  // From a process, a timer or a sandbox.
  | { type: "finish"; call: Call; outcome: Outcome; answered?: boolean }
  | { type: "end"; process: Process; outcome: Outcome; by: string }
  | { type: "expire"; capability: Capability }
  // From a front. No handle leads to these.
  | { type: "boot" }
  | { type: "decide"; call: Call; verdict: Verdict }
  | { type: "withdraw"; capability: string; by: string }
  | { type: "stop"; outcome: Outcome; by: string };

/** Killing such a child, or revoking from it, is no error: only its detached calls can be left. */
const hasEnded = (state: State, parent: Process, child: string) =>
  !parent.children.has(child) &&
  // A grandchild or a command's proxy has a path too, and may still be running.
  nameSchema.safeParse(child).success &&
  state.paths.has(`${parent.path}/${child}`);

function revokeFromChild(state: State, parent: Process, name: string, handleName: string): void {
  if (hasEnded(state, parent, name)) {
    const survivors = [...parent.table.values()].flatMap(({ children }) => [...children]);
    const through = `${parent.path}/${name}.${handleName}`;
    for (const survivor of survivors)
      if (survivor.outlived?.includes(through)) revoke(state, survivor, parent);
    return;
  }
  const child = requireChild(parent, name);
  const held = child.named.get(handleName);
  if (held) revoke(state, held, parent);
  else if (!child.graves.values().some((dead) => dead.name === handleName)) {
    throw new NucleusError("not_found", `${child.path} holds no handle named ${handleName}`);
  }
}

function kill(state: State, parent: Process, name: string): void {
  if (hasEnded(state, parent, name)) return;
  endProcess(
    state,
    requireChild(parent, name),
    failure("cancelled", `killed by ${parent.path}`),
    parent.path,
  );
}

function withdraw(state: State, id: string, by: string): void {
  const capability = state.capabilities.get(id);
  if (!capability) throw new NucleusError("not_found", `there is no live capability ${id}`);
  revoke(state, capability, by);
}

function stop(state: State, outcome: Outcome, by: string): void {
  // Programs first, so that their calls end as cancelled and not as lost with a service.
  for (const root of state.roots.values()) if (!root.service) endProcess(state, root, outcome, by);
  for (const root of state.roots.values()) endProcess(state, root, { ok: true }, by);
}

function apply(state: State, event: Event): unknown {
  if ("process" in event && event.process.ended) return;
  switch (event.type) {
    case "call":
      return beginCall(state, event.process, event.request);
    case "grant":
      return grantLater(state, event.process, event.child, event.grants);
    case "revoke":
      return revokeFromChild(state, event.process, event.child, event.name);
    case "kill":
      return kill(state, event.process, event.child);
    case "ready":
      event.process.ready = true;
      return;
    case "reserve":
      return reserveFor(state, event.call, event.amounts);
    case "spend":
      return spendFor(state, event.call, event.amounts);
    case "finish":
      return finish(state, event.call, event.outcome, event.answered);
    case "end":
      return endProcess(state, event.process, event.outcome, event.by);
    case "expire":
      return expire(state, event.capability);
    case "boot":
      return startRoots(state, state.policy.start);
    case "decide":
      return decideCall(state, event.call, event.verdict);
    case "withdraw":
      return withdraw(state, event.capability, event.by);
    case "stop":
      return stop(state, event.outcome, event.by);
  }
}

export function initialState(policy: Policy): State {
  const configured = Object.entries(policy.services).map(([name, shape]) =>
    createService(name, shape, shape),
  );
  const services = [...configured, createService("kernel", kernelInterface)];
  return {
    policy,
    services: new Map(services.map((service) => [service.name, service])),
    roots: new Map(),
    capabilities: new Map(),
    paths: new Map(),
    nextCall: 1,
    nextCapability: 1,
    now: 0,
    facts: [],
  };
}

/** `now` is in milliseconds, and never goes back. `outcome` says whether the event was accepted. */
export function advance(state: State, event: Event, now: number): { facts: Fact[]; outcome: Outcome } {
  state.now = now;
  state.facts = [];
  try {
    apply(state, event);
    return { facts: state.facts, outcome: { ok: true } };
  } catch (error) {
    // Anything but a refusal is a fault in the kernel, and must stop the run.
    if (!(error instanceof NucleusError)) throw error;
    return { facts: state.facts, outcome: failureOf(error) };
  }
}
