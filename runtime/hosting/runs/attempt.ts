/** One live attempt: its runner, the messages that it is given, and what it reports. */
import { clipped } from "../../text.ts";
import type { Base } from "../base.ts";
import { Refusal } from "../refusal.ts";
import type { Books, Ending, Tables } from "./books.ts";
import type { Assignment, Calls } from "./protocol.ts";
import { type Exit, type Report, type Runner, startRunner } from "./runner.ts";
import type { WorkEvent } from "./shapes.ts";
import { onDisk } from "./sql.ts";
import type { AttemptRow } from "./store.ts";

export interface Context extends Tables {
  base: Base;
  books: Books;
  /** Waits for this attempt's turn to start, and gives what lets the next one go. Aborting throws. */
  turnToStart(signal: AbortSignal): Promise<() => void>;
}

export type Stop = Pick<Ending, "status" | "error" | "resumes"> & { by: string };
export type Attempt = ReturnType<typeof startAttempt>;

export const theServer = "the server";
const titleOf = (text: string) => clipped(text.slice(0, 1000).trim().replace(/\s+/g, " "), 120);

export function startAttempt(context: Context, row: AttemptRow, assignment: Assignment) {
  const { base, store, events, messages, inbox, books } = context;
  const { run, person } = row;
  const { kind, project } = assignment.request;
  const ready = Promise.withResolvers<void>();
  const withdrawn = new AbortController();
  const approvals = new Map<number, string>();
  let runner: Runner | undefined;
  let stopping: Stop | undefined;
  let idle: { since: number; timer: NodeJS.Timeout } | undefined;
  /** The message that the runner has, and has not finished with. */
  let given: { id: number; replied: boolean; answered: boolean } | undefined;
  let [isReady, isOver, titled] = [false, false, store.row(run).title !== ""];

  function fail(error: unknown): void {
    base.log.error({ err: error, run }, "a run could not be stored");
    runner?.kill("broken", "the server could not store it. Its log has the cause.");
  }

  function wake(): void {
    clearTimeout(idle?.timer);
    idle = undefined;
  }

  /** The first reason stands, but a cancellation overrules a plan to go on. */
  function stop(why: Stop): void {
    if (!stopping) runner?.stop(why.by);
    if (!stopping || why.status === "cancelled") stopping = why;
    wake();
    withdrawn.abort();
  }

  function rest(): void {
    if (kind !== "chat" || idle) return;
    events.commit(() => books.setStatus(row, "idle"));
    const timer = setTimeout(stop, base.config.idleSeconds * 1000, { status: "finished", by: theServer });
    idle = { since: performance.now(), timer };
  }

  /** Hands over the next message, one at a time. It is `working` first, so that no later attempt takes it for new. */
  function advance(): void {
    if (given?.replied && given.answered) given = undefined;
    if (!runner || !isReady || isOver || stopping || given) return;
    const next = messages.next(run);
    if (!next) {
      rest();
      return;
    }
    const { id, text, state } = next;
    events.commit(() => {
      messages.mark(run, id, "working");
      if (idle) books.setStatus(row, "running");
    });
    wake();
    const mine = { id, replied: false, answered: kind !== "chat" };
    given = mine;
    function settle(refusal?: Refusal): void {
      if (isOver || (refusal && (stopping || runner?.hasEnded()))) return;
      if (refusal || kind !== "chat")
        events.commit(() => {
          messages.mark(run, id, refusal ? "dropped" : "answered");
          const notice = `Message ${id} was not taken: ${refusal?.message}`;
          if (refusal) events.add(run, [{ type: "notice", agent: kind, text: notice }]);
        });
      mine.replied = true;
      mine.answered ||= refusal !== undefined;
      advance();
    }
    runner
      .call("message", { id, text, again: state === "working" })
      .then(() => settle(), settle)
      .catch(fail);
  }

  function entitle(text: string): void {
    if (titled || !text) return;
    store.change(run, { title: titleOf(text) });
    titled = true;
  }

  function endTurn(turn: Extract<WorkEvent, { type: "turn" }>): void {
    if (turn.message !== given?.id || given.answered) return;
    events.commit(() => {
      messages.mark(run, turn.message, "answered", turn.answer);
      if (turn.error) store.setPart(run, `error ${turn.message}`, turn.error);
      if (turn.stop === "exhausted" && row.spent === 0) store.setPart(run, "starved", row.number);
      store.change(run, { crashes: 0 });
      events.add(run, [turn]);
    });
    given.answered = true;
    // Only a new attempt gets a new allowance.
    if (turn.stop === "exhausted")
      stop({ status: "finished", by: theServer, resumes: messages.queued(run) > 0 });
    advance();
  }

  function take(reported: WorkEvent[]): void {
    let from = 0;
    for (const [index, event] of reported.entries()) {
      if (event.type === "user") entitle(event.text);
      if (event.type !== "turn") continue;
      events.addSoon(run, reported.slice(from, index));
      from = index + 1;
      endTurn(event);
    }
    events.addSoon(run, reported.slice(from));
  }

  function onReport(report: Report): void {
    switch (report.type) {
      case "ready":
        isReady = true;
        entitle(report.title);
        advance();
        ready.resolve();
        break;
      case "events":
        take(report.events);
        break;
      case "view":
        events.showSoon(run, report.view);
        break;
      case "bookmark":
        events.commit(() => store.setPart(run, "bookmark", report.bookmark));
        break;
      case "spent":
        row.spent = report.tokens;
        store.changeAttempt(row, { spent: report.tokens });
        break;
      case "records":
        books.openRecords(row, report.records);
        onDisk(base.database).then(() => runner?.send({ type: "listed", records: report.records }), fail);
        break;
      case "sealed":
        books.closeRecords(run, report.records);
        break;
      case "approval": {
        const { approval, call, masked } = report;
        const id = inbox.ask({ run, project, person }, { call, masked }, (verdict) => {
          approvals.delete(approval);
          runner?.send({ type: "decision", approval, ...verdict });
        });
        approvals.set(approval, id);
        break;
      }
      case "withdrawn": {
        const id = approvals.get(report.approval);
        approvals.delete(report.approval);
        if (id) inbox.withdraw(id);
      }
    }
  }

  function endingOf(exit: Exit): Ending {
    const { ok, result }: Pick<Ending, "ok" | "result"> = "type" in exit ? exit : {};
    if (exit.how === "finished" && kind !== "chat") return { status: "finished", ok, result };
    if (stopping) return { ...stopping, result: stopping.resumes ? undefined : result };
    if (exit.how === "finished") return { status: "finished" };
    const error = exit.error ?? "its process was told to stop.";
    return isReady && (exit.how === "died" || exit.how === "stopped")
      ? { status: "interrupted", error, resumes: true, crashed: true }
      : { status: "failed", error, result };
  }

  async function work(): Promise<Exit> {
    let letNextGo: (() => void) | undefined;
    try {
      letNextGo = await context.turnToStart(withdrawn.signal);
      withdrawn.signal.throwIfAborted();
      ready.promise.then(letNextGo, () => {});
      runner = startRunner(base, run, onReport);
      store.changeAttempt(row, { process: runner.identity ?? null });
      runner.send({ type: "assign", assignment });
    } catch (error) {
      if (!withdrawn.signal.aborted) fail(error);
    }
    const exit = await runner?.exited;
    letNextGo?.();
    return (
      exit ?? { how: "broken", error: "its process could not be started. The server's log has the cause." }
    );
  }

  const exited = work().then((exit) => {
    isOver = true;
    wake();
    const ending = endingOf(exit);
    const refusal =
      exit.how === "invalid"
        ? new Refusal("invalid", exit.error ?? "the request is invalid.")
        : new Refusal(
            "unavailable",
            `the run ${run} did not start: ${ending.error ?? `it was ${ending.status}.`}`,
          );
    return { ending, refusal: isReady || exit.how === "finished" ? undefined : refusal };
  });

  return {
    row,
    kind,
    project,
    /** Settles only if the work begins. */
    ready: ready.promise,
    /** How to end it in the books, and why it never began, if it did not. */
    exited,
    advance,
    stop,
    fail,
    isClosing: (): boolean => stopping !== undefined || isOver,
    isAtWork: (): boolean => isReady && !stopping && !isOver,
    idleSince: (): number | undefined => idle?.since,
    async call<Name extends keyof Calls>(name: Name, argument: Parameters<Calls[Name]>[0]) {
      if (!runner || !isReady) throw new Refusal("conflict", "the run is still starting. Try again shortly.");
      return runner.call(name, argument);
    },
  };
}
