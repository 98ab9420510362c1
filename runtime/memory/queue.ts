/** The messages that extraction has yet to read. Each is queued as it is said, so no exit or kill loses one. */
import type { Store } from "./store.ts";

export interface Queued {
  seq: number;
  said: number;
  done: number;
}

export interface Pending {
  conversation: string;
  messages: number;
  touched: number;
  failures: number;
  error: string | null;
}

/** After these a conversation waits for a new message, or for `nucleus memory consolidate`. */
export const mostFailures = 3;

export function enqueue(store: Store, conversation: string, seq: number): void {
  store.exclusively(() => {
    store.run(
      "INSERT INTO conversations (id, touched) VALUES (?, ?) ON CONFLICT DO UPDATE SET touched = excluded.touched, failures = 0",
      ...[conversation, Date.now()],
    );
    store.run("INSERT OR REPLACE INTO queue VALUES (?, ?, ?, 0)", conversation, seq, Date.now());
  });
}

export function touch(store: Store, conversation: string): void {
  if (store.exists())
    store.run("UPDATE conversations SET touched = ? WHERE id = ?", Date.now(), conversation);
}

/** The oldest first. */
export const pendingIn = (store: Store): Pending[] =>
  store.all(
    `SELECT conversation, count(*) AS messages, touched, failures, error
     FROM queue JOIN conversations ON id = conversation GROUP BY conversation ORDER BY min(said)`,
  );

export const dueIn = (store: Store): Pending[] =>
  pendingIn(store).filter(
    ({ touched, failures }) => failures < mostFailures && Date.now() - touched >= store.place.quietMs,
  );

export const queuedOf = (store: Store, conversation: string): Queued[] =>
  store.all("SELECT seq, said, done FROM queue WHERE conversation = ? ORDER BY seq", conversation);

/** Without `done`, all of that message has been read. */
export function advance(store: Store, conversation: string, read: { seq: number; done?: number }[]): void {
  for (const { seq, done } of read) {
    if (done === undefined)
      store.run("DELETE FROM queue WHERE conversation = ? AND seq = ?", conversation, seq);
    else store.run("UPDATE queue SET done = ? WHERE conversation = ? AND seq = ?", done, conversation, seq);
  }
  store.run("UPDATE conversations SET failures = 0, error = NULL WHERE id = ?", conversation);
}

/** The next try comes after another quiet time. */
export const fail = (store: Store, conversation: string, error: string): void =>
  void store.run(
    "UPDATE conversations SET failures = failures + 1, error = ?, touched = ? WHERE id = ?",
    ...[error, Date.now(), conversation],
  );

/** Drops what waits to be read, and its private memory. What the project has learnt from it stays. */
export function forgetConversation(store: Store, conversation: string): void {
  if (!store.exists()) return;
  store.exclusively(() => {
    for (const table of ["queue", "notes"])
      store.run(`DELETE FROM ${table} WHERE conversation = ?`, conversation);
    store.run("DELETE FROM conversations WHERE id = ?", conversation);
  });
}
