/** A call is check, record, act. */
import { failure, failureOf, NucleusError } from "../../sdk/errors.ts";
import type { Amounts } from "../../sdk/protocol.ts";
import { normaliseTarget, type TargetKind } from "../../sdk/targets/index.ts";
import { chargeCall, requireBudget, reserve, spend } from "./budget.ts";
import { finish } from "./endings.ts";
import { draft, install, loanId, lookup, requireLive } from "./handles.ts";
import { type Invoke, kernelOps } from "./kernel-ops.ts";
import { answererOf, requireStartable } from "./processes.ts";
import { grantsSchema, parse } from "./requests.ts";
import type { Call, CallRequest, Capability, Draft, Process, State, Verdict } from "./state.ts";
import { hasOp, requirePermitted } from "./terms.ts";

interface Plan {
  capability: Capability;
  loans: Draft[];
  invoke: Invoke;
  asks: boolean;
}

function otherTargetsOf(kind: TargetKind, names: string[], args: unknown): Record<string, string> {
  const found = names.map((name) => {
    const raw: unknown = Object.hasOwn(Object(args), name) ? Object(args)[name] : undefined;
    if (typeof raw !== "string") throw new NucleusError("invalid", `the argument "${name}" must be a target`);
    return [name, normaliseTarget(kind, raw)];
  });
  return Object.fromEntries(found);
}

/** Throws the first refusal. It writes what it learns to `call`, for the record, and changes nothing else. */
export function check(state: State, call: Call): Plan {
  const { caller, request } = call;
  call.capability = lookup(caller, request.handle);
  const capability = requireLive(state, caller, request.handle);
  const { service, ask } = capability.terms;

  const lend = request.lend === undefined ? undefined : parse(grantsSchema, request.lend, "lend");
  call.target = normaliseTarget(service.targets, request.target);
  const otherNames = service.ops.get(request.op)?.otherTargets;
  if (otherNames) call.otherTargets = otherTargetsOf(service.targets, otherNames, request.args);
  const kernelOp = service.name === "kernel" ? kernelOps.get(request.op)?.(state, call) : undefined;
  if (kernelOp && request.op !== "exec" && (request.input || (lend && request.op !== "spawn"))) {
    throw new NucleusError("invalid", "this op takes no input stream and no loans");
  }

  requirePermitted(capability, request.op, [call.target, ...Object.values(call.otherTargets ?? {})]);
  const loans = lend ? draft(state, caller, lend, "lend") : [];
  const invoke: Invoke = kernelOp?.(loans) ?? (() => handOver(state, call, capability, loans));
  const asks = hasOp(service, ask, request.op) || invoke.asks === true;
  if (asks && request.input) {
    throw new NucleusError(
      "denied",
      "it needs approval, which covers one exact call and so no streamed input",
    );
  }

  requireBudget(capability);
  if (request.congestion) throw new NucleusError("limit", request.congestion);
  requireStartable(state, service);
  return { capability, loans, invoke, asks };
}

function handOver(state: State, call: Call, capability: Capability, loans: Draft[]): void {
  const answerer = answererOf(state, capability.terms.service);
  if (!answerer) throw new Error(`${capability.id} outlived its service`);
  call.answerer = answerer;
  answerer.answering.add(call);
  call.loans = loans.map((loan) => install(state, answerer, loan, loanId(call.id, loan.name)));
  state.facts.push({ type: "dispatch", call });
}

function dispatch(call: Call, { capability, invoke }: Plan): void {
  call.phase = "dispatched";
  chargeCall([capability]);
  invoke();
}

function refusalOf({ caller, request, target }: Call, error: unknown) {
  const { code, message } = failureOf(error);
  return failure(code, `${caller.path} may not ${request.op} ${target}: ${message.toWellFormed()}`);
}

export function beginCall(state: State, caller: Process, request: CallRequest): Call {
  const id = `call-${state.nextCall++}`;
  const call: Call = { id, caller, request, phase: "checking", target: request.target, loans: [] };
  let plan: Plan;
  try {
    plan = check(state, call);
  } catch (error) {
    call.phase = "finished";
    state.facts.push({ type: "call", call, decision: "deny", refusal: refusalOf(call, error) });
    return call;
  }

  const { asks } = plan;
  caller.calls.add(call);
  plan.capability.calls.add(call);
  state.facts.push({ type: "call", call, decision: asks ? "ask" : "allow", loans: plan.loans });
  if (asks) call.phase = "asking";
  else dispatch(call, plan);
  return call;
}

/** An approval is used once, and widens nothing: the whole check is made again. */
export function decideCall(state: State, call: Call, verdict: Verdict): void {
  if (call.phase !== "asking") throw new NucleusError("not_found", `${call.id} is not waiting for approval`);
  state.facts.push({ type: "approval", call, verdict });
  let plan: Plan;
  try {
    if (!verdict.approved)
      throw new NucleusError("rejected", verdict.reason ?? `${verdict.by} rejected the call`);
    plan = check(state, call);
  } catch (error) {
    finish(state, call, refusalOf(call, error));
    return;
  }
  dispatch(call, plan);
}

/** A refusal is recorded, then thrown. */
export function reserveFor(state: State, call: Call, amounts: Amounts): void {
  if (call.phase !== "dispatched" || !call.capability)
    throw new NucleusError("cancelled", "the call has ended");
  try {
    reserve(call, call.capability, amounts);
  } catch (error) {
    const refusal = refusalOf(call, error);
    state.facts.push({ type: "reserve", call, amounts, refusal });
    throw new NucleusError(refusal.code, refusal.message);
  }
  state.facts.push({ type: "reserve", call, amounts });
}

/** A cost is real even if its call has been cancelled since, so this is never refused. */
export function spendFor(state: State, call: Call, amounts: Amounts): void {
  if (call.capability) spend(call, call.capability, amounts);
  state.facts.push({ type: "spend", call, amounts });
}
