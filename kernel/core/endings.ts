/** How calls, capabilities and processes end. Each can end the others, and none of this can fail. */
import { failure, type Outcome } from "../../sdk/errors.ts";
import { settle } from "./budget.ts";
import { uninstall } from "./handles.ts";
import { fixedLimits } from "./policy.ts";
import type { Call, Capability, Process, State } from "./state.ts";

/** Gives a call its one result. Anything later is ignored. */
export function finish(state: State, call: Call, outcome: Outcome, answered = false): void {
  const { capability, answerer } = call;
  if (call.phase === "finished" || !capability) return;
  const dispatched = call.phase === "dispatched";
  call.phase = "finished";
  call.caller.calls.delete(call);
  capability.calls.delete(call);
  answerer?.answering.delete(call);

  if (dispatched && call.command) call.caller.tree.sandboxes--;

  const spent = dispatched ? settle(call, capability, answered) : {};
  state.facts.push({
    type: "result",
    call,
    outcome,
    spent,
    delivered: dispatched && (answerer?.ready ?? true),
  });
  for (const loan of call.loans) fell(state, loan, "revoked", "was a loan for a call that has ended");
  if (call.proxy) endProcess(state, call.proxy, { ok: true }, "kernel");
}

/** Kills a capability and all that was derived from it, then ends their calls. */
function fell(
  state: State,
  top: Capability,
  code: "revoked" | "expired",
  reason: string,
  by?: Process | string,
): void {
  if (top.dead) return;
  const fallen = [top];
  for (const capability of fallen) {
    for (const child of capability.children) fallen.push(child);
    capability.dead = { code: state.now >= capability.terms.expiresAt ? "expired" : code, reason };
    uninstall(state, capability);
  }

  // A service that `serve` made lasts as long as its root capability.
  const { service } = top.terms;
  if (service.answerer?.serving.delete(top)) state.services.delete(service.name);

  state.facts.push({ type: "revoke", capability: top, fallen, by, reason });
  for (const { name, calls } of fallen) {
    for (const call of calls) {
      // `revoked` and `expired` promise that the service never saw the call.
      finish(
        state,
        call,
        failure(call.phase === "asking" ? code : "cancelled", `its grant "${name}" ${reason}`),
      );
    }
  }
}

export function revoke(state: State, capability: Capability, by: Process | string): void {
  if (!capability.parent && capability.holder.service?.standing?.get(capability.name) === capability.terms) {
    capability.holder.service.standing.delete(capability.name);
  }
  fell(state, capability, "revoked", `was revoked by ${typeof by === "string" ? by : by.path}`, by);
}

export function expire(state: State, capability: Capability): void {
  if (state.now >= capability.terms.expiresAt) fell(state, capability, "expired", "has expired", "kernel");
}

/** What a detached call uses moves up one link. Its terms stay, and so does every remaining ancestor's power over it. */
function spareDetached({ children, parent, holder, name }: Capability): void {
  for (const child of children) {
    if (!parent || !child.outlived) continue;
    children.delete(child);
    parent.children.add(child);
    child.parent = parent;
    child.outlived.push(`${holder.path}.${name}`);
  }
}

export function endProcess(state: State, process: Process, outcome: Outcome, by: string): void {
  if (process.ended) return;
  process.ended = true;
  const { path, parent, service, tree, isolation } = process;
  const why = outcome.ok ? "it returned" : outcome.message;

  const lost = process.ready
    ? failure(
        "unknown_outcome",
        `${path} ended before it answered, so the call may have taken effect: ${why}`,
      )
    : failure("unavailable", `${path} did not start: ${why}`);
  for (const call of process.answering) finish(state, call, lost);
  for (const child of process.children.values()) {
    endProcess(state, child, failure("cancelled", `its parent ${path} ended`), "kernel");
  }
  for (const call of process.calls) finish(state, call, failure("cancelled", `${path} ended`));
  for (const root of process.serving) {
    fell(state, root, "revoked", `ended with ${path}, which answered it`, "kernel");
  }
  for (const capability of process.table.values()) {
    spareDetached(capability);
    fell(state, capability, "revoked", `ended with ${path}`);
  }

  if (parent) parent.children.delete(process.name);
  else state.roots.delete(path);
  tree.processes--;
  const hadSandbox = isolation !== "command" && (isolation !== "isolate" || !parent);
  tree.sandboxes -= Number(hadSandbox) + Number(process.hostsIsolates);
  if (service) {
    service.answerer = undefined;
    service.crashedAt = [...service.crashedAt, state.now].slice(-fixedLimits.crashes);
  }
  state.facts.push({ type: "exit", process, outcome, by });
}
