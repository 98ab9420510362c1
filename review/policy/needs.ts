/** What a run needed of each grant in its composition, through every delegation and loan. */
import { mountAccess } from "../../kernel/core/mounts.ts";
import type { Call, Capability, Fact } from "../../kernel/core/state.ts";
import { normaliseTarget } from "../../sdk/targets/index.ts";
import type { Step } from "../verify/replay.ts";

export interface Need {
  ops: Set<string>;
  targets: Set<string>;
  delegate: number;
}

/** What a service says that it reached may be any text. */
function normalised({ capability }: Call, target: string): string[] {
  try {
    return [normaliseTarget(capability?.terms.service.targets ?? "name", target)];
  } catch {
    return [];
  }
}

export function createNeeds() {
  /** By holder and name, as `agent.work`. A grant that was never touched has no entry. */
  const needs = new Map<string, Need>();
  const ofRoot = new WeakMap<Capability, string>();
  const programs = new Set<string>();
  const roots: string[] = [];

  function needOf(capability?: Capability): Need | undefined {
    const key = capability && ofRoot.get(capability);
    if (key && !needs.has(key)) needs.set(key, { ops: new Set(), targets: new Set(), delegate: 0 });
    return needs.get(key ?? "");
  }

  function use(capability: Capability | undefined, ops: readonly string[], targets: readonly string[]): void {
    const need = needOf(capability);
    for (const op of ops) need?.ops.add(op);
    for (const target of targets) need?.targets.add(target);
  }

  function born(capability: Capability): void {
    const { parent, holder, name, terms } = capability;
    const key = parent
      ? ofRoot.get(parent)
      : (terms.service.policy || terms.service.name === "kernel") && `${holder.path}.${name}`;
    if (!key) return;
    ofRoot.set(capability, key);
    const need = parent && needOf(capability);
    // A proxy is handed what the loan confers, and asks for none of it by name.
    if (!need || holder.isolation === "command") return;
    // An inherited list is the parent's own array. One that was asked for by name must still be held.
    use(
      capability,
      terms.ops === parent.terms.ops ? [] : terms.ops,
      terms.scope === parent.terms.scope ? [] : terms.scope,
    );
    if (!terms.loan && terms !== parent.terms) need.delegate = Math.max(need.delegate, terms.delegate + 1);
  }

  /** What a command did with a mount is not on record, so all that makes the mount is kept. */
  function mounted(loan: Capability): void {
    const { service, scope } = loan.terms;
    const readOps = service.policy?.mount?.readOps;
    if (!readOps) return;
    const { changing, canRead, canWrite } = mountAccess(loan.terms, readOps);
    if (canRead) use(loan, canWrite ? [...readOps, ...changing] : readOps, scope);
  }

  const called = ({ capability, request, target, otherTargets }: Call) =>
    use(capability, [request.op], [target, ...Object.values(otherTargets ?? {})]);

  function note(fact: Fact): void {
    if (fact.type === "start") {
      const { parent, service, program, path } = fact.process;
      if (!service) programs.add(program);
      if (!parent && !service) roots.push(path);
    }
    if (fact.type === "start" || fact.type === "grant") fact.grants.forEach(born);
    else if (fact.type === "detach" && fact.call.capability) born(fact.call.capability);
    else if (fact.type === "dispatch") {
      called(fact.call);
      fact.call.loans.forEach(born);
      if (fact.call.command) fact.call.loans.forEach(mounted);
    } else if (fact.type === "result" && fact.delivered) called(fact.call);
    // A program that names a handle must find it, even if only to be refused.
    else if (fact.type === "call") needOf(fact.call.capability);
  }

  return {
    needs,
    programs,
    /** The `start` programs' names, in the order that the kernel started them. */
    roots,
    onStep({ record, event, facts }: Step): void {
      facts.forEach(note);
      if (event.type === "finish" && record.type === "result")
        use(
          event.call.capability,
          [],
          (record.reached ?? []).flatMap((target) => normalised(event.call, target)),
        );
    },
  };
}
