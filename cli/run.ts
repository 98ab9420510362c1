import { join } from "node:path";
import type { ApprovalRequest } from "../kernel/approvals.ts";
import { sealName } from "../kernel/audit/seal.ts";
import { type Composition, loadComposition } from "../runtime/config/load.ts";
import { installIsolates } from "../runtime/isolates.ts";
import { shown } from "../runtime/places.ts";
import { type Run, startRun } from "../runtime/run.ts";
import { createTerminalApprover } from "./approve.ts";
import { createProgress } from "./progress.ts";
import { onEndingSignals } from "./signals.ts";
import { createSummary } from "./summary.ts";
import { inert, print, printJson, say } from "./text.ts";

export interface RunFlags {
  json?: boolean;
  quiet?: boolean;
  stateDir?: string;
}

export const load = (file: string, { stateDir }: RunFlags) =>
  loadComposition(file, { stateDir, prepareIsolates: () => installIsolates(say) });

export function interruptibly(starting: Promise<Run>): Promise<Run> {
  onEndingSignals(
    (signal) =>
      void starting.then(
        (started) => started.interrupt(signal),
        () => {},
      ),
  );
  return starting;
}

export const runCommand = async (file: string, flags: RunFlags): Promise<number> =>
  runLoaded(await load(file, flags), flags);

export async function runLoaded(composition: Composition, flags: RunFlags): Promise<number> {
  const { out, accessLogs, policy } = composition;
  const progress = createProgress(process.stderr, [
    ...policy.start.map(({ as, program }) => as ?? program),
    ...Object.keys(policy.services).map((name) => `_services/${name}`),
  ]);
  const summary = createSummary(out);
  const approver = createTerminalApprover<ApprovalRequest>(
    ({ id, digest }, verdict) => run.decide(id, digest, verdict),
    progress.hold,
  );

  const starting = startRun(composition, {
    onRecord(record) {
      summary.onRecord(record);
      if (!flags.quiet) progress.onRecord(record);
    },
    onLog: flags.quiet ? undefined : progress.onLog,
    onApproval: process.stdin.isTTY && process.stderr.isTTY ? approver.ask : undefined,
  });
  const run: Run = await interruptibly(starting);
  const { state, sealed, programs, fault } = await run.done;
  approver.close();

  const ok = state === "finished" && Object.values(programs).every((outcome) => outcome.ok);
  const { id, earlier } = run;
  if (flags.json) {
    const processes = summary.processes();
    printJson({
      run: id,
      ok,
      state,
      sealed,
      fault: fault?.reason,
      out,
      accessLogs,
      earlier,
      programs,
      processes,
    });
  } else if (!fault?.host) {
    const kept = earlier ? ["", `The earlier run is kept in ${inert(shown(earlier))}`] : [];
    print("", ...summary.lines([join(out, sealName), ...accessLogs]), ...kept);
  }

  if (fault)
    say(
      fault.host
        ? fault.reason
        : `the run was aborted${sealed ? "" : ", and is not sealed"}: ${fault.reason}`,
    );
  else if (state === "interrupted") say("the run was interrupted, and its records are sealed");
  if (fault?.host) return 2;
  return ok ? 0 : 1;
}
