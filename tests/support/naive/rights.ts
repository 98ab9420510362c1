/**
 * What the naive model allows. A link is one grant as it was asked for. Nothing is merged or cached: each
 * question walks every link back to the root, and each budget adds up every call again.
 */
import { kinds } from "./world.ts";

/** Thrown with the codes that would be right. There is more than one only where the kernel may choose. */
export class Refusal {
  constructor(...codes) {
    this.codes = codes;
  }
}

export function refuseIf(condition, code) {
  if (condition) throw new Refusal(code);
}

export const ancestry = (link) => (link ? [link, ...ancestry(link.parent)] : []);

const setOf = (link, entry) => kinds[link.service.targets].entries.get(entry);
const names = (link, entry, target) => entry === "." || setOf(link, entry).has(target);
const lists = ({ service }, ops, op) => ops.some((entry) => entry === op || service.ops[entry]?.wildcard);

export const allowsOp = (link, op) => ancestry(link).every(({ ops }) => !ops || lists(link, ops, op));

export const allowsTarget = (link, target) =>
  ancestry(link).every(
    ({ scope = ["."], except = [] }) =>
      scope.some((entry) => names(link, entry, target)) &&
      !except.some((entry) => names(link, entry, target)),
  );

export const holdsAnExcept = (link, target) =>
  ancestry(link).some(({ except = [] }) => except.some((entry) => names(link, target, entry)));

/** A proxy's link is `approved`, since its whole command was. */
export const asksFor = (link, op) =>
  link !== undefined && !link.approved && (lists(link, link.ask ?? [], op) || asksFor(link.parent, op));

export const hasExpired = (link, now) => ancestry(link).some(({ bornAt, ttlMs }) => now >= bornAt + ttlMs);

export function normal({ service }, raw) {
  refuseIf(typeof raw !== "string", "invalid");
  const { target = raw, code } = kinds[service.targets].odd[raw] ?? {};
  refuseIf(code, code);
  return target;
}

export function narrowed(parent, request, loan, now) {
  const { service } = parent;
  const { ops = [], scope = [], ask = [], delegate = 0 } = request;
  const takesAnyOp = Object.values(service.ops).some(({ wildcard }) => wildcard);
  refuseIf(!takesAnyOp && ask.some((op) => !service.ops[op]), "invalid");
  refuseIf(loan ? delegate > 0 : delegate >= (parent.delegate ?? 0), "denied");
  refuseIf(!ops.every((op) => allowsOp(parent, op)), "denied");
  for (const { scope: held = ["."] } of ancestry(parent)) {
    const fits = (entry) => held.some((outer) => setOf(parent, entry).isSubsetOf(setOf(parent, outer)));
    refuseIf(!scope.every(fits), "denied");
  }
  return { ...request, service, parent, bornAt: now, calls: [] };
}

/** What a call still held in reserve when it ended counts as spent. */
export const tokensOf = (call) => (call.reported ?? 0) + (call.over ? call.held : 0);
const sum = (calls, amountOf) => calls.reduce((total, call) => total + amountOf(call), 0);
const onOwnService = (link) => link.calls.filter((call) => call.cap.link.service === link.service);

export const isUsedUp = (link) =>
  ancestry(link).some(
    (each) =>
      each.calls.length >= each.budget?.calls || sum(onOwnService(each), tokensOf) >= each.budget?.tokens,
  );

export const hasRoomFor = (link, tokens) =>
  !ancestry(link).some(
    (each) =>
      sum(onOwnService(each), (call) => (call.reported ?? 0) + call.held) + tokens > each.budget?.tokens,
  );

/** What a command may do at `path` through this link: 0 for nothing, 1 to read, 2 to write. */
export function mountLevel(link, path) {
  if (!allowsOp(link, "read") || !allowsOp(link, "list") || (path && !allowsTarget(link, path))) return 0;
  return allowsOp(link, "write") && allowsOp(link, "rename") ? 2 : 1;
}

/** The ops that a command gets through this link, by a mount or by its proxy. */
export function conferred(link) {
  if (link.service.name === "web") return ["request", "connect"].filter((op) => allowsOp(link, op));
  return ["read", "list", "write", "rename"].slice(0, 2 * mountLevel(link));
}
