/** Where authority comes from, and the one way that it is derived. */
import { NucleusError } from "../../sdk/errors.ts";
import { everything, findCover, normalisePattern } from "../../sdk/targets/index.ts";
import { fixedLimits, type RootGrant } from "./policy.ts";
import type { Narrowing } from "./requests.ts";
import type { Capability, Service, Terms } from "./state.ts";

/** A list for a message. */
export function listed(entries: readonly string[]): string {
  const shown = entries.slice(0, 8).map((entry) => (entry === everything ? "everything" : entry));
  const rest = entries.length > shown.length ? ` and ${entries.length - shown.length} more` : "";
  return shown.join(", ") + rest || "nothing";
}

/** Whether `ops` has `op`, or the service's wildcard. */
export const hasOp = ({ wildcard }: Service, ops: readonly string[], op: string): boolean =>
  ops.includes(op) || (wildcard !== undefined && ops.includes(wildcard));

const union = (kept: readonly string[], added: readonly string[] = []) =>
  added.length === 0 ? kept : [...new Set([...kept, ...added])];

const patterns = (service: Service, entries: readonly string[]) =>
  union(
    [],
    entries.map((entry) => normalisePattern(service.targets, entry)),
  );

/** `except`, `ask`, `budget` and `ttlMs` can only add restrictions, so they need no comparison. */
function restrict(base: Terms, request: Omit<Narrowing, "from">, now: number): Terms {
  const { service } = base;
  const unknown = !service.wildcard && request.ask?.find((op) => !service.ops.has(op));
  if (unknown) throw new NucleusError("invalid", `"ask" names ${unknown}, which is no op of ${service.name}`);

  const budget = request.budget ?? {};
  const own = Object.entries(budget).map(([counter, ceiling]) => ({
    counter,
    ceiling,
    spent: 0,
    reserved: 0,
  }));
  const lists = {
    ops: request.ops ? union([], request.ops) : base.ops,
    scope: request.scope ? patterns(service, request.scope) : base.scope,
    except: union(base.except, patterns(service, request.except ?? [])),
    ask: union(base.ask, request.ask),
  };
  return {
    ...base,
    ...lists,
    size: JSON.stringify(lists).length,
    budget,
    accounts: own.length === 0 ? base.accounts : [...own, ...base.accounts],
    expiresAt: Math.min(base.expiresAt, now + (request.ttlMs ?? Number.POSITIVE_INFINITY)),
    delegate: request.delegate ?? 0,
  };
}

export function rootTerms(service: Service, grant: Omit<RootGrant, "service">, now: number): Terms {
  const whole: Terms = {
    service,
    ops: [],
    scope: [everything],
    rootScope: [],
    except: service.policy?.reserved ?? [],
    ask: [],
    budget: {},
    accounts: [],
    expiresAt: Number.POSITIVE_INFINITY,
    delegate: 0,
    loan: false,
    chain: 0,
    size: 0,
  };
  const terms = restrict(whole, grant, now);
  return { ...terms, rootScope: terms.scope };
}

/** Refuses the whole request if any part of it is wider than `parent`. */
export function narrow(parent: Capability, request: Narrowing, how: "delegate" | "lend", now: number): Terms {
  const held = parent.terms;
  const loan = how === "lend";
  const terms = { ...restrict(held, request, now), loan, chain: held.chain + 1 };
  const denied = (why: string) => new NucleusError("denied", `its grant "${parent.name}" ${why}`);

  if (loan && terms.delegate > 0) throw denied("is being lent, and a loan cannot be delegated");
  if (!loan && held.loan) throw denied("is a loan, which can be lent onward but not delegated");
  if (!loan && held.delegate === 0) throw denied("allows no further delegation");
  if (!loan && terms.delegate >= held.delegate) {
    throw denied(`can hand on at most delegate ${held.delegate - 1}, not ${terms.delegate}`);
  }

  const widerOp = request.ops?.find((op) => !hasOp(held.service, held.ops, op));
  if (widerOp) throw denied(`allows ${listed(held.ops)}, so it cannot hand on ${widerOp}`);

  const widerScope =
    request.scope && terms.scope.find((entry) => !findCover(held.service.targets, held.scope, entry));
  if (widerScope) throw denied(`covers ${listed(held.scope)}, so it cannot hand on ${listed([widerScope])}`);

  if (terms.chain > fixedLimits.chain) {
    throw new NucleusError("limit", `a capability can be passed on at most ${fixedLimits.chain} times`);
  }
  if (terms.size > Math.max(fixedLimits.grantText, held.size)) {
    throw new NucleusError(
      "limit",
      `a grant's lists take at most ${fixedLimits.grantText} characters as JSON`,
    );
  }
  return terms;
}

/** Throws unless `capability` allows `op` on each of the normalised `targets`. */
export function requirePermitted({ name, terms }: Capability, op: string, targets: string[]): void {
  const denied = (why: string) => new NucleusError("denied", `its grant "${name}" ${why}`);
  if (!hasOp(terms.service, terms.ops, op)) throw denied(`allows ${listed(terms.ops)}`);

  const kind = terms.service.targets;
  const carriesSubtree = terms.service.ops.get(op)?.subtree;
  for (const target of targets) {
    const which = target === targets[0] ? "" : `, and the call also names ${target}`;
    if (!findCover(kind, terms.scope, target)) throw denied(`covers ${listed(terms.scope)}${which}`);
    const carvedOut = findCover(kind, terms.except, target);
    if (carvedOut) throw denied(`leaves out ${listed([carvedOut])}${which}`);
    const carried = carriesSubtree && terms.except.find((entry) => findCover(kind, [target], entry));
    if (carried) throw denied(`leaves out ${carried}, which lies inside ${target}`);
  }
}
