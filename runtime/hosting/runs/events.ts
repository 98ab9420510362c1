/** Each run's events. Readers take them from the table at their own pace, so nothing is kept for a slow one. */
import { EventEmitter, once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Database } from "better-sqlite3";
import { isLive, type RunView, type ServerEvent, type WorkEvent } from "./shapes.ts";
import { pageOf, type Sql } from "./sql.ts";
import { msOf, type Store } from "./store.ts";

/** `data` is the JSON of a `RunEvent`. */
export interface StoredEvent {
  id: number;
  type: string;
  data: string;
}

const [batchMs, batchEvents, pageCharacters] = [25, 2000, 64 << 10];

export type Events = ReturnType<typeof openEvents>;

/** `onLoss` is told of runs whose batch could not be written. */
export function openEvents(
  database: Database,
  sql: Sql,
  store: Store,
  onLoss: (runs: string[], error: unknown) => void,
) {
  const news = new EventEmitter().setMaxListeners(0);
  const views = new Map<string, RunView>();
  let pending: (Omit<StoredEvent, "id"> & { run: string })[] = [];
  let timer: NodeJS.Timeout | undefined;

  const lastId = (run: string) =>
    sql<{ id: number | null }>("SELECT max(id) AS id FROM events WHERE run = ?").get(run)?.id ?? 0;

  /** Ask a turn after the news, since an attempt that is resumed at once ends and begins in two commits. */
  const goesOn = (run: string) => isLive(store.find(run)?.status ?? "finished");

  const transaction = database.transaction((change: () => unknown) => {
    const value = change();
    const updated = new Date().toISOString();
    const byRun = Map.groupBy(pending, ({ run }) => run);
    for (const [run, events] of byRun) {
      let id = lastId(run);
      for (const { type, data } of events)
        sql("INSERT INTO events VALUES (?, ?, ?, ?)").run(run, ++id, type, data);
      store.change(run, { updated });
      store.grow(
        run,
        events.reduce((sum, { data }) => sum + Buffer.byteLength(data), 0),
      );
    }
    for (const [run, view] of views) store.setPart(run, "view", view);
    return { value, runs: byRun.keys() };
  });

  function clear(): void {
    clearTimeout(timer);
    [pending, timer] = [[], undefined];
    views.clear();
  }

  /** Stores `change`, the events that it adds and all that came before them, or nothing. */
  function commit<Value>(change: () => Value): Value {
    const before = pending.length;
    try {
      const { value, runs } = transaction.immediate(change);
      clear();
      for (const run of runs) news.emit(run);
      return value as Value;
    } catch (error) {
      pending.length = Math.min(before, pending.length);
      throw error;
    }
  }

  function flush(): void {
    try {
      commit(() => {});
    } catch (error) {
      const runs = new Set([...pending.map(({ run }) => run), ...views.keys()]);
      clear();
      onLoss([...runs], error);
    }
  }

  /** Only inside `commit`. */
  function add(run: string, events: (WorkEvent | ServerEvent)[]): void {
    const now = Date.now();
    const stamp = { elapsed_seconds: msOf(store.row(run), now) / 1000, at: new Date(now).toISOString() };
    for (const event of events)
      pending.push({ run, type: event.type, data: JSON.stringify({ ...event, ...stamp }) });
  }

  return {
    commit,
    add,
    /** What streams in shares one write with every other run's. */
    addSoon(run: string, events: WorkEvent[]): void {
      add(run, events);
      if (pending.length >= batchEvents) flush();
      else timer ??= setTimeout(flush, batchMs);
    },
    showSoon(run: string, view: RunView): void {
      views.set(run, view);
      timer ??= setTimeout(flush, batchMs);
    },
    /** Pages of what comes after the id `after`, until the run is not live. Aborting throws. */
    async *follow(run: string, after: number, signal: AbortSignal): AsyncGenerator<StoredEvent[]> {
      const select = sql<StoredEvent>(
        "SELECT id, type, data FROM events WHERE run = ? AND id > ? ORDER BY id",
      );
      signal.throwIfAborted();
      for (let seen = Math.min(after, lastId(run)); ; await nextTurn(undefined, { signal })) {
        const { page } = pageOf(select.iterate(run, seen), ({ data }) => data.length, pageCharacters);
        seen = page.at(-1)?.id ?? seen;
        if (page.length > 0) yield page;
        else if (goesOn(run)) await once(news, run, { signal });
        else return;
      }
    },
  };
}
