/** Calls that wait for a person. */
import { failure, type Outcome } from "../sdk/errors.ts";
import { approvalDigest, describeDraft } from "./audit/records.ts";
import type { Call, Capability, CommandPlan, Draft, Verdict } from "./core/state.ts";
import type { Shell } from "./peer.ts";

/** The whole call, as it will be carried out. */
export interface ApprovalRequest {
  id: string;
  digest: string;
  process: string;
  service: string;
  op: string;
  target: string;
  args: unknown;
  /** For each loan, the capability that it comes from and what it allows. */
  lent: unknown[];
  /** For a command: its folder, mounts, network and limits. */
  command?: Pick<CommandPlan, "cwd" | "mounts" | "network" | "limits">;
  /** The processes whose handles a service is using, if the caller is one. */
  onBehalfOf: string[];
  /** Aborts when the call ends without a decision. */
  signal: AbortSignal;
}

const lenderOf = (capability?: Capability): string | undefined =>
  capability?.holder.service && capability.parent ? lenderOf(capability.parent) : capability?.holder.path;

export function createApprovals(shell: Shell, run: string, onApproval?: (request: ApprovalRequest) => void) {
  const waiting = new Map<string, { call: Call; digest: string; withdrawn: AbortController }>();

  function decide(id: string, digest: string, verdict: Verdict): Outcome {
    const entry = waiting.get(id);
    if (!entry) return failure("not_found", `${id} is not waiting for approval`);
    if (digest !== entry.digest) return failure("invalid", `the digest is not that of ${id}`);
    waiting.delete(id);
    return shell.step({ type: "decide", call: entry.call, verdict });
  }

  return {
    decide,
    ask(call: Call, loans: Draft[]): void {
      const { id, caller, capability, target, otherTargets, request } = call;
      const digest = approvalDigest(run, call);
      const withdrawn = new AbortController();
      waiting.set(id, { call, digest, withdrawn });
      shell.afterRecording(() => {
        if (!waiting.has(id)) return;
        if (!onApproval) {
          const reason = "the call needs approval, and there is no terminal to ask at";
          decide(id, digest, { approved: false, by: "kernel", reason });
          return;
        }
        const service = capability?.terms.service.name ?? "";
        const args = otherTargets ? { ...Object(request.args), ...otherTargets } : request.args;
        const { signal } = withdrawn;
        const lent = loans.map(describeDraft);
        const command = call.command && {
          cwd: call.command.cwd,
          mounts: call.command.mounts,
          network: call.command.network,
          limits: call.command.limits,
        };
        const used = [capability, ...loans.map(({ parent }) => parent)];
        const onBehalfOf = [...new Set(used.flatMap((held) => lenderOf(held) ?? []))].filter(
          (path) => path !== caller.path,
        );
        onApproval({
          id,
          digest,
          process: caller.path,
          service,
          op: request.op,
          target,
          args,
          lent,
          command,
          onBehalfOf,
          signal,
        });
      });
    },
    withdraw({ id }: Call): void {
      waiting.get(id)?.withdrawn.abort();
      waiting.delete(id);
    },
  };
}
