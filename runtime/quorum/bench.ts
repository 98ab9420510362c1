/** Runs commands one at a time, each on a pristine copy of its own, so that none can prepare another's result. */
import type { CommandResult } from "../../sdk/command.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { bashPath } from "../../services/shell/interface.ts";
import { clipped } from "../text.ts";
import { howItEnded } from "./ending.ts";
import { loanFor } from "./ledger.ts";
import { own } from "./plan.ts";
import type { Site } from "./site.ts";
import type { Tree } from "./tree.ts";
import type { Outcome } from "./types.ts";

const outputLength = 2000;

/** For a model. */
export const describeRun = (command: string, outcome: Outcome): string =>
  `$ ${clipped(command, 500)}\n${outcome.passed ? "" : outcome.output.replace(/[^\n]$/, "$&\n")}[It ${howItEnded(outcome)}.]`;

export interface Errand {
  files: Record<string, string>;
  /** Who asked, and the id of that call. */
  agent: string;
  call: string;
}

export type Bench = ReturnType<typeof createBench>;

export function createBench({ plan, host, copies, loans, ledger, original, signal, emit }: Site) {
  const { context, lost } = host.switchboard.attended;
  const outcomes = new Map<string, Outcome>();
  let queue: Promise<unknown> = Promise.resolve();
  let running: string | undefined;

  async function run(command: string, tree: Tree, { files, agent, call }: Errand): Promise<Outcome> {
    running = command;
    await using copy = await copies.thaw(tree, files);
    const args = { args: ["-c", "--", command], cwd: copy.folder, mergeStderr: true };
    const lend = { ...loans.inCopy(copy.folder, tree.digest, loanFor(call)), ...loans.hosts };
    // The asker cannot cancel it, and so cannot keep a failure off the record.
    const ended = context
      .handle(own.exec)
      .call<CommandResult>("exec", bashPath, { ...args, limits: { timeMs: plan.timeMs } }, { lend, signal });
    const { status, stopped, stdout, stderr } = await Promise.race([ended, lost]);
    const recorded = ledger.runs.find((one) => one.call === ledger.callIn(copy.folder));
    if (!recorded) throw new NucleusError("failed", "the command is not in the records");
    const output = (stdout + stderr).slice(-outputLength).toWellFormed();
    const outcome = {
      call: recorded.call,
      tree: tree.digest,
      passed: recorded.passed,
      status,
      stopped,
      output,
    };
    outcomes.set(outcome.call, outcome);
    emit({ agent, type: "ran", command, onOriginal: tree === original, outcome });
    return outcome;
  }

  return {
    running: () => running,
    outcomeOf: (call?: string) => (call === undefined ? undefined : outcomes.get(call)),
    run(command: string, tree: Tree, errand: Errand): Promise<Outcome> {
      const ran = queue.then(() => run(command, tree, errand));
      queue = Promise.allSettled([ran]).then(() => {
        running = undefined;
      });
      return ran;
    },
    idle: () => queue,
  };
}
