/** Runs of every kind: starting them, keeping what they report, and going on after a restart. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { counted } from "../../text.ts";
import { may, reaches } from "../access.ts";
import type { Base } from "../base.ts";
import type { Ledger } from "../ledger/index.ts";
import type { Projects } from "../projects/index.ts";
import { Refusal } from "../refusal.ts";
import type { Caller } from "../shapes.ts";
import { openBooks } from "./books.ts";
import { openEvents } from "./events.ts";
import { openInbox } from "./inbox.ts";
import { openMessages } from "./messages.ts";
import { asFile, asJson, type ResultFile, transcriptOf } from "./results.ts";
import { createScanner, type Scanned } from "./scanner.ts";
import {
  type Kind,
  type Message,
  type Run,
  type RunDetail,
  type RunRequest,
  revokedSchema,
  type Tree,
  treeSchema,
  undoneSchema,
} from "./shapes.ts";
import { onDisk, statementsOf } from "./sql.ts";
import { msOf, openStore, type RunFilter, type RunRow } from "./store.ts";
import { createSupervisor, type Live } from "./supervisor.ts";

const unstored = "it has stopped, and the server cannot store how. Its disk may be full. Tell an operator.";

export async function openRuns(base: Base, projects: Projects, ledger: Ledger) {
  const { database, config } = base;
  const sql = statementsOf(database);
  const store = openStore(sql);
  const events = openEvents(database, sql, store, (runs, error) => {
    for (const run of runs) lives.get(run)?.fail(error);
  });
  const messages = openMessages(sql, store, events);
  const inbox = openInbox(base, sql, store, events, projects);
  const tables = { store, events, messages, inbox };
  const books = openBooks(base, ledger, tables);
  const supervisor = createSupervisor(base, projects, tables, books);
  const { lives, launch, makeRoom } = supervisor;
  const scan = createScanner();
  await supervisor.recover();

  /** The table has a run as live for as long as its end cannot be stored. */
  function asItIs(row: RunRow): RunRow {
    const at = lives.get(row.id)?.unstoredSince;
    return at ? { ...row, status: "interrupted", error: unstored, ms: msOf(row, at), since: null } : row;
  }

  /** One that the caller does not reach is refused in the same words as one that does not exist. */
  function rowOf(caller: Caller, id: string): RunRow {
    const row = store.find(id);
    if (!row || !reaches(caller, row.project)) throw new Refusal("not_found", `you have no run "${id}".`);
    return asItIs(row);
  }

  function describe(caller: Caller, row: RunRow): Run {
    const run = store.describe(row);
    return may(caller, "work") ? run : { ...run, title: "", error: undefined };
  }

  const get = (caller: Caller, id: string): Run => describe(caller, rowOf(caller, id));
  const requestOf = (id: string) => store.part(id, "request") as RunRequest;
  /** Until an attempt's end is stored, what is there is of an earlier one. */
  const resultOf = (id: string) => (lives.has(id) ? undefined : store.part(id, "result"));

  function detail(caller: Caller, id: string): RunDetail {
    const run = get(caller, id);
    const result = resultOf(id);
    const request = store.part(id, "shownRequest") ?? requestOf(id);
    return { ...run, request, view: store.part(id, "view"), result };
  }

  function liveOf(caller: Caller, id: string, kind?: Kind): Live {
    const row = rowOf(caller, id);
    if (kind && row.kind !== kind)
      throw new Refusal("conflict", `this is for a run of the kind ${kind}, and this one is ${row.kind}.`);
    const live = lives.get(id);
    if (!live) throw new Refusal("conflict", `the run is not live: its status is ${row.status}.`);
    return live;
  }

  async function begun(caller: Caller, live: Live): Promise<Run> {
    const refusal = await Promise.race([live.ready, live.ended]);
    if (refusal) throw refusal;
    await onDisk(database);
    return get(caller, live.row.run);
  }

  /** Stores the message if nothing is in its way. Otherwise gives something to wait for before another try. */
  function offer(caller: Caller, id: string, text: Scanned<string>): Message | Promise<unknown> {
    const { kind, status } = rowOf(caller, id);
    if (kind !== "chat" && kind !== "ultramath")
      throw new Refusal("conflict", `a run of the kind ${kind} takes no messages.`);
    const { queuedMessages } = config.limits;
    if (messages.queued(id) >= queuedMessages)
      throw new Refusal(
        "limit",
        `the limit of ${counted(queuedMessages, "waiting message")} is reached. Wait for an answer, or resume the run.`,
      );
    const live = lives.get(id);
    const add = () => messages.add(id, caller.person, text);
    if (!live) {
      if (kind !== "chat") throw new Refusal("conflict", `its status is ${status}. Resume it first.`);
      const request = requestOf(id);
      return makeRoom(id, request, caller.id) ?? launch(id, request, caller.id, add).value;
    }
    if (live.isClosing()) return live.ended;
    if (live.row.token === caller.id) {
      const message = events.commit(add);
      live.advance();
      return message;
    }
    if (live.idleSince() === undefined)
      throw new Refusal(
        "conflict",
        `it is working for ${live.row.person}, under another token. ` +
          (kind === "chat"
            ? "Wait until it is idle, or cancel it."
            : "To take it over, cancel and resume it."),
      );
    live.stop({ status: "finished", by: caller.person });
    return live.ended;
  }

  /** `step` checks and acts with no pause between the two, or gives something to wait for and is tried again. */
  async function whenClear<Value>(step: () => Value | Promise<unknown>): Promise<Value> {
    for (;;) {
      const outcome = step();
      if (!(outcome instanceof Promise)) return outcome;
      await outcome;
    }
  }

  /** An exploration that is not live gets an attempt that does only this, with no agent. */
  async function confirm(caller: Caller, id: string, entry: number): Promise<void> {
    const review = await whenClear<Live | undefined>(() => {
      const { kind } = rowOf(caller, id);
      if (kind !== "ultramath" || lives.has(id) || !store.part(id, "bookmark")) return undefined;
      const request = requestOf(id);
      return (
        makeRoom(id, request, caller.id, "confirm") ??
        launch(id, request, caller.id, () => {}, "confirm").live
      );
    });
    if (review) await begun(caller, review);
    try {
      await (review ?? liveOf(caller, id, "ultramath")).call("confirm", { entry, by: caller.person });
    } finally {
      await review?.ended;
    }
  }

  return {
    get,
    detail,
    inbox,
    /** Newest first. `before` is a run's id. */
    list(caller: Caller, { before, ...filter }: Omit<RunFilter, "before"> & { before?: string }): Run[] {
      if (filter.project !== undefined) projects.get(caller, filter.project);
      const below = before === undefined ? undefined : rowOf(caller, before).seq;
      return store.list(caller, { ...filter, before: below }).map((row) => describe(caller, asItIs(row)));
    },

    /** Settles when the work has begun. A request that its runner refuses stays as a failed run, as the ledger has it. */
    async start(caller: Caller, request: RunRequest): Promise<Run> {
      const id = randomBytes(8).toString("hex");
      projects.get(caller, request.project);
      const { shown } = await scan(request);
      const [prompt, shownPrompt] = [request, shown].map((one) => one.kind === "chat" && one.prompt);
      function add(): void {
        store.add({ id, project: request.project, kind: request.kind, person: caller.person });
        store.setPart(id, "request", request);
        if (shown !== request) store.setPart(id, "shownRequest", shown);
        store.grow(id, Buffer.byteLength(JSON.stringify(request)));
        if (prompt && shownPrompt) messages.add(id, caller.person, { typed: prompt, shown: shownPrompt });
      }
      const { live } = await whenClear(
        () => makeRoom(id, request, caller.id) ?? launch(id, request, caller.id, add),
      );
      return begun(caller, live);
    },
    async resume(caller: Caller, id: string): Promise<Run> {
      const { live } = await whenClear(() => {
        const { ok } = rowOf(caller, id);
        const earlier = lives.get(id);
        if (earlier?.unstoredSince) return earlier.ended;
        if (earlier) throw new Refusal("conflict", "the run is live already.");
        if (ok) throw new Refusal("conflict", "the run has succeeded, so nothing is left to do.");
        const request = requestOf(id);
        return makeRoom(id, request, caller.id) ?? launch(id, request, caller.id, () => {});
      });
      return begun(caller, live);
    },
    /** Settles when its processes have gone. Its unanswered messages are dropped. */
    async cancel(caller: Caller, id: string): Promise<Run> {
      for (let live: Live | undefined = liveOf(caller, id); live; live = lives.get(id)) {
        live.stop({ status: "cancelled", by: caller.person });
        await live.ended;
        if (store.find(id)?.status === "cancelled") break;
      }
      await onDisk(database);
      return get(caller, id);
    },

    /** Settles when the message is on the disk. */
    async send(caller: Caller, id: string, text: string): Promise<Message> {
      rowOf(caller, id);
      const scanned = await scan(text);
      const message = await whenClear<Message>(() => offer(caller, id, scanned));
      await onDisk(database);
      return message;
    },
    messages: (caller: Caller, id: string, after: number) => messages.list(rowOf(caller, id).id, after),
    follow: (caller: Caller, id: string, after: number, signal: AbortSignal) =>
      events.follow(rowOf(caller, id).id, after, signal),
    /** Settles when the run is not live. Aborting throws. */
    async outcome(caller: Caller, id: string, signal: AbortSignal): Promise<RunDetail> {
      const aborted = signal.aborted || once(signal, "abort");
      for (let live = lives.get(rowOf(caller, id).id); live; live = lives.get(id)) {
        await Promise.race([live.ended, aborted]);
        signal.throwIfAborted();
      }
      return detail(caller, id);
    },
    result(caller: Caller, id: string, format?: "json"): ResultFile {
      const { kind, status } = rowOf(caller, id);
      if (kind === "chat" && format)
        throw new Refusal("invalid", "a conversation's JSON is at its /messages.");
      if (kind === "chat") return transcriptOf(messages, id);
      const result = resultOf(id);
      if (!result) throw new Refusal("conflict", `the run has no result: its status is ${status}.`);
      return format ? asJson(result) : asFile(result);
    },

    stopTurn: (caller: Caller, id: string) => liveOf(caller, id, "chat").call("stopTurn", null),
    undo: async (caller: Caller, id: string) =>
      undoneSchema.parse(await liveOf(caller, id, "chat").call("undo", null)),
    confirm,
    /** A run that is not at work has no processes. */
    async tree(caller: Caller, id: string): Promise<Tree> {
      const live = lives.get(rowOf(caller, id).id);
      try {
        if (live?.isAtWork()) return treeSchema.parse(await live.call("tree", null));
      } catch (error) {
        if (!(error instanceof Refusal && error.code === "conflict")) throw error;
      }
      return { kernels: [] };
    },
    async revoke(caller: Caller, id: string, what: { records: string; capability: string }) {
      const by = caller.person;
      const revoked = revokedSchema.parse(await liveOf(caller, id).call("revoke", { ...what, by }));
      events.commit(() => events.add(id, [{ type: "revoked", by, ...revoked }]));
      return revoked;
    },

    /** The oldest run that is not live, with the runner's latest bookmark. */
    oldestEnded(filter: { project?: string; updatedBefore?: string }) {
      const row = store.oldestEnded(filter);
      return row && { ...store.describe(row), bookmark: store.part(row.id, "bookmark") };
    },
    isBookmarked: store.isBookmarked,
    forgetSomeEvents: store.removeSomeEvents,
    /** Removes all its rows but its events, in the caller's transaction. It refuses a live one. */
    forget(id: string): void {
      if (lives.has(id)) throw new Refusal("conflict", `the run ${id} is live. Cancel it first.`);
      store.remove(id);
    },
    /** For the metrics. */
    counts() {
      const live: Partial<Record<Kind, number>> = {};
      for (const { kind, unstoredSince } of lives.values())
        if (!unstoredSince) live[kind] = (live[kind] ?? 0) + 1;
      return { live, waitingApprovals: inbox.count() };
    },
    /** Interrupts every run that is at work, and waits for its seal. */
    [Symbol.asyncDispose]: supervisor.close,
  };
}
