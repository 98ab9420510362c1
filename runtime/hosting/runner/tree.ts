/** A kernel's processes and what they hold, as they are now. */
import { describeDraft } from "../../../kernel/audit/records.ts";
import type { Account, Capability } from "../../../kernel/core/state.ts";
import type { Kernel } from "../../../kernel/kernel.ts";
import type { Tree } from "../runs/shapes.ts";

type Processes = Tree["kernels"][number]["processes"];

const leftIn = ({ ceiling, spent, reserved }: Account) => ceiling - spent - reserved;

function tightest(accounts: readonly Account[]): Account[] {
  const loosestFirst = accounts.toSorted((a, b) => leftIn(b) - leftIn(a));
  return [...new Map(loosestFirst.map((account) => [account.counter, { ...account }])).values()];
}

function describe(capability: Capability): Processes[number]["capabilities"][number] {
  const { name, parent, service, ops, scope, except, ask, loan, expiresAt } = describeDraft(capability);
  return {
    ...{ id: capability.id, name, parent, service, loan, expiresAt },
    ...{ ops: [...ops], scope: [...scope], except: [...except], ask: [...ask] },
    budgets: tightest(capability.terms.accounts),
  };
}

export const processesOf = (kernel: Kernel): Processes =>
  kernel.processes().map(({ path, program, isolation, calls, table }) => ({
    ...{ path, program, isolation },
    calls: calls.size,
    capabilities: [...table.values()].map(describe),
  }));
