/** Every spend is charged to the accounts of a capability and of all its ancestors. */
import { NucleusError } from "../../sdk/errors.ts";
import type { Amounts } from "../../sdk/protocol.ts";
import type { Account, Call, Capability, Draft } from "./state.ts";

function exhausted({ name }: Draft, { counter, ceiling, spent, reserved }: Account, wanted = "") {
  const held = reserved > 0 ? ` and ${reserved} reserved` : "";
  const reason = `its grant "${name}" draws on a budget of ${ceiling} ${counter}, with ${spent} spent${held}`;
  return new NucleusError("exhausted", reason + wanted);
}

/** Any counter that is used up stops further calls, since a service may spend without reserving. */
export function requireBudget(capability: Draft): void {
  const empty = capability.terms.accounts.find((account) => account.spent >= account.ceiling);
  if (empty) throw exhausted(capability, empty);
}

/** Once for each account, however many of these draw on it. */
export function chargeCall(capabilities: Draft[]): void {
  const accounts = capabilities.flatMap(({ terms }) => terms.accounts);
  for (const account of new Set(accounts)) if (account.counter === "calls") account.spent++;
}

/** All of the amounts, or none. */
export function reserve(call: Call, capability: Capability, amounts: Amounts): void {
  const wanted = new Map(Object.entries(amounts));
  if (wanted.has("calls")) throw new NucleusError("invalid", "calls are counted by the kernel");
  const { accounts } = capability.terms;
  for (const account of accounts) {
    const amount = wanted.get(account.counter);
    if (amount !== undefined && account.spent + account.reserved + amount > account.ceiling) {
      throw exhausted(capability, account, `, so ${amount} more cannot be reserved`);
    }
  }

  for (const account of accounts) account.reserved += wanted.get(account.counter) ?? 0;
  call.reserved ??= new Map();
  for (const [counter, amount] of wanted)
    call.reserved.set(counter, (call.reserved.get(counter) ?? 0) + amount);
}

/** Releases a dispatched call's reservation, and charges what was reported or else all that was reserved. */
export function settle(call: Call, capability: Capability, reported?: Amounts): Amounts {
  if (!call.reserved && !reported) return { calls: 1 };
  const spent = new Map([...(call.reserved ?? []), ...Object.entries(reported ?? {})]);
  spent.delete("calls");
  for (const account of capability.terms.accounts) {
    account.reserved -= call.reserved?.get(account.counter) ?? 0;
    account.spent += spent.get(account.counter) ?? 0;
  }
  return { calls: 1, ...Object.fromEntries(spent) };
}
