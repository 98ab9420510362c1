/**
 * A signed, chained list of runs and deletions, so that a missing run shows. Each entry joins two chains: the whole
 * server's, and its project's, which can be checked alone and says nothing of any other project.
 */
import { createPublicKey, type KeyObject } from "node:crypto";
import type { Database } from "better-sqlite3";
import type { Entry } from "./entries.ts";
import { hashOf, openLine, signLine, wholeServer } from "./lines.ts";

export type Ledger = ReturnType<typeof openLedger>;
type Row = { seq: number; line: string };

export function openLedger(database: Database, key: KeyObject) {
  const publicKey = createPublicKey(key);
  const select = (sql: string) => database.prepare<unknown[], Row>(`SELECT ${sql}`);
  const insert = database.prepare("INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?)");
  const last = select("seq, line FROM ledger ORDER BY seq DESC LIMIT 1");
  const lastOf = select(
    "project_seq AS seq, project_line AS line FROM ledger WHERE project = ? ORDER BY ledger.seq DESC LIMIT 1",
  );
  const page = select("seq, line FROM ledger WHERE seq > ? ORDER BY seq LIMIT 256");
  const pageOf = select(
    "seq, project_line AS line FROM ledger WHERE project = ? AND seq > ? ORDER BY seq LIMIT 256",
  );
  const sealsOf = select("line FROM ledger WHERE run = ? AND instr(line, ?) ORDER BY seq DESC");

  return {
    publicKey,
    /** It joins the caller's transaction, and keeps nothing in memory that a rollback would leave behind. */
    append(entry: Entry): void {
      const at = new Date().toISOString();
      function following(scope: string, earlier?: Row) {
        const seq = (earlier?.seq ?? 0) + 1;
        return [seq, signLine({ scope, seq, at, prev: hashOf(earlier?.line) }, entry, key)];
      }
      const { project, run } = entry;
      insert.run(following(wholeServer, last.get()), project, following(project, lastOf.get(project)), run);
    },
    /** One chain as JSON lines, a few at a time. No statement stays open between them. */
    *text(scope: string): Generator<string> {
      for (let after = 0; ; ) {
        const rows = scope === wholeServer ? page.all(after) : pageOf.all(scope, after);
        if (rows.length === 0) return;
        after = rows.at(-1)?.seq ?? after;
        yield rows.map(({ line }) => `${line}\n`).join("");
      }
    },
    /** The hash of the seal that the ledger vouches for, if there is one. */
    sealOf(run: string, records: string): string | null {
      for (const { line } of sealsOf.all(run, records)) {
        const entry = openLine(line, publicKey);
        if (typeof entry === "object" && entry.type === "sealed" && entry.records === records)
          return entry.seal;
      }
      return null;
    },
  };
}
