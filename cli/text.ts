/** Text for a terminal. All that a guest or a file supplied goes through here, so it stays text. */
import { styleText } from "node:util";

const escapeCharacter = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
const shortEscapes: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** One line in which every character shows: no controls, no reordering, nothing invisible, no long blank. */
export const inert = (text: string): string =>
  text
    .replace(
      /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu,
      (hidden) => shortEscapes[hidden] ?? escapeCharacter(hidden),
    )
    .replace(/ {9,}/g, (blank) => `\\{${blank.length} spaces}`);

/** The same for a message of ours that has several lines. */
export const inertLines = (text: string): string => text.split("\n").map(inert).join("\n");

export const clipped = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export const paint = (
  style: Parameters<typeof styleText>[0],
  text: string,
  stream: NodeJS.WriteStream,
): string => styleText(style, text, { stream });

export const print = (...lines: string[]): void => void process.stdout.write(`${lines.join("\n")}\n`);
export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));
export const say = (message: string): void => void process.stderr.write(`nucleus: ${inertLines(message)}\n`);
