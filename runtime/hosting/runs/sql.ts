/** What the tables of runs share. */
import { open } from "node:fs/promises";
import type { Database, Statement } from "better-sqlite3";
import { reachesAll } from "../access.ts";
import type { Caller } from "../shapes.ts";

export type Sql = <Row = unknown>(text: string) => Statement<unknown[], Row>;

/** Prepares each statement once. */
export function statementsOf(database: Database): Sql {
  const prepared = new Map<string, Statement>();
  return <Row>(text: string) => {
    const statement = prepared.get(text) ?? database.prepare(text);
    prepared.set(text, statement);
    return statement as Statement<unknown[], Row>;
  };
}

/** A condition on `project`, whose parameter is `reachOf`. */
export const inReach = "(:reach IS NULL OR project IN (SELECT value FROM json_each(:reach)))";
export const reachOf = (caller: Caller) => (reachesAll(caller) ? null : JSON.stringify(caller.projects));

/** Takes rows until their sizes pass `most`, so that one request never holds more than that and one row. */
export function pageOf<Row>(rows: Iterable<Row>, sizeOf: (row: Row) => number, most: number) {
  const page: Row[] = [];
  let size = 0;
  for (const row of rows) {
    if (size >= most) return { page, more: true };
    page.push(row);
    size += sizeOf(row);
  }
  return { page, more: false };
}

/**
 * Settles when every commit so far would survive a power cut. SQLite's own `synchronous = FULL` would wait for the disk
 * on the event loop. A commit is in the log or in a checkpoint, which SQLite syncs. It locks no log, so closing is safe.
 */
export async function onDisk({ name }: Database): Promise<void> {
  await using log = await open(`${name}-wal`, "r");
  await log.datasync();
}
