/** A conversation. It has the id of its run, so that no attempt can lose it. */
import { once } from "node:events";
import { messageOf } from "../../../../sdk/errors.ts";
import type { Message } from "../../../../services/model/interface.ts";
import { frontName } from "../../../chat/front.ts";
import { openHistory } from "../../../chat/history.ts";
import { noUsage } from "../../../chat/meter.ts";
import { requirePrompt, startConversation } from "../../../conversation/index.ts";
import { Refused } from "../../../errors.ts";
import type { Calls } from "../../runs/protocol.ts";
import { keptMark } from "../kept.ts";
import { reworded } from "../wording.ts";
import type { Job, Work } from "../work.ts";

type Incoming = Parameters<Calls["message"]>[0];

const onceExhausted = ". The next message draws on what is left of your budget, which an operator can raise";

function storedAs(state: string, id: string) {
  using history = openHistory(state, true);
  return history.get(id);
}

/** The reply that ended a turn, of which only the news was lost. */
const answerIn = (turn: Message[]): string | undefined =>
  turn.find(
    (said) =>
      said.role === "assistant" && !said.calls?.length && said.text && !said.text.endsWith("[Cut off.]"),
  )?.text;

export async function start(job: Job<"chat">): Promise<Work> {
  const { run: id, request, readOnly, allowance, signal, emit } = job;
  const earlier = storedAs(job.places.state, id);
  const { conversation, attended, supervisor, history, prompt, tell, forget } = await startConversation(
    {
      ...job.options,
      ...{ role: request.role, thinking: request.thinking, readOnly, supervised: true, onEvent: emit },
      resume: earlier?.id,
      maxTokens: (earlier?.spent ?? 0) + allowance,
    },
    { id, keep: [] },
  );
  job.setBookmark({ conversation: id });
  for (const { holder, name } of job.revoked) forget(holder, name);
  supervisor.warm();

  const failure = Promise.withResolvers<never>();
  let turns = Promise.resolve();
  /** Of the turns that are running or queued, in order. */
  const stops: AbortController[] = [];

  function changes() {
    try {
      return conversation.diff();
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      emit({ agent: frontName, type: "notice", text: messageOf(error) });
      return { patch: "", omitted: [] };
    }
  }

  /** What the history has from this message on. It is empty if no attempt got so far. */
  function heardOf({ id: message, text, again }: Incoming): Message[] {
    const mark = keptMark(job, message);
    const since = again ? mark.read() : undefined;
    if (since === undefined) mark.write(history.latest(id));
    const said = since === undefined ? [] : history.transcript(id, since);
    const at = said.findIndex((one) => one.role === "user" && one.text === text.toWellFormed());
    return at < 0 ? [] : said.slice(at);
  }

  async function turn(incoming: Incoming, stop: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const { id: message, text } = incoming;
    const heard = heardOf(incoming);
    const answered = answerIn(heard);
    if (answered !== undefined) {
      const nothing = { usage: noUsage, patch: "", omitted: [] };
      return emit({ type: "turn", message, ok: true, stop: "answered", answer: answered, ...nothing });
    }
    if (heard.length > 0)
      emit({ agent: `${frontName}/agent`, type: "retry", reason: "the run was interrupted", delayMs: 0 });
    const {
      ok,
      stop: why,
      answer,
      error,
      usage,
    } = await prompt(text, AbortSignal.any([signal, stop]), heard.length > 0);
    // The next attempt goes on with it.
    if (signal.aborted && !stop.aborted && why === "cancelled") return;
    const told = error && reworded(error) + (why === "exhausted" ? onceExhausted : "");
    emit({ type: "turn", message, ok, stop: why, answer, error: told, usage, ...changes() });
  }

  async function live() {
    try {
      if (!signal.aborted) await Promise.race([once(signal, "abort"), attended.lost, failure.promise]);
      await turns;
    } finally {
      await conversation.close();
    }
    return { how: "stopped" } as const;
  }

  return {
    title: request.prompt ?? earlier?.title ?? "",
    view() {
      const { out: _out, project: _project, ...status } = conversation.status();
      return { kind: "chat", status };
    },
    message(incoming) {
      requirePrompt(incoming.text);
      const stop = new AbortController();
      stops.push(stop);
      turns = turns
        .then(() => turn(incoming, stop.signal))
        .catch(failure.reject)
        .finally(() => stops.shift());
    },
    stopTurn: () => stops[0]?.abort(),
    undo() {
      if (stops.length > 0) throw new Refused("a turn is running. Wait for it, or stop it.");
      const undoing = conversation.undo();
      turns = undoing.then(
        () => {},
        () => {},
      );
      return undoing;
    },
    onRevoked({ holder, name }) {
      const lost = forget(holder, name);
      if (lost.length > 0) tell(`The person has revoked ${lost.join(", ")}`);
    },
    done: live(),
  };
}
