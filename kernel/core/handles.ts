/** A process's table: the only way from an integer to a capability. */
import { NucleusError } from "../../sdk/errors.ts";
import type { HandleInfo } from "../../sdk/protocol.ts";
import { fixedLimits } from "./policy.ts";
import type { Narrowing } from "./requests.ts";
import type { Capability, Draft, Process, State } from "./state.ts";
import { narrow } from "./terms.ts";

export const lookup = (process: Process, handle: number): Capability | undefined =>
  process.table.get(handle) ?? process.graves.get(handle);

/** Throws `bad_handle`, `revoked` or `expired`. */
export function requireLive(state: State, process: Process, handle: number): Capability {
  const capability = lookup(process, handle);
  if (!capability) {
    // Handles count up from 1 and are never reused, so one below the next was once held.
    const onceHeld = Number.isInteger(handle) && handle >= 1 && handle < process.nextHandle;
    if (onceHeld) throw new NucleusError("revoked", `its handle ${handle} was revoked`);
    throw new NucleusError(
      "bad_handle",
      `it was never given ${handle === 0 ? "such a handle" : `handle ${handle}`}`,
    );
  }
  const { name, dead, terms } = capability;
  if (dead) throw new NucleusError(dead.code, `its grant "${name}" ${dead.reason}`);
  if (state.now >= terms.expiresAt) throw new NucleusError("expired", `its grant "${name}" has expired`);
  return capability;
}

/** Checks what `giver` wants to pass on, and changes nothing. */
export function draft(
  state: State,
  giver: Process,
  requests: Record<string, Narrowing>,
  how: "delegate" | "lend",
): Draft[] {
  // Inheriting is free for the giver and is not for the kernel, so the whole is bounded as it grows.
  let size = 0;
  let compared = 0;
  return Object.entries(requests).map(([name, request]) => {
    const parent = requireLive(state, giver, request.from);
    compared += (request.scope?.length ?? 0) * parent.terms.scope.length;
    if (compared > fixedLimits.comparisons || size > fixedLimits.textAtOnce) {
      throw new NucleusError("limit", "these grants are too large to pass on together");
    }
    const terms = narrow(parent, request, how, state.now);
    size += terms.size;
    return { name, parent, terms };
  });
}

/** Throws unless a table that holds `named` can take `drafts` as well. */
export function requireRoom(state: State, named: ReadonlyMap<string, unknown>, drafts: Draft[]): void {
  const names = drafts.map(({ name }) => name);
  const taken = names.find((name, index) => named.has(name) || names.indexOf(name) < index);
  if (taken) throw new NucleusError("exists", `the handle name "${taken}" is taken`);
  const { handles } = state.policy.limits;
  if (named.size + drafts.length > handles) {
    throw new NucleusError("limit", `a process holds at most ${handles} handles`);
  }
}

/** Puts a capability in the tree of derivations, where a revocation finds it, and in no table. */
export function derive(
  state: State,
  holder: Process,
  { name, terms, parent }: Draft,
  id: string,
  handle = 0,
): Capability {
  const capability: Capability = {
    id,
    name,
    terms,
    parent,
    holder,
    handle,
    children: new Set(),
    calls: new Set(),
  };
  parent?.children.add(capability);
  state.capabilities.set(id, capability);
  return capability;
}

/** Puts a capability in a table, unnamed: a loan for one call neither shadows nor crowds out the holder's own. */
export function install(state: State, holder: Process, granted: Draft, id: string): Capability {
  const capability = derive(state, holder, granted, id, holder.nextHandle++);
  holder.table.set(capability.handle, capability);
  return capability;
}

export function installNamed(state: State, holder: Process, granted: Draft): Capability {
  const capability = install(state, holder, granted, `cap-${state.nextCapability++}`);
  holder.named.set(capability.name, capability);
  return capability;
}

/** Known before the loan exists, so that the record of the call can name it. */
export const loanId = (callId: string, name: string): string => `${callId}.${name}`;

export function uninstall(state: State, capability: Capability): void {
  const { table, named, graves } = capability.holder;
  capability.parent?.children.delete(capability);
  state.capabilities.delete(capability.id);
  if (!table.delete(capability.handle)) return;
  if (named.get(capability.name) === capability) named.delete(capability.name);
  graves.set(capability.handle, capability);
  if (graves.size > state.policy.limits.handles) graves.delete(graves.keys().next().value ?? 0);
}

export function infoOf({ handle, name, terms }: Capability): HandleInfo {
  const { service, ops, scope, except, ask, delegate } = terms;
  return { handle, name, service: service.name, ops, scope, except, ask, delegate };
}
