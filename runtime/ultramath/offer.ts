/** The `ultramath` service of a conversation. The team works in the conversation's run, on what its agent lends. */
import { setTimeout as sleep } from "node:timers/promises";
import type * as z from "zod";
import { startSchema, steerSchema, ultramathOps } from "../../agents/ultramath/interface.ts";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import { loanId } from "../../kernel/core/handles.ts";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/types.ts";
import type { Surroundings } from "../chat/plan.ts";
import type { TeamHost } from "../team/host.ts";
import type { TeamOptions } from "../team/types.ts";
import { explore } from "./explore.ts";
import { readProblem } from "./problem.ts";
import { reachOf } from "./reach.ts";
import { leanFor, lockExploration, newSetup } from "./setup.ts";
import { openStore } from "./store.ts";
import { summaryOf } from "./summary.ts";
import type { Running } from "./types.ts";

export interface Offering
  extends Omit<TeamHost, "handles" | "tokens">,
    Pick<TeamOptions, "onEvent" | "onWarning" | "leanProject"> {
  around: Surroundings;
  /** What the conversation has left. */
  tokensLeft(): number | undefined;
  onEnd(summary: string): void;
}

export async function offerUltramath({
  around,
  tokensLeft,
  onEnd,
  onEvent,
  onWarning = () => {},
  leanProject,
  ...rest
}: Offering) {
  const { stateFolder, project } = around;
  let running: Running | undefined;
  let ending: Promise<string> | undefined;
  let last = "No exploration has been started.";

  async function run(
    { problem: text, file, members, tokens }: z.infer<typeof startSchema>,
    { id, lent, emit, signal }: CallContext,
  ) {
    if ((text === undefined) === (file === undefined))
      throw new NucleusError("invalid", 'give "problem" or "file"');
    await using undo = new AsyncDisposableStack();
    const handles = Object.values(lent);
    /** An agent that starts later is lent what is left. Without the model or the folder, nobody can go on. */
    function onRecord(record: AuditRecord): void {
      if (record.type !== "revoke") return;
      for (const [name, handle] of Object.entries(lent)) {
        if (!record.derived.includes(loanId(id, name)) || !handles.includes(handle)) continue;
        handles.splice(handles.indexOf(handle), 1);
        if (name === "model" || name === "write") running?.stop();
      }
    }
    rest.news.on("record", onRecord);
    undo.defer(() => void rest.news.off("record", onRecord));
    const reach = reachOf(rest.plan.agent, handles, []);
    const problem = await readProblem({ text, file }, reach, lent.pdf, onWarning);
    const setup = { ...newSetup(project, { members, tokens, leanProject }), problem };
    // The agent keeps a part, to answer with.
    setup.tokens = Math.min(setup.tokens, Math.floor(0.9 * (tokensLeft() ?? Number.POSITIVE_INFINITY)));
    // Through the loan, so that an agent that may not write there, or must ask first, starts nothing.
    for (const folder of [`${project}/ultramath`, setup.folder]) {
      const { from, target } = reach.at(folder, "write");
      await from.call("mkdir", target, {}, { signal }).catch((error) => {
        if (error.code !== "exists") throw error;
      });
    }
    const exploration = undo.use(openStore(stateFolder, true)).create(setup);
    undo.defer(await lockExploration(stateFolder, setup.id));
    const lean = undo.use(leanFor(around, setup, onWarning));
    const host = { ...rest, handles, tokens: setup.tokens };
    running = await explore(exploration, { around, host, reach, lean, onEvent, onWarning });
    if (signal.aborted) running.stop();
    signal.addEventListener("abort", running.stop);
    await emit(
      `The exploration ${setup.id} has started. You are told when it ends. Its report is ${running.report}.`,
    ).catch(() => {});
    last = await running.done.then(
      summaryOf,
      (error) => `The exploration ${setup.id} failed: ${messageOf(error)}`,
    );
    onEnd(last);
    return last;
  }

  async function steer(
    { action, text, timeout = 600 }: z.infer<typeof steerSchema>,
    { signal }: CallContext,
  ) {
    if (action === "message") {
      if (!running || !text)
        throw new NucleusError("invalid", running ? 'give "text"' : "no exploration is running");
      running.tell(text, "chat");
      return "Sent.";
    }
    if (action === "stop") running?.stop();
    if (action !== "status")
      await Promise.race([ending, sleep(timeout * 1000, undefined, { signal, ref: false })]);
    return running ? JSON.stringify(running.status()) : last;
  }

  await rest.switchboard.attended.context.serve("ultramath", {
    targets: "name",
    ops: {
      [ultramathOps.run]: {
        input: startSchema,
        run(wanted, call) {
          if (ending) throw new NucleusError("limit", "an exploration is running. Wait for it, or stop it");
          ending = run(wanted, call).finally(() => {
            running = ending = undefined;
          });
          return ending;
        },
      },
      [ultramathOps.steer]: { input: steerSchema, run: steer },
    },
  });

  return {
    running: () => running,
    async [Symbol.asyncDispose](): Promise<void> {
      running?.stop();
      await ending?.catch(() => {});
    },
  };
}
