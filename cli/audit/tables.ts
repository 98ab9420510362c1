/** Rows as a table, CSV or JSON, a batch at a time. Each keeps recorded text from being taken as anything else. */
import { stringify } from "csv-stringify/sync";
import { inert, inertJson } from "../text.ts";
import { stringWidth } from "../width.ts";

const maxPadding = 48;

/** Columns only ever grow. A long cell pushes the rest of its own row along, and is never cut. */
export function createTable(heading: string[]) {
  const widths: number[] = [];
  let waiting: unknown[][] = [heading];
  return (batch: unknown[][]): string => {
    const rows = [...waiting, ...batch].map((row) =>
      row.map((cell, column) => {
        const text = inert(String(cell ?? ""));
        const width = stringWidth(text);
        if (width <= maxPadding) widths[column] = Math.max(widths[column] ?? 0, width);
        return { text, width };
      }),
    );
    waiting = [];
    const padded = rows.map((row) =>
      row.map(({ text, width }, column) => text + " ".repeat(Math.max(0, (widths[column] ?? 0) - width))),
    );
    return padded.map((cells) => `${cells.join("  ").trimEnd()}\n`).join("");
  };
}

/** Spreadsheets that trim a cell would find a formula behind its leading spaces. */
const csvText = (text: string) => inert(text).replace(/^ +[=+@-]/, "'$&");

export const csvOf = (rows: unknown[][]): string =>
  stringify(rows, { escape_formulas: true, quoted_string: true, cast: { string: csvText } });

export const jsonLinesOf = (rows: unknown[]): string => rows.map((row) => `${inertJson(row)}\n`).join("");

/** One object, whose first field is a list that is written as it comes. */
export function createJsonList(name: string) {
  let begun = false;
  const opening = `{${JSON.stringify(name)}:[`;
  return {
    add(rows: unknown[]): string {
      const text = rows
        .map((row, index) => `${begun || index > 0 ? "," : opening}\n${inertJson(row)}`)
        .join("");
      begun ||= rows.length > 0;
      return text;
    },
    end: (rest: { ok: boolean; [field: string]: unknown }): string =>
      `${begun ? "" : opening}\n],${inertJson(rest).slice(1)}\n`,
  };
}
