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
  if (capabilities.every(({ terms }) => terms.accounts.length === 0)) return;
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

/** Adds to a call's cost. What it had reserved, or was charged for that when it ended, is used up first. */
export function spend(call: Call, capability: Capability, amounts: Amounts): void {
  const reported = Object.entries(amounts).filter(([counter]) => counter !== "calls");
  call.spent ??= new Map();
  for (const [counter, amount] of reported) {
    const held = call.reserved?.get(counter) ?? 0;
    const drawn = Math.min(held, amount);
    call.reserved?.set(counter, held - drawn);
    call.spent.set(counter, (call.spent.get(counter) ?? 0) + amount);
    for (const account of capability.terms.accounts) {
      if (account.counter !== counter) continue;
      account.spent += call.phase === "finished" ? amount - drawn : amount;
      if (call.phase !== "finished") account.reserved -= drawn;
    }
  }
}

/** Ends a reservation. It is released if the service answered and reported that counter, and otherwise charged. */
export function settle(call: Call, capability: Capability, answered: boolean): Amounts {
  if (!call.reserved && !call.spent) return { calls: 1 };
  const total = new Map(call.spent);
  for (const [counter, held] of call.reserved ?? []) {
    const charged = answered && call.spent?.has(counter) ? 0 : held;
    if (charged > 0) total.set(counter, (total.get(counter) ?? 0) + charged);
    for (const account of capability.terms.accounts) {
      if (account.counter !== counter) continue;
      account.reserved -= held;
      account.spent += charged;
    }
  }
  return { calls: 1, ...Object.fromEntries(total) };
}
