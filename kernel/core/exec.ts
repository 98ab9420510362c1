import { type CommandLimits, execSchema } from "../../sdk/command.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { normaliseTarget } from "../../sdk/targets/index.ts";
import { chargeCall, requireBudget } from "./budget.ts";
import { derive, loanId } from "./handles.ts";
import type { KernelOp } from "./kernel-ops.ts";
import { planMounts } from "./mounts.ts";
import { isNetworkLoan, planNetwork, startProxy } from "./network.ts";
import type { CommandCeilings } from "./policy.ts";
import { parse } from "./requests.ts";
import type { Draft } from "./state.ts";

/** A call can only lower a limit. */
function lowered(ceilings: CommandCeilings, wanted: CommandLimits = {}): CommandCeilings {
  const limits = { ...ceilings };
  for (const name of ["timeMs", "memoryMb", "tasks", "outputBytes"] as const) {
    const value = wanted[name];
    if (value !== undefined) limits[name] = Math.min(value, ceilings[name] ?? value);
  }
  return limits;
}

/** A relative folder is a target of the first file handle lent. */
function workingFolder(cwd: string | undefined, [first]: Draft[]): string | undefined {
  if (cwd === undefined || cwd.startsWith("/")) return cwd;
  const root = first?.terms.service.policy?.mount?.root;
  if (!root) throw new NucleusError("invalid", "a relative cwd needs a file handle to be lent");
  return `${root}/${normaliseTarget("path", cwd)}`;
}

export const exec: KernelOp = (state, call) => {
  const { args, ...rest } = parse(execSchema, call.request.args ?? {}, "args");
  if (call.target.startsWith("-")) throw new NucleusError("invalid", 'a command cannot begin with "-"');
  return (loans) => {
    const { caller } = call;
    // A handle on URLs is charged for each connection, and not for the command.
    const mounted = loans.filter((loan) => !isNetworkLoan(loan));
    const { mounts, asks } = planMounts(mounted);
    const cwd = workingFolder(rest.cwd, mounted);
    for (const loan of mounted) requireBudget(loan);
    const { limits, commands } = state.policy;
    if (caller.tree.sandboxes >= limits.sandboxes) {
      throw new NucleusError("limit", `a process tree has at most ${limits.sandboxes} sandboxes`);
    }
    const { network, asks: networkAsks } = planNetwork(state, call, loans);
    call.command = {
      ...rest,
      argv: [call.target, ...args],
      cwd,
      mounts,
      limits: lowered(commands.limits, rest.limits),
      network,
    };

    function invoke(): void {
      caller.tree.sandboxes++;
      call.loans = loans.map((loan) => derive(state, caller, loan, loanId(call.id, loan.name)));
      // The command is a call in flight on each handle that it is lent, so it falls with any of them.
      for (const loan of call.loans) loan.calls.add(call);
      chargeCall(mounted);
      state.facts.push({ type: "dispatch", call });
      if (network) startProxy(state, call);
    }
    return Object.assign(invoke, { asks: asks || networkAsks });
  };
};
