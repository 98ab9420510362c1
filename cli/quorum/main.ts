import { howItEnded } from "../../runtime/quorum/ending.ts";
import { type Quorum, startQuorum } from "../../runtime/quorum/index.ts";
import { planQuorum } from "../../runtime/quorum/plan.ts";
import type { QuorumEvent, QuorumOptions } from "../../runtime/quorum/types.ts";
import { person } from "../approve.ts";
import { watchTeam } from "../team/view.ts";
import { clipped, counted, print, printJson, say } from "../text.ts";
import { summaryOf } from "./summary.ts";

interface QuorumFlags extends QuorumOptions {
  check?: string[];
  json?: boolean;
  quiet?: boolean;
  printConfig?: boolean;
}

export async function quorumCommand(task: string, flags: QuorumFlags): Promise<number> {
  const { check, json, quiet, printConfig, ...rest } = flags;
  const options = { ...rest, checks: check, person: person() };
  if (printConfig) {
    printJson((await planQuorum(task, { ...options, onWarning: say })).team.config);
    return 0;
  }
  const view = watchTeam({ quiet, status: () => quorum.status() });

  function onEvent(event: QuorumEvent): void {
    if (event.type === "frozen") view.line(`${counted(event.checks.length, "check")} frozen`, "bold");
    else if (event.type === "ran") {
      const { command, outcome, onOriginal } = event;
      const line = `on the ${onOriginal ? "original" : "change"}, ${howItEnded(outcome)}: ${clipped(command, 200)}`;
      view.line(line, onOriginal ? "dim" : outcome.passed ? "green" : "red");
    } else view.listeners.onEvent(event);
  }

  const quorum: Quorum = startQuorum(task, { ...options, ...view.listeners, onEvent, signal: view.signal });
  const result = await quorum.result.finally(view.close);
  if (json) printJson({ ok: result.verified, ...result });
  else print(...summaryOf(result, process.stdout));
  return result.verified ? 0 : 1;
}
