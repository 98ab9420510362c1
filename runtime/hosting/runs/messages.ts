/** What people have said to a run. A message's state changes in the same commit as the event that tells of it. */
import type { Events } from "./events.ts";
import type { Scanned } from "./scanner.ts";
import type { Message } from "./shapes.ts";
import { pageOf, type Sql } from "./sql.ts";
import type { Store } from "./store.ts";

type Row = Omit<Message, "by" | "answer" | "error"> & { person: string; answer: string | null };

const unanswered = "run = ? AND state IN ('queued', 'working')";
const pageCharacters = 4 << 20;

const messageOf = ({ id, person, text, at, state, answer }: Row): Message => ({
  ...{ id, by: person, text, at, state },
  answer: answer ?? undefined,
});

export type Messages = ReturnType<typeof openMessages>;

export function openMessages(sql: Sql, store: Store, events: Events) {
  return {
    add(run: string, by: string, { typed, shown }: Scanned<string>): Message {
      const [text, at] = [shown.toWellFormed(), new Date().toISOString()];
      const last = sql<{ id: number | null }>("SELECT max(id) AS id FROM messages WHERE run = ?").get(run);
      const id = (last?.id ?? 0) + 1;
      sql("INSERT INTO messages VALUES (?, ?, ?, ?, 'queued', ?, NULL)").run(run, id, by, at, text);
      if (typed !== shown) store.setPart(run, `message ${id}`, typed.toWellFormed());
      store.grow(run, Buffer.byteLength(text));
      events.add(run, [{ type: "message", message: id, by, text }]);
      return { id, by, text, at, state: "queued" };
    },
    list(run: string, after: number) {
      const rows = sql<Row>("SELECT * FROM messages WHERE run = ? AND id > ? ORDER BY id").iterate(
        run,
        after,
      );
      const sizeOf = ({ text, answer }: Row) => 200 + text.length + (answer?.length ?? 0);
      const { page, more } = pageOf(rows, sizeOf, pageCharacters);
      const messages = page.map((row) => ({ ...messageOf(row), error: store.part(run, `error ${row.id}`) }));
      return { messages, more };
    },
    /** For the work, so its text is as it was typed. */
    next(run: string): Row | undefined {
      const row = sql<Row>(`SELECT * FROM messages WHERE ${unanswered} ORDER BY id LIMIT 1`).get(run);
      return row && { ...row, text: store.part(run, `message ${row.id}`) ?? row.text };
    },
    queued: (run: string): number =>
      sql(`SELECT id FROM messages WHERE ${unanswered} AND state = 'queued'`).all(run).length,
    mark: (run: string, id: number, state: Message["state"], answer?: string): void =>
      void sql(`UPDATE messages SET state = ?, answer = ? WHERE ${unanswered} AND id = ?`).run(
        ...[state, answer ?? null, run, id],
      ),
    /** All that are unanswered, but for those of `spared`. */
    drop: (run: string, spared?: string): void =>
      void sql(`UPDATE messages SET state = 'dropped' WHERE ${unanswered} AND person IS NOT ?`).run(
        run,
        spared ?? null,
      ),
  };
}
