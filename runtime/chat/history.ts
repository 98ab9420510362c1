import * as z from "zod";
import { type Message, messageSchema } from "../../services/model/interface.ts";
import { erase, movePaths, openInState } from "../database.ts";
import { SetupError } from "../errors.ts";
import type { Totals } from "./meter.ts";

/** Never change one that has been released. */
const migrations = [
  `CREATE TABLE conversations (
     id TEXT PRIMARY KEY, project TEXT NOT NULL, role TEXT NOT NULL, model TEXT NOT NULL, title TEXT NOT NULL,
     created TEXT NOT NULL, updated TEXT NOT NULL, usage TEXT NOT NULL, spent INTEGER NOT NULL
   ) STRICT;
   CREATE INDEX conversations_by_project ON conversations (project, updated);
   CREATE TABLE runs (run TEXT PRIMARY KEY, conversation TEXT NOT NULL REFERENCES conversations, out TEXT NOT NULL) STRICT;
   CREATE INDEX runs_by_conversation ON runs (conversation);
   -- A 'context' is a list of messages that takes the place of all before it, for the model.
   CREATE TABLE entries (
     seq INTEGER PRIMARY KEY, conversation TEXT NOT NULL REFERENCES conversations,
     kind TEXT NOT NULL CHECK (kind IN ('message', 'context')), body TEXT NOT NULL
   ) STRICT;
   CREATE INDEX entries_by_conversation ON entries (conversation, kind, seq);`,
];

export interface Stored extends Totals {
  id: string;
  project: string;
  role: string;
  model: string;
  /** The first prompt, or its start. */
  title: string;
  created: string;
  updated: string;
}

type Row = Omit<Stored, "usage"> & { usage: string };
const fromRow = (row: Row): Stored => ({ ...row, usage: JSON.parse(row.usage) });

export type History = ReturnType<typeof openHistory>;

/** Without `create`, a state folder that has no history yet reads as empty, and is left so. */
export function openHistory(stateFolder: string, create: boolean) {
  const database = openInState(stateFolder, "history.db", migrations, create);
  const addEntry = database.prepare("INSERT INTO entries (conversation, kind, body) VALUES (?, ?, ?)");
  const setTotals = database.prepare(
    "UPDATE conversations SET usage = ?, spent = ?, updated = ? WHERE id = ?",
  );
  const rows = (where: string, ...values: unknown[]) =>
    database
      .prepare<unknown[], Row>(`SELECT * FROM conversations WHERE ${where} ORDER BY updated DESC, rowid DESC`)
      .all(...values)
      .map(fromRow);
  const messagesAfter = (id: string, seq: number): Message[] =>
    database
      .prepare<[string, number], string>(
        "SELECT body FROM entries WHERE conversation = ? AND kind = 'message' AND seq > ? ORDER BY seq",
      )
      .pluck()
      .all(id, seq)
      .map((body) => messageSchema.parse(JSON.parse(body)));

  return {
    [Symbol.dispose]: (): void => void database.close(),
    /** The latest first. */
    list: (project?: string): Stored[] => (project ? rows("project = ?", project) : rows("true")),
    /** By its id, or by a start of it that no other has. */
    find(id: string): Stored {
      const [found, other] = rows("substr(id, 1, length(?)) = ?", id, id);
      if (found && !other && id) return found;
      const fault = other ? `several conversations begin with "${id}"` : `there is no conversation "${id}"`;
      throw new SetupError(`${fault}. nucleus sessions lists them.`);
    },
    runs: (id: string) =>
      database
        .prepare<[string], { run: string; out: string }>(
          "SELECT run, out FROM runs WHERE conversation = ? ORDER BY rowid",
        )
        .all(id),
    /** All that was ever said, or all since a `latest`. */
    transcript: (id: string, since = 0): Message[] => messagesAfter(id, since),
    latest: (id: string): number =>
      Number(database.prepare("SELECT max(seq) FROM entries WHERE conversation = ?").pluck().get(id)),
    get: (id: string): Stored | undefined => rows("id = ?", id)[0],
    /** One message, or the summary of a compaction. */
    said(id: string, seq: number) {
      const stored = database
        .prepare("SELECT body FROM entries WHERE conversation = ? AND seq = ?")
        .pluck()
        .get(id, seq);
      if (stored === undefined) return undefined;
      const body: unknown = JSON.parse(String(stored));
      const { role, text } = messageSchema.parse(Array.isArray(body) ? body[0] : body);
      return { role: Array.isArray(body) ? ("summary" as const) : role, text };
    },
    /** Counts the transcript's messages up to it. */
    numberOf: (id: string, seq: number): number =>
      Number(
        database
          .prepare("SELECT count(*) FROM entries WHERE conversation = ? AND kind = 'message' AND seq <= ?")
          .pluck()
          .get(id, seq),
      ),
    /** What the model is to be sent. */
    context(id: string): Message[] {
      const latest = database
        .prepare<[string], { seq: number; body: string }>(
          "SELECT seq, body FROM entries WHERE conversation = ? AND kind = 'context' ORDER BY seq DESC LIMIT 1",
        )
        .get(id);
      return [
        ...z.array(messageSchema).parse(JSON.parse(latest?.body ?? "[]")),
        ...messagesAfter(id, latest?.seq ?? 0),
      ];
    },

    beginRun(conversation: Omit<Stored, "created" | "updated">, run: string, out: string): void {
      const row = {
        ...conversation,
        usage: JSON.stringify(conversation.usage),
        now: new Date().toISOString(),
      };
      database.transaction(() => {
        database
          .prepare(
            `INSERT INTO conversations VALUES (:id, :project, :role, :model, :title, :now, :now, :usage, :spent)
             ON CONFLICT DO UPDATE SET role = :role, model = :model, updated = :now`,
          )
          .run(row);
        database.prepare("INSERT INTO runs VALUES (?, ?, ?)").run(run, row.id, out);
      })();
    },
    /** Removes all that it said and its runs' names, and leaves no copy in a free page. */
    remove(id: string): void {
      erase(database, () => {
        for (const table of ["entries", "runs"])
          database.prepare(`DELETE FROM ${table} WHERE conversation = ?`).run(id);
        database.prepare("DELETE FROM conversations WHERE id = ?").run(id);
      });
    },
    /** Paths that began with `from` now begin with `to`. */
    moved(from: string, to: string): void {
      movePaths(database, "conversations", "project", from, to);
      movePaths(database, "runs", "out", from, to);
    },
    /** Gives its `seq`. */
    add: (id: string, entry: Message | Message[]): number =>
      Number(
        addEntry.run(id, Array.isArray(entry) ? "context" : "message", JSON.stringify(entry)).lastInsertRowid,
      ),
    setTotals: (id: string, { usage, spent }: Totals): void =>
      void setTotals.run(JSON.stringify(usage), spent, new Date().toISOString(), id),
  };
}
