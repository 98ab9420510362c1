/** The coding agent. It has no network and no key: it holds handles, and runs the shared loop. */
import { defineProgram, NucleusError } from "../../sdk/index.ts";
import type { Message } from "../../services/model/interface.ts";
import { createAgent } from "../loop/agent.ts";
import { compact } from "../loop/compaction.ts";
import { attend } from "../loop/front.ts";
import {
  type AgentSettings,
  briefSchema,
  type Ending,
  missingResults,
  type Order,
} from "../loop/interface.ts";
import { type Agent, addNotes, endingOf, runTurn } from "../loop/loop.ts";

const interrupted = "The run ended before this call had a result. It may or may not have had its effect.";
const shellEnded = "[The earlier shell and its jobs have ended. Commands start in the project's folder.]";
const runsCommands = (message: Message) =>
  message.role === "assistant" && message.calls?.some(({ name }) => name === "exec");

async function obey(agent: Agent, order: Order, signal: AbortSignal): Promise<void> {
  const { context, report } = agent;
  const end = (ending: Ending) => report({ type: "ended", ending });
  if (order.type === "history") {
    context.load(order.messages);
    for (const result of missingResults(order.messages, interrupted)) context.add(result);
    if (order.messages.some(runsCommands)) agent.notes.push(shellEnded);
  }
  addNotes(agent);
  if (order.type === "prompt") end(await runTurn(agent, order.text, signal, order.again));
  if (order.type !== "compact") return;
  try {
    if (!(await compact(context, agent.complete, signal)))
      report({ type: "notice", text: "there is nothing to compact" });
    report({ type: "occupancy", ...context.occupancy() });
    end({ stop: "answered", answer: "" });
  } catch (error) {
    end(endingOf(error, signal));
  }
}

export default defineProgram(async (process) => {
  const brief = briefSchema.parse(process.args);
  let turn = new AbortController();
  let queue: Promise<unknown> = Promise.resolve();

  const front = attend(process.handles.conversation, (order) => {
    if (order.type === "stop") return turn.abort();
    if (order.type === "prompt" || order.type === "compact") turn = new AbortController();
    const { signal } = turn;
    // A note must reach a turn that is running, so it does not wait in the queue.
    if (order.type === "note") void creating.then(({ notes }) => notes.push(order.text));
    queue = queue.then(async () => obey(await creating, order, signal));
  });
  const creating = createAgent(process, process.settings as AgentSettings, brief, front);
  const agent = await creating;

  if (brief.prompt === undefined) {
    if (!process.handles.conversation) throw new NucleusError("invalid", 'it needs a "prompt" in its args');
    await front.closed;
    return agent.leave();
  }
  agent.context.load(brief.messages ?? []);
  const ending = await runTurn(agent, brief.prompt, turn.signal);
  front.report({ type: "ended", ending });
  await front.stored();
  return ending;
});
