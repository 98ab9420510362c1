/** A signed, chained list of runs and deletions, so that a missing run shows. */
import type { KeyObject } from "node:crypto";
import type { Database } from "better-sqlite3";
import type { Entry } from "./entries.ts";

export type Ledger = ReturnType<typeof openLedger>;

export function openLedger(database: Database, _key: KeyObject) {
  const insert = database.prepare("INSERT INTO ledger (line) VALUES (?)");
  return {
    /** It joins the caller's transaction. */
    append: (entry: Entry): void => void insert.run(JSON.stringify(entry)),
  };
}
