/** An exploration in a conversation's run. The team has what the conversation's agent lends, and no more. */
import type { StartRequest } from "../../agents/ultramath/interface.ts";
import type { AuditRecord } from "../../kernel/audit/records.ts";
import { loanId } from "../../kernel/core/handles.ts";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/types.ts";
import { newsOf } from "../team/news.ts";
import type { TeamEvent } from "../team/types.ts";
import { explore } from "./explore.ts";
import type { Offering } from "./offer.ts";
import { readProblem } from "./problem.ts";
import { reachOf } from "./reach.ts";
import { leanFor, lockExploration, newSetup } from "./setup.ts";
import { openStore } from "./store.ts";
import type { Running } from "./types.ts";

/** The agent keeps the rest, to answer with. */
const mostOfBudget = 0.9;

export async function startAlongside(
  { around, tokensLeft, say, leanProject, host }: Offering,
  { problem: text, file, members, tokens }: StartRequest,
  { id, lent, signal }: CallContext,
): Promise<Running> {
  const { stateFolder, project } = around;
  if ((text === undefined) === (file === undefined))
    throw new NucleusError("invalid", 'give "problem" or "file"');
  await using undo = new AsyncDisposableStack();
  let running: Running | undefined;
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
  host.news.on("record", onRecord);
  undo.defer(() => void host.news.off("record", onRecord));

  const reach = reachOf(host.plan.agent, handles, []);
  const problem = await readProblem({ text, file }, reach, lent.pdf, say);
  const setup = { ...newSetup(project, { members, tokens, leanProject }), problem };
  setup.tokens = Math.min(
    setup.tokens,
    Math.floor(mostOfBudget * (tokensLeft() ?? Number.POSITIVE_INFINITY)),
  );
  // Through the loan, so that an agent that may not write there, or must ask first, starts nothing.
  for (const folder of [`${project}/ultramath`, setup.folder]) {
    const { from, target } = reach.at(folder, "write");
    await from.call("mkdir", target, {}, { signal }).catch((error) => {
      if (failureOf(error).code !== "exists") throw error;
    });
  }
  const exploration = undo.use(openStore(stateFolder, true)).create(setup);
  undo.defer(await lockExploration(stateFolder, setup.id));
  const lean = undo.use(leanFor(around, setup, say));
  function onEvent(event: TeamEvent): void {
    const news = newsOf(event);
    if (news) say(`[ultramath] ${news}`);
  }
  running = await explore(exploration, {
    around,
    reach,
    lean,
    onEvent,
    host: { ...host, handles, tokens: setup.tokens },
  });
  if (signal.aborted) running.stop();
  signal.addEventListener("abort", running.stop);
  const cleanUp = undo.move();
  return { ...running, done: running.done.finally(() => cleanUp.disposeAsync()) };
}
