/** The live attempts: admitting one, seeing it to its end, and going on with a run that nobody meant to stop. */
import { availableParallelism } from "node:os";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { createGate } from "../../../sdk/gate.ts";
import { counted } from "../../text.ts";
import { reaches } from "../access.ts";
import type { Base } from "../base.ts";
import { placesOf } from "../places.ts";
import type { Projects } from "../projects/index.ts";
import { Refusal } from "../refusal.ts";
import { isInForce } from "../tokens.ts";
import { type Attempt, startAttempt, theServer } from "./attempt.ts";
import type { Books, Ending, Tables } from "./books.ts";
import { allowanceFor } from "./budget.ts";
import { outlast } from "./processes.ts";
import type { Assignment } from "./protocol.ts";
import type { RunRequest } from "./shapes.ts";
import { spentBy } from "./store.ts";

export interface Live extends Attempt {
  /** Settles once the books have its end, with the reason if the work never began. It fails if they do not take it. */
  ended: Promise<Refusal | undefined>;
  /** When its processes went, while the books do not take that. */
  unstoredSince?: number;
  /** It has left `lives`. */
  left: Promise<void>;
}

/** A start that takes longer is waiting for something other than a processor. */
const startMs = 5000;
const [tokenCheckMs, retryMs] = [1000, 1000];

