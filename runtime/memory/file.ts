/** `MEMORY.md` as lines. Those that are not changed are written back byte for byte. */
import { existsSync, readFileSync } from "node:fs";
import { replaceFile } from "../../sdk/disk.ts";
import { readText } from "../config/document.ts";
import { isWritten } from "../config/misnamed.ts";
import { SetupError } from "../errors.ts";
import { realPath, shown } from "../places.ts";

export interface Line {
  /** With its line ending. */
  raw: string;
  id?: number;
  /** Without the bullet and the id. */
  text: string;
}

const format = 1;
const mostFileBytes = 1 << 20;
const byteOrderMark = "\ufeff";
const heading = "# Project memory";
const notice = `<!-- Nucleus memory, format ${format}. Edit freely: a line that you add or change is never touched. -->`;
const noticePattern = /^<!-- Nucleus memory, format (\d+)\..*-->$/;

function lineOf(raw: string): Line {
  const [, id, text = ""] =
    /^(?:(?:[-*+]|\d+[.)])\s+)?(?:\\?\[m:(\d{1,9})\\?\])?(.*)$/s.exec(raw.trim()) ?? [];
  return { raw, id: id === undefined ? undefined : Number(id), text: text.trim() };
}

/** By the whole line, so that no entry can pass for the notice. */
const formatOf = ({ raw }: Line) => noticePattern.exec(raw.trim())?.[1];

/** False for blank lines, and for the two that every file begins with. */
export const saysSomething = (line: Line): boolean =>
  line.text !== "" && line.raw.trim() !== heading && formatOf(line) === undefined;

export const bytesOf = (lines: readonly Line[]): number =>
  lines.reduce((sum, { raw }) => sum + Buffer.byteLength(raw), 0);

/** Throws a `SetupError` for a file that cannot be understood, which is then never overwritten. */
export function openFile(file: string) {
  const contents = () => (existsSync(file) ? readFileSync(file, "utf8") : undefined);
  const text = isWritten(file) ? readText(file, "Move it away", mostFileBytes) : undefined;
  const mark = contents()?.startsWith(byteOrderMark) ? byteOrderMark : "";
  const newline = /\r\n?|\n/.exec(text ?? "")?.[0] ?? "\n";
  const start = text?.trim() ? text : [heading, "", notice, "", ""].join(newline);
  const lines = (start.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? []).map(lineOf);
  if (lines.some((line) => Number(formatOf(line)) > format))
    throw new SetupError(`${shown(file)}: a later release of Nucleus wrote it. Upgrade, or move it away`);

  return {
    lines,
    entryLine: (id: number, said: string): Line => lineOf(`- [m:${id}] ${said}${newline}`),
    /** False, with nothing written, if the person has saved the file since it was opened. */
    save(next: readonly Line[]): boolean {
      const ended = next.map(({ raw }) => (/[\r\n]$/.test(raw) ? raw : raw + newline));
      const isStillWanted = () => contents() === (text === undefined ? undefined : mark + text);
      return replaceFile(realPath(file), mark + ended.join(""), {
        mode: 0o600,
        isAlone: true,
        isStillWanted,
      });
    },
    /** What `save` adds to the lines' own bytes, at most. */
    overhead: Buffer.byteLength(mark) + (/[\r\n]$/.test(start) ? 0 : newline.length),
  };
}
