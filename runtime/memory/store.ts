/** What `MEMORY.md` does not show, in SQLite: sources, citations, pending work and private memories. */
import { basename } from "node:path";
import type Database from "better-sqlite3";
import { openInState } from "../database.ts";
import { isAbsent } from "../places.ts";
import type { Place } from "./place.ts";

/** Never change one that has been released. Times are in milliseconds, and `seq` is of an entry in `history.db`. */
const migrations = [
  `CREATE TABLE entries (
     id INTEGER PRIMARY KEY, text TEXT NOT NULL, key TEXT NOT NULL,
     state TEXT NOT NULL CHECK (state IN ('draft', 'kept', 'replaced', 'dropped', 'evicted', 'deleted')),
     via TEXT NOT NULL, conversation TEXT NOT NULL, seq INTEGER, said INTEGER NOT NULL,
     ended INTEGER, successor INTEGER, used INTEGER NOT NULL DEFAULT 0,
     citations INTEGER NOT NULL DEFAULT 0, cited INTEGER
   ) STRICT;
   CREATE INDEX entries_by_key ON entries (key);
   CREATE INDEX entries_by_state ON entries (state);
   CREATE TABLE conversations (
     id TEXT PRIMARY KEY, touched INTEGER NOT NULL, failures INTEGER NOT NULL DEFAULT 0, error TEXT
   ) STRICT;
   -- 'done' characters of the message have been read.
   CREATE TABLE queue (
     conversation TEXT NOT NULL REFERENCES conversations, seq INTEGER NOT NULL, said INTEGER NOT NULL,
     done INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (conversation, seq)
   ) STRICT;
   CREATE TABLE notes (
     conversation TEXT NOT NULL, id INTEGER NOT NULL, text TEXT, PRIMARY KEY (conversation, id)
   ) STRICT;`,
];

export type Store = ReturnType<typeof openStore>;

/** Nothing is opened, or made, before the first statement. */
export function openStore(place: Place) {
  let database: Database.Database | undefined;
  const statements = new Map<string, Database.Statement>();

  function opened(): Database.Database {
    database ??= openInState(place.folder, basename(place.database), migrations);
    return database;
  }

  function prepared(sql: string): Database.Statement {
    const statement = statements.get(sql) ?? opened().prepare(sql);
    statements.set(sql, statement);
    return statement;
  }

  const exists = () => database !== undefined || !isAbsent(place.database);
  return {
    place,
    exists,
    all: <Row>(sql: string, ...values: unknown[]) => (exists() ? prepared(sql).all(...values) : []) as Row[],
    run: (sql: string, ...values: unknown[]): number => prepared(sql).run(...values).changes,
    /** A transaction. It is also what keeps two processes from writing `MEMORY.md` at once. */
    exclusively: <Result>(work: () => Result): Result => opened().transaction(work).immediate(),
    [Symbol.dispose]: (): void => void database?.close(),
  };
}