export function createSupervisor(base: Base, projects: Projects, tables: Tables, books: Books) {
  const { config, tokens, log, root } = base;
  const { store, events } = tables;
  const lives = new Map<string, Live>();
  const starts = createGate(availableParallelism());
  let closed = false;

  async function turnToStart(signal: AbortSignal): Promise<() => void> {
    const turn = await starts(signal);
    await nextTurn();
    const { promise, resolve } = Promise.withResolvers<void>();
    setTimeout(resolve, startMs).unref();
    void promise.then(() => turn[Symbol.dispose]());
    return resolve;
  }

  /** What the attempt would get, from the token and the project as they are now. A lack of room is given, not thrown. */
  function plan(run: string, request: RunRequest, token: string, only?: Assignment["only"]) {
    if (closed) throw new Refusal("unavailable", "the server is stopping. Try again shortly.");
    const caller = tokens.find(token);
    if (!isInForce(caller)) throw new Refusal("unauthorized", "the token has been revoked, or has expired.");
    const { maxTokens, ...terms } = projects.termsFor(projects.get(caller, request.project), request);
    const earlier = store.attempts(run);
    const most = maxTokens - spentBy(earlier);
    if (most <= 0 && !only)
      throw new Refusal(
        "budget",
        `this run has spent its budget of ${counted(maxTokens, "token")}. Start another.`,
      );

    const all = [...lives.values()];
    const own = all.filter(({ row }) => row.token === token);
    const { runs, runsPerToken } = config.limits;
    const full = (whose: string, limit: number) =>
      new Refusal(
        "limit",
        `${whose} ${counted(limit, "live run")}, which is the limit. Wait for one to end.`,
      );
    if (own.length >= runsPerToken) return { lack: full("you have", runsPerToken), rivals: own };
    const exact = request.maxTokens !== undefined;
    const starved = store.part(run, "starved") === earlier.length;
    // One that only takes a call asks no model, so a spent budget is not in its way.
    const allowance = only ? 0 : allowanceFor(caller, { most, exact, first: earlier.length === 0, starved });
    if (allowance instanceof Refusal) return { lack: allowance, rivals: own };
    if (all.length >= runs) return { lack: full("the server has", runs), rivals: all };
    return { caller, terms, allowance };
  }

  async function settle(live: Live, ending: Ending, place: Disposable, onFault: (error: unknown) => void) {
    const [{ row }, at] = [live, Date.now()];
    for (let stored = false; !stored; ) {
      try {
        books.end(row, ending, at);
        stored = true;
      } catch (error) {
        if (!live.unstoredSince) log.error({ err: error, run: row.run }, "an attempt's end was not stored");
        live.unstoredSince = at;
        onFault(error);
        // The next start finds it open, and ends it.
        if (closed) break;
        await sleep(retryMs);
      }
    }
    lives.delete(row.run);
    place[Symbol.dispose]();
    if (!closed && store.row(row.run).resumes) goOn(row.run);
  }

  /** `first` joins the commit that begins the attempt. Throws a `Refusal`, and then nothing has changed. */
  function launch<Value>(
    run: string,
    request: RunRequest,
    token: string,
    first: () => Value,
    only?: Assignment["only"],
  ) {
    const planned = plan(run, request, token, only);
    if (planned.lack) throw planned.lack;
    const { caller, terms, allowance } = planned;
    using undo = new DisposableStack();
    const stay = undo.use(
      projects.occupy(request.project, (why) => {
        const live = lives.get(run);
        if (live?.idleSince() !== undefined) live.stop({ status: "finished", by: theServer });
        else live?.stop({ status: "interrupted", by: theServer, error: why });
      }),
    );
    const [value, row] = events.commit(() => [first(), books.begin(run, caller, allowance)] as const);
    const attempt = startAttempt({ ...tables, base, books, turnToStart }, row, {
      ...{ ...terms, run, request, allowance, person: caller.person, attempt: row.number, only },
      ...{ places: placesOf(root, request.project), bookmark: store.part(run, "bookmark") },
    });
    const place = undo.move();
    const ended = Promise.withResolvers<Refusal | undefined>();
    ended.promise.catch(stay.stuck);
    const left = attempt.exited.then(async ({ ending, refusal }) => {
      await settle(live, ending, place, ended.reject).catch(attempt.fail);
      ended.resolve(refusal);
    });
    const live: Live = { ...attempt, ended: ended.promise, left };
    lives.set(run, live);
    log.info({ run, attempt: row.number, kind: request.kind, by: caller.person }, "an attempt began");
    return { live, value };
  }

  /** As whoever started its latest attempt. If that is refused, the run says why, and waits for a person. */
  function goOn(run: string): void {
    const [last, request] = [store.attempts(run).at(-1), store.part(run, "request")];
    if (!last || !request) return;
    try {
      launch(run, request, last.token, () => {});
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      events.commit(() =>
        books.setStatus(last, "interrupted", { error: `it was not resumed: ${error.message}` }),
      );
    }
  }

  // `nucleus token revoke` is another process, so nothing tells the server.
  const tokenCheck = setInterval(() => {
    for (const { row, project, stop } of lives.values()) {
      const caller = tokens.find(row.token);
      const why = caller?.expires && !caller.revoked ? "has expired" : "was revoked";
      if (!isInForce(caller) || !reaches(caller, project))
        stop({ status: "cancelled", by: theServer, error: `the token of ${row.person} ${why}.` });
    }
  }, tokenCheckMs).unref();

  return {
    lives: lives as ReadonlyMap<string, Live>,
    launch,
    /**
     * If the attempt lacks room or budget, closes the conversation that holds some and has been idle longest, and gives its
     * end to wait for. Otherwise `launch` decides.
     */
    makeRoom(
      run: string,
      request: RunRequest,
      token: string,
      only?: Assignment["only"],
    ): Promise<unknown> | undefined {
      const [longest] = (plan(run, request, token, only).rivals ?? [])
        .filter(({ idleSince }) => idleSince() !== undefined)
        .sort((a, b) => (a.idleSince() ?? 0) - (b.idleSince() ?? 0));
      longest?.stop({ status: "finished", by: theServer });
      return longest?.ended;
    },
    /** Ends what an earlier server left open, once its runners have gone, and resumes what was interrupted. */
    async recover(): Promise<void> {
      const open = store.openAttempts();
      if (open.length > 0) log.warn({ runs: open.length }, "the last server left runs live");
      await Promise.all(
        open.map(({ process }) => process && outlast(process, config.shutdownSeconds * 1000)),
      );
      for (const attempt of open) {
        const crashed = attempt.status === "running";
        const error = "the server ended without warning.";
        const at = Date.parse(store.row(attempt.run).updated);
        books.end(attempt, { status: "interrupted", error, resumes: true, crashed }, at);
      }
      for (const { id } of store.toResume()) goOn(id);
    },
    async close(): Promise<void> {
      closed = true;
      clearInterval(tokenCheck);
      for (const { stop, idleSince } of lives.values()) {
        if (idleSince() !== undefined) stop({ status: "finished", by: theServer });
        else stop({ status: "interrupted", by: theServer, error: "the server was stopped.", resumes: true });
      }
      await Promise.all([...lives.values()].map(({ left }) => left));
    },
  };
}
