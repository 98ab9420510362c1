import { shown } from "../../runtime/places.ts";
import {
  isAccepted,
  reviewExploration,
  startUltramath,
  ultramathComposition,
} from "../../runtime/ultramath/index.ts";
import { summaryOf } from "../../runtime/ultramath/summary.ts";
import type { Outcome, Running, UltramathOptions } from "../../runtime/ultramath/types.ts";
import { messageOf } from "../../sdk/errors.ts";
import { person } from "../approve.ts";
import { usageLine } from "../chat/view.ts";
import { watchTeam } from "../team/view.ts";
import { inert, print, printJson, readable, say } from "../text.ts";
import { steer } from "./steer.ts";

interface Flags extends UltramathOptions {
  confirm?: number;
  json?: boolean;
  quiet?: boolean;
  printConfig?: boolean;
}

async function watch(options: UltramathOptions, quiet?: boolean): Promise<Outcome> {
  let running: Running | undefined;
  const view = watchTeam({
    quiet,
    status: () => running?.status(),
    input: {
      hint: "Type a message for the coordinator, /show ENTRY, /confirm ENTRY or /stop.",
      onLine: (line) =>
        void starting
          .then(
            (started) => steer(started, line),
            () => [],
          )
          .catch((error) => [inert(messageOf(error))])
          .then(view.aside),
    },
  });
  const starting = startUltramath({ ...options, ...view.listeners });
  try {
    running = await starting;
    view.line(`exploration ${running.id}. Its report is kept up to date in ${shown(running.report)}`);
    if (view.signal.aborted) running.stop();
    view.signal.addEventListener("abort", running.stop);
    const outcome = await running.done;
    view.line(usageLine(outcome.usage));
    view.line(`recorded in ${shown(outcome.out ?? "")}`);
    return outcome;
  } finally {
    view.close();
  }
}

export async function ultramathCommand(problem: string | undefined, flags: Flags): Promise<number> {
  const { confirm, json, quiet, printConfig, ...rest } = flags;
  const options = { ...rest, problem, person: person(), onWarning: say };
  if (printConfig) {
    printJson(await ultramathComposition(options));
    return 0;
  }
  const runsNothing = confirm !== undefined || isAccepted(options);
  const outcome = await (runsNothing ? reviewExploration(options, confirm) : watch(options, quiet));
  if (json) printJson(outcome);
  else print(readable(summaryOf({ ...outcome, report: shown(outcome.report) })));
  if (outcome.warning) say(outcome.warning);
  return outcome.ok ? 0 : 1;
}
