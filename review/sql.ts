/** A SQLite index of masked records. It is only a cache: whenever the files differ from its source, it is built again. */

import { lstatSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type Database from "better-sqlite3";
import { sha256 } from "../kernel/audit/payload.ts";
import { sealName } from "../kernel/audit/seal.ts";
import manifest from "../package.json" with { type: "json" };
import { makePrivateFolder } from "../runtime/disk.ts";
import { SetupError } from "../runtime/errors.ts";
import type { Mask } from "../runtime/secrets/mask.ts";
import { messageOf } from "../sdk/errors.ts";
import { openLog } from "./log/index.ts";
import { cellsOf } from "./log/rows.ts";
import type { ReadOptions } from "./log/timeline.ts";
import { listFiles } from "./runs.ts";

const indexVersion = 1;
const oldDraftMs = 3_600_000;
const tables = `
  CREATE TABLE source (fingerprint TEXT);
  CREATE TABLE runs (run TEXT, folder TEXT, state TEXT, sealed_at TEXT);
  CREATE TABLE records (run TEXT, seq INTEGER, at TEXT, process TEXT, type TEXT, id TEXT, service TEXT, op TEXT,
    target TEXT, decision TEXT, code TEXT, detail TEXT, json TEXT, folder TEXT, lender TEXT);
  CREATE VIEW calls AS
    SELECT c.run, c.seq, c.at, c.process, c.id, c.service, c.op, c.target, c.json ->> 'capability' AS capability,
      c.decision, r.json ->> 'ok' AS ok, coalesce(c.code, r.code) AS code,
      coalesce(c.json ->> 'reason', r.json ->> 'reason') AS reason, c.json -> 'args' AS args,
      r.json -> 'spent' AS spent, r.at AS ended_at, c.folder, c.lender
    FROM records c LEFT JOIN records r ON r.folder = c.folder AND r.id = c.id AND r.type = 'result'
    WHERE c.type = 'call';
  CREATE VIEW grants AS
    SELECT r.run, r.seq, r.at, r.process AS holder, g.value ->> 'id' AS id, g.value ->> 'parent' AS parent,
      g.value ->> 'name' AS name, g.value ->> 'service' AS service, g.value -> 'ops' AS ops,
      g.value -> 'scope' AS scope, g.value AS json
    FROM records r, json_each(r.json, '$.grants') g
    WHERE r.type = 'start' OR (r.type = 'grant' AND r.json ->> 'holder' = r.process);
  CREATE VIEW mounts AS
    SELECT r.run, r.process, r.lender, r.id, r.target AS command, m.value ->> 'path' AS path, m.value ->> 'access' AS access
    FROM records r, json_each(r.json, '$.mounts') m WHERE r.type = 'call' AND r.op = 'exec';`;

export const listTables = `
  SELECT t.name AS "table", group_concat(c.name, ', ') AS columns FROM sqlite_schema t, pragma_table_info(t.name) c
  WHERE t.name <> 'source' GROUP BY t.name`;

/** A file's change time cannot be set back, so no edit leaves this the same. */
function fingerprintOf(runs: string[]): string {
  const files = runs.flatMap((folder) =>
    [sealName, ...listFiles(folder).transcripts.map(({ path }) => path)].map((path) => {
      const stats = lstatSync(join(folder, path), { bigint: true, throwIfNoEntry: false });
      return [folder, path, stats?.ino, stats?.size, stats?.ctimeNs].join("\0");
    }),
  );
  return sha256([indexVersion, manifest.version, ...files].join("\n"));
}

async function fill(
  database: Database.Database,
  runs: string[],
  mask: Mask,
  optionsFor: IndexOptions["optionsFor"],
): Promise<void> {
  database.exec(`PRAGMA user_version = ${indexVersion}; PRAGMA synchronous = OFF; BEGIN; ${tables}`);
  const addRun = database.prepare("INSERT INTO runs VALUES (?, ?, ?, ?)");
  const addRecord = database.prepare(
    "INSERT INTO records VALUES (@run, @seq, @at, @process, @type, @id, @service, @op, @target, @decision, @code, @detail, @json, @folder, @for)",
  );
  for (const folder of runs) {
    const { seal, batches } = openLog(folder, {}, mask, optionsFor(folder));
    const place = await mask(folder);
    addRun.run(await mask([seal?.run ?? "", place, seal?.state ?? null, seal?.at ?? null]));
    for await (const rows of batches())
      for (const row of rows)
        addRecord.run({ ...cellsOf(row), json: JSON.stringify(row.record), folder: place });
  }
  database.exec(
    "CREATE INDEX by_id ON records (id, type, folder); CREATE INDEX by_target ON records (target); COMMIT",
  );
}

/** A build that was killed, as by Ctrl-C, leaves its draft. One that is still going on has just written to its own. */
function removeOldDrafts(folder: string): void {
  for (const name of readdirSync(folder).filter((one) => one.includes(".sqlite."))) {
    const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs > oldDraftMs) rmSync(join(folder, name), { force: true });
  }
}

interface IndexOptions {
  optionsFor(folder: string): ReadOptions;
  stateFolder: string;
  rebuild?: boolean;
}

/** Opens it read-only. `key` names the index, and is the folder that the runs were found in. */
export async function openIndex(key: string, runs: string[], mask: Mask, options: IndexOptions) {
  const { default: Sqlite } = await import("better-sqlite3");
  const file = join(options.stateFolder, "index", `${sha256(key).slice(0, 32)}.sqlite`);
  const fingerprint = fingerprintOf(runs);
  try {
    const kept = new Sqlite(file, { readonly: true });
    if (!options.rebuild && kept.prepare("SELECT 1 FROM source WHERE fingerprint = ?").get(fingerprint))
      return kept;
    kept.close();
  } catch {
    // An index that is missing or damaged is built again.
  }

  const draft = `${file}.${process.pid}`;
  makePrivateFolder(dirname(file));
  removeOldDrafts(dirname(file));
  writeFileSync(draft, "", { mode: 0o600 });
  try {
    const database = new Sqlite(draft);
    let whole = true;
    await fill(database, runs, mask, (folder) => {
      const { onDamage, onProgress } = options.optionsFor(folder);
      return {
        onProgress,
        onDamage(message) {
          whole = false;
          onDamage(message);
        },
      };
    });
    // One with gaps is not used twice, so that every query comes with the warning.
    if (whole) database.prepare("INSERT INTO source VALUES (?)").run(fingerprint);
    database.close();
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
  return new Sqlite(file, { readonly: true });
}

export function query(database: Database.Database, sql: string) {
  const refuse = (why: string) =>
    new SetupError(`the query failed: ${why}. The tables are runs, records, calls, grants and mounts.`);
  let statement: Database.Statement<[], unknown[]>;
  try {
    statement = database.prepare(sql);
  } catch (error) {
    throw refuse(messageOf(error));
  }
  if (!statement.reader || !statement.readonly) throw refuse("the index can only be read");

  function* rows(): Generator<unknown[]> {
    try {
      for (const row of statement.raw().iterate())
        yield row.map((cell) => (cell instanceof Uint8Array ? Buffer.from(cell).toString("hex") : cell));
    } catch (error) {
      throw refuse(messageOf(error));
    }
  }
  // In JSON a repeated name would hide a column.
  const names = statement.columns().map(({ name }) => name);
  const columns = names.map((name, index) => (names.indexOf(name) < index ? `${name}:${index + 1}` : name));
  return { columns, rows: rows() };
}
