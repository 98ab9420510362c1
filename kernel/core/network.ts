/** A command's network: a proxy in its sandbox, which holds the handles on URLs that the command is lent. */
import { requireRoom } from "./handles.ts";
import { requireRoomForChild, startProcess } from "./processes.ts";
import type { Call, Draft, State, Terms } from "./state.ts";
import { hasOp } from "./terms.ts";

export type PlannedRoute = Pick<Terms, "ops" | "scope" | "except">;

/** All that a handle confers on a command, whatever else it allows. */
const networkOps = ["request", "connect"];

export const isNetworkLoan = ({ terms: { service } }: Draft): boolean =>
  service.targets === "url" && networkOps.some((op) => service.ops.has(op));

const conferred = ({ terms: { service, ops } }: Draft) => networkOps.filter((op) => hasOp(service, ops, op));
const confersAny = (loan: Draft) => isNetworkLoan(loan) && conferred(loan).length > 0;

/** `asks` is true if a handle wants approval for any op that it would confer. */
export function planNetwork(state: State, { caller }: Call, loans: Draft[]) {
  const used = loans.filter(confersAny);
  if (used.length === 0) return { network: undefined, asks: false };
  requireRoom(state, new Map(), used);
  requireRoomForChild(state, caller, "command");
  const network = used.map((loan): PlannedRoute => {
    const { scope, except } = loan.terms;
    return { ops: conferred(loan), scope, except };
  });
  const asks = used.some((loan) =>
    conferred(loan).some((op) => hasOp(loan.terms.service, loan.terms.ask, op)),
  );
  return { network, asks };
}

/** It belongs to the call and not to the caller, so it moves with a detached call, and nobody can grant it more. */
export function startProxy(state: State, call: Call): void {
  const grants = call.loans.filter(confersAny).map((loan) => ({
    name: loan.name,
    parent: loan,
    // Any `ask` on these ops has gated the whole command, as it does for a mount.
    terms: { ...loan.terms, ops: conferred(loan), ask: [], budget: {} },
  }));
  // No name that a process can choose begins with an underscore.
  const name = call.id.replace("call", "_proxy");
  const birth = { name, program: "_proxy", parent: call.caller, grants, call };
  call.proxy = startProcess(state, { ...birth, isolation: "command" });
}
