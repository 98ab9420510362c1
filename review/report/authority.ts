/** From a replay: who held what from whom, what each grant was used for, and what each budget has left. */
import type { Account, Call, Capability, Fact } from "../../kernel/core/state.ts";
import type { Step } from "../verify/replay.ts";
import { type Budget, commandsSuffix, type GrantNode } from "./data.ts";

export function createAuthority() {
  const grants: GrantNode[] = [];
  const places = new WeakMap<Capability, number>();
  const loans = new Map<string, number>();
  const accounts = new Map<Account, Pick<Budget, "holder" | "name">>();
  const nodeAt = (place?: number) => (place === undefined ? undefined : grants[place]);

  function born(capability: Capability, call?: Call): void {
    const { id, name, terms } = capability;
    const { service, ops, scope, except, ask, loan } = terms;
    const holder = capability.holder.path + (call?.command ? commandsSuffix : "");
    const parent = capability.parent && places.get(capability.parent);
    const fields = { holder, parent, name, service: service.name, ops, scope, except, ask, loan };
    const key = call && JSON.stringify(fields);
    const place = (key === undefined ? undefined : loans.get(key)) ?? grants.length;
    grants[place] ??= { id, ...fields, copies: 0, calls: 0, opsUsed: [] };
    grants[place].copies++;
    places.set(capability, place);
    if (key) loans.set(key, place);
    for (const account of terms.accounts) if (!accounts.has(account)) accounts.set(account, { holder, name });
  }

  function used(capability: Capability | undefined, ops: readonly string[]): void {
    for (let node = nodeAt(capability && places.get(capability)); node; node = nodeAt(node.parent)) {
      node.calls++;
      for (const op of ops) if (!node.opsUsed.includes(op)) node.opsUsed.push(op);
    }
  }

  /** Spawning and the like end in the event that began them, and have no dispatch. */
  const dispatched = new WeakSet<Call>();

  function note(fact: Fact): void {
    if (fact.type === "start" || fact.type === "grant") for (const grant of fact.grants) born(grant);
    else if (fact.type === "dispatch") {
      const { call } = fact;
      dispatched.add(call);
      used(call.capability, [call.request.op]);
      for (const loan of call.loans) born(loan, call);
      // What a command did with a mount is not on record, so it counts as having used all of it.
      for (const loan of call.command ? call.loans : [])
        if (loan.terms.service.policy?.mount) used(loan, loan.terms.ops);
    } else if (fact.type === "result" && fact.delivered && !dispatched.has(fact.call))
      used(fact.call.capability, [fact.call.request.op]);
    else if (fact.type === "revoke" && fact.by) {
      for (const fallen of fact.fallen) {
        const node = nodeAt(places.get(fallen));
        if (node) node.ended = fallen.dead?.code;
      }
    }
  }

  return {
    onStep: ({ facts }: Step): void => facts.forEach(note),
    result: (): { grants: GrantNode[]; budgets: Budget[] } => ({
      grants,
      budgets: [...accounts].map(([{ counter, ceiling, spent }, owner]) => ({
        ...owner,
        counter,
        ceiling,
        spent,
      })),
    }),
  };
}
