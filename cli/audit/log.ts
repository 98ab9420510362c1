import { basename, dirname } from "node:path";
import { type Filter, readFilter } from "../../review/log/filter.ts";
import { openLog } from "../../review/log/index.ts";
import { ocsfOf } from "../../review/log/ocsf.ts";
import { cellsOf, columns, jsonOf, type Row } from "../../review/log/rows.ts";
import { findRun, findRuns } from "../../review/runs.ts";
import { shown } from "../../runtime/places.ts";
import { createMasker } from "../../runtime/secrets/mask.ts";
import { pathCovers } from "../../sdk/targets/path.ts";
import { inert, say } from "../text.ts";
import { damageList, write } from "./output.ts";
import { createJsonList, createTable, csvOf, jsonLinesOf } from "./tables.ts";

interface LogFlags extends Filter {
  json?: boolean;
  follow?: boolean;
  format?: "table" | "jsonl" | "csv" | "ocsf";
}

function tableRowOf(row: Row): unknown[] {
  const { at, process, type, id, service, op, target, decision, code, could, detail } = cellsOf(row);
  const remarks = [could && `(${could})`, row.for && `(for ${row.for})`, detail, code && `[${code}]`]
    .filter(Boolean)
    .join(" ");
  return [at, process, type, id, decision, service, op, target, remarks];
}

function tableFor(title?: string) {
  const table = createTable([
    "TIME",
    "PROCESS",
    "TYPE",
    "CALL",
    "DECISION",
    "SERVICE",
    "OP",
    "TARGET",
    "DETAIL",
  ]);
  let above = title ? `\n${inert(title)}\n` : "";
  return (rows: Row[]) => {
    const text = above + table(rows.map(tableRowOf));
    above = "";
    return text;
  };
}

/** A wrong name must not read as a process that did nothing. */
function misnamed({ process = [] }: Filter, known: string[]): string {
  const wrong = process.find((name) => !known.some((path) => pathCovers(name, path)));
  if (wrong === undefined) return "";
  const like = known.find((path) => basename(path).toLowerCase() === basename(wrong).toLowerCase());
  return inert(` No process "${wrong}" is in the seal. Give a whole path, such as ${like ?? known.at(-1)}.`);
}

export async function logCommand(dir: string, flags: LogFlags): Promise<number> {
  const { follow, format = flags.json ? "json" : "table" } = flags;
  const filter = readFilter(flags, Date.now());
  const folders = follow ? [findRun(dir)] : findRuns(dir);
  const mask = await createMasker();
  const damage = damageList(mask);
  const list = createJsonList("records");
  const processes = new Set<string>();
  let matched = 0;

  if (format === "csv") await write(csvOf([[...columns]]));
  for (const folder of folders) {
    const textOf = {
      table: tableFor(folders.length > 1 ? shown(folder) : undefined),
      json: (rows: Row[]) => list.add(rows.map(jsonOf)),
      jsonl: (rows: Row[]) => jsonLinesOf(rows.map(jsonOf)),
      ocsf: (rows: Row[]) => jsonLinesOf(rows.map(ocsfOf)),
      csv: (rows: Row[]) => csvOf(rows.map(cellsOf).map((cells) => columns.map((name) => cells[name]))),
    }[format];
    const { seal, batches } = openLog(folder, filter, mask, { ...damage.optionsFor(folder), follow });
    for (const { path } of seal?.transcripts ?? []) processes.add(dirname(path));
    for await (const rows of batches()) {
      matched += rows.length;
      await write(textOf(rows));
    }
  }

  const left = await damage.tell();
  if (format === "json") await write(list.end({ ok: left.length === 0, damage: left }));
  else if (matched === 0) say(await mask(`no record matches.${misnamed(filter, [...processes])}`));
  return left.length === 0 ? 0 : 1;
}
