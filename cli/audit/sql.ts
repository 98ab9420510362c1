import { resolve } from "node:path";
import { findRuns } from "../../review/runs.ts";
import { listTables, openIndex, query } from "../../review/sql.ts";
import { SetupError } from "../../runtime/errors.ts";
import { stateFolderOf } from "../../runtime/places.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { say } from "../text.ts";
import { damageList, write } from "./output.ts";
import { createJsonList, createTable, csvOf, jsonLinesOf } from "./tables.ts";

interface SqlFlags {
  json?: boolean;
  format?: "table" | "jsonl" | "csv";
  rebuild?: boolean;
  stateDir?: string;
}

const batchRows = 2048;

export async function sqlCommand(dir: string, sql: string | undefined, flags: SqlFlags): Promise<number> {
  const { rebuild, format = flags.json ? "json" : "table" } = flags;
  const runs = findRuns(dir);
  const mask = await createMasker();
  const damage = damageList(mask);
  const options = { optionsFor: damage.optionsFor, stateFolder: stateFolderOf(flags), rebuild };
  const { columns, rows } = query(await openIndex(resolve(dir), runs, mask, options), sql ?? listTables);

  const list = createJsonList("rows");
  const named = (batch: unknown[][]) =>
    batch.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])));
  const textOf = {
    table: createTable(columns),
    json: (batch: unknown[][]) => list.add(named(batch)),
    jsonl: (batch: unknown[][]) => jsonLinesOf(named(batch)),
    csv: csvOf,
  }[format];

  const batch: unknown[][] = format === "csv" ? [columns] : [];
  let error: string | undefined;
  try {
    for (const row of rows) if (batch.push(row) === batchRows) await write(textOf(batch.splice(0)));
  } catch (fault) {
    if (!(fault instanceof SetupError)) throw fault;
    // Rows may have been written already, so the JSON is closed here.
    error = fault.message;
  }
  await write(textOf(batch));

  const left = await damage.tell();
  if (error) say(error);
  if (format === "json")
    await write(list.end({ ok: !error && left.length === 0, error, columns, damage: left }));
  if (error) return 2;
  return left.length === 0 ? 0 : 1;
}
