/** A second core under another policy, which is given each event of a replay as its own processes would have sent it. */
import { check } from "../../kernel/core/calls.ts";
import { lookup } from "../../kernel/core/handles.ts";
import { advance, type Event, initialState } from "../../kernel/core/index.ts";
import type { Policy } from "../../kernel/core/policy.ts";
import { grantsSchema } from "../../kernel/core/requests.ts";
import type { Call, CallRequest, Capability, Fact, Process } from "../../kernel/core/state.ts";
import { type Failure, failure, NucleusError } from "../../sdk/errors.ts";
import type { Step } from "../verify/replay.ts";

interface ShadowObserver {
  /** A call that the run let through. `twin` is the same call here, unless it was refused. */
  onAllowed(call: Call, here: { twin?: Call; refusal?: Failure; asks: boolean }): void;
  /** A call that the run refused, and that would go through here with nobody asked. */
  onLoosened(call: Call): void;
  /** What the run allowed in the course of a call or a process, and would not be allowed here. */
  onCutShort(call: Call, refusal: Failure): void;
  onGrantRefused(by: Process, holder: Process, refusal: Failure): void;
}

export function createShadow(policy: Policy, observer: ShadowObserver) {
  const state = initialState(policy);
  const processes = new Map<string, Process>();
  const capabilities = new WeakMap<Capability, Capability>();
  const calls = new WeakMap<Call, Call>();
  const inFlight = new Map<string, Call>();
  /** A proxy is named after its call, whose number may differ here. It goes by the path that the run gave it. */
  const proxyPaths = new WeakMap<Process, string>();
  let now = 0;

  function step(event: Event) {
    const stepped = advance(state, event, now);
    for (const fact of stepped.facts) {
      if (fact.type !== "start" && fact.type !== "exit") continue;
      const { process } = fact;
      const path = process.isolation === "command" ? proxyPaths.get(process) : process.path;
      if (path === undefined) continue;
      if (fact.type === "start") processes.set(path, process);
      else processes.delete(path);
    }
    return stepped;
  }

  /** Programs know their handles by name, so that is how the two sides are matched. */
  function pair(recorded: Capability[], twins: Iterable<Capability> = []): void {
    const byName = new Map([...twins].map((twin) => [twin.name, twin]));
    for (const capability of recorded) {
      const twin = byName.get(capability.name);
      if (twin) capabilities.set(capability, twin);
    }
  }

  /** Puts this side's handles in place of the recorded ones, or says which one would be missing. */
  function translator(process: Process) {
    let missing: Failure | undefined;
    if (!processes.has(process.path))
      missing = failure("unavailable", `${process.path} would not have been started`);
    function handle(number: number): number {
      const held = lookup(process, number);
      const twin = held && capabilities.get(held);
      if (!twin) missing ??= failure("bad_handle", `${process.path} would hold no handle "${held?.name}"`);
      return twin?.handle ?? 0;
    }
    function grants(requests: unknown): unknown {
      const parsed = grantsSchema.safeParse(requests).data;
      const entries = Object.entries(parsed ?? {}).map(([name, one]) => [
        name,
        { ...one, from: handle(one.from) },
      ]);
      return parsed ? Object.fromEntries(entries) : requests;
    }
    return { handle, grants, missing: () => missing };
  }

  function translate({ caller, request, capability }: Call, child?: Process) {
    const { handle, grants, missing } = translator(caller);
    const own: CallRequest = { ...request, handle: handle(request.handle), lend: grants(request.lend) };
    const args = Object(request.args);
    const kernelOp = capability?.terms.service.name === "kernel" && request.op;
    if (kernelOp === "spawn") own.args = { ...args, as: child?.name ?? args.as, grants: grants(args.grants) };
    const moved = kernelOp === "detach" && inFlight.get(args.call);
    if (kernelOp === "detach") own.args = { ...args, call: (moved && calls.get(moved)?.id) || "none" };
    return { request: own, process: processes.get(caller.path), missing: missing() };
  }

  function allowed(call: Call, facts: Fact[]): void {
    const child = facts.find((fact) => fact.type === "start" && fact.call === call);
    const { request, process, missing } = translate(
      call,
      child?.type === "start" ? child.process : undefined,
    );
    if (!process || missing) return observer.onAllowed(call, { refusal: missing, asks: false });
    const [first] = step({ type: "call", process, request }).facts;
    if (first?.type !== "call") throw new Error(`${call.id} got no decision`);
    if (first.decision === "deny") return observer.onAllowed(call, { refusal: first.refusal, asks: false });
    const asks = first.decision === "ask";
    if (asks) step({ type: "decide", call: first.call, verdict: { approved: true, by: "whatif" } });
    calls.set(call, first.call);
    if (call.phase !== "finished") inFlight.set(call.id, call);
    pair(call.loans, first.call.loans);
    if (call.proxy && first.call.proxy) {
      proxyPaths.set(first.call.proxy, call.proxy.path);
      processes.set(call.proxy.path, first.call.proxy);
    }
    observer.onAllowed(call, { twin: first.call, asks });
  }

  /** It is only checked: what would have followed from it is not on record. */
  function refused(call: Call): void {
    const { request, process: caller, missing } = translate(call);
    if (!caller || missing) return;
    state.now = now;
    try {
      const { asks } = check(state, {
        id: "",
        caller,
        request,
        phase: "checking",
        target: request.target,
        loans: [],
      });
      if (!asks) observer.onLoosened(call);
    } catch (error) {
      if (!(error instanceof NucleusError)) throw error;
    }
  }

  function granted(event: Extract<Event, { type: "grant" }>, holder: Process): void {
    const { grants, missing } = translator(event.process);
    const [process, requests] = [processes.get(event.process.path), grants(event.grants)];
    const outcome = missing() ?? (process && step({ ...event, process, grants: requests }).outcome);
    if (outcome && !outcome.ok) observer.onGrantRefused(event.process, holder, outcome);
  }

  function mirror(event: Event, facts: Fact[]): void {
    const [first] = facts;
    if (event.type === "boot") step(event);
    else if (first?.type === "call") {
      if (first.decision === "allow") allowed(first.call, facts);
      else if (first.decision === "deny") refused(first.call);
    } else if (event.type === "decide") {
      const result = facts.find((fact) => fact.type === "result");
      const went = !result || result.delivered;
      if (went) allowed(event.call, facts);
      else refused(event.call);
    } else if (event.type === "grant") {
      if (first?.type === "grant") granted(event, first.holder);
    } else if (event.type === "reserve" || event.type === "spend") {
      const twin = first?.type === "reserve" && first.refusal ? undefined : calls.get(event.call);
      const outcome = twin && step({ ...event, call: twin }).outcome;
      if (outcome && !outcome.ok) observer.onCutShort(event.call, outcome);
    } else if (event.type === "finish") {
      const twin = calls.get(event.call);
      // In the run too, an answer could arrive between an expiry and its timer.
      if (twin && event.outcome.ok && now >= expiryOf(twin) && expiryOf(twin) < expiryOf(event.call))
        observer.onCutShort(event.call, failure("expired", "its grant would have expired before the answer"));
      if (twin) step({ ...event, call: twin });
    } else if (event.type === "expire") {
      const capability = capabilities.get(event.capability);
      if (capability) step({ ...event, capability });
    } else if (event.type === "end") {
      const process = processes.get(event.process.path);
      if (process) step({ ...event, process });
    }
  }

  const expiryOf = ({ capability, loans, command }: Call) =>
    Math.min(
      ...[capability, ...(command ? loans : [])].map(
        (held) => held?.terms.expiresAt ?? Number.POSITIVE_INFINITY,
      ),
    );

  return function follow({ event, facts, now: time }: Step): void {
    now = time;
    mirror(event, facts);
    for (const fact of facts) {
      if (fact.type === "start") pair(fact.grants, processes.get(fact.process.path)?.named.values());
      else if (fact.type === "grant") pair(fact.grants, processes.get(fact.holder.path)?.named.values());
      else if (fact.type === "detach") pair(fact.call.loans.slice(-1), calls.get(fact.call)?.loans.slice(-1));
      else if (fact.type === "revoke" && fact.by && event.type !== "expire") {
        const twin = capabilities.get(fact.capability);
        if (twin)
          step({
            type: "withdraw",
            capability: twin.id,
            by: typeof fact.by === "string" ? fact.by : fact.by.path,
          });
      } else if (fact.type === "result") {
        inFlight.delete(fact.call.id);
        // It may have ended by an expiry that this policy does not have.
        const twin = calls.get(fact.call);
        if (twin && twin.phase !== "finished") step({ type: "finish", call: twin, outcome: fact.outcome });
      }
    }
  };
}
