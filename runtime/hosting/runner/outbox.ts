/** Sends the server one message at a time, in order. What waits meanwhile is merged, or replaced by its latest. */
import type { FromRunner } from "../runs/protocol.ts";
import type { RunView, WorkEvent } from "../runs/shapes.ts";
import { createBacklog, isPiece } from "./backlog.ts";
import type { Screen } from "./screen.ts";

export type Send = (message: FromRunner) => Promise<void>;

const [pieceMs, viewMs] = [60, 500];
/** So that no message holds up the server's event loop for long. */
const eventsAtOnce = 200;

export function createOutbox(send: Send, screen: Screen, onFault: (error: unknown) => void) {
  const backlog = createBacklog();
  let latest = Promise.resolve();
  let viewOf: (() => RunView) | undefined;
  const sent = { view: "", spent: 0 };
  let spent = 0;

  function enqueue(task: () => Promise<void>): Promise<void> {
    latest = latest.then(task).catch(onFault);
    return latest;
  }

  /** However often the result is called, `task` waits in the queue at most once. */
  function merged(task: () => Promise<void>): (delayMs: number) => void {
    let timer: NodeJS.Timeout | undefined;
    let isQueued = false;
    function queue(): void {
      clearTimeout(timer);
      timer = undefined;
      isQueued = true;
      void enqueue(() => {
        isQueued = false;
        return task();
      });
    }
    return (delayMs) => {
      if (isQueued) return;
      if (delayMs === 0) queue();
      else timer ??= setTimeout(queue, delayMs);
    };
  }

  const sendEvents = merged(async () => {
    const batch = backlog.take();
    for (let at = 0; at < batch.length; at += eventsAtOnce) {
      const events = await screen.events(batch.slice(at, at + eventsAtOnce));
      if (events.length > 0) await send({ type: "events", events });
    }
  });
  const sendView = merged(async () => {
    const json = viewOf && JSON.stringify(viewOf());
    if (!json || json === sent.view) return;
    sent.view = json;
    await send({ type: "view", view: await screen.whole<RunView>(JSON.parse(json)) });
  });
  const sendSpent = merged(async () => {
    if (spent === sent.spent) return;
    sent.spent = spent;
    await send({ type: "spent", tokens: spent });
  });

  /** A large view, such as a full board, goes less often: at most a megabyte a second. */
  const sendViewSoon = () => sendView(Math.max(viewMs, sent.view.length / 1000));

  return {
    emit(event: WorkEvent): void {
      backlog.add(event);
      // Whoever sees a turn end may ask how things stand.
      if (event.type === "turn") sendView(0);
      sendEvents(isPiece(event) || event.type === "round" ? pieceMs : 0);
      sendViewSoon();
    },
    setSpent(tokens: number): void {
      spent = tokens;
      sendSpent(0);
    },
    watch(view: () => RunView): void {
      viewOf = view;
      sendView(0);
    },
    viewMayHaveChanged: (atOnce = false): void => (atOnce ? sendView(0) : sendViewSoon()),
    /** It follows all the events so far. A message that holds text is given as the work of masking it. */
    post(message: FromRunner | (() => Promise<FromRunner>)): Promise<void> {
      sendEvents(0);
      return enqueue(async () => send(typeof message === "function" ? await message() : message));
    },
  };
}
