/** Text for a terminal. All that a guest or a file supplied goes through here, so it stays text. */
import { styleText } from "node:util";
import { clipped, counted, inert } from "../runtime/text.ts";

export { clipped, counted, inert };

/** For a message of ours that has several lines. */
export const inertLines = (text: string): string => text.split("\n").map(inert).join("\n");

/** JSON escapes only the first 32 controls, and a terminal obeys more. It parses to the same value. */
export const inertJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(
    /[\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff]/g,
    (hidden) => `\\u${hidden.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export const paint = (
  style: Parameters<typeof styleText>[0],
  text: string,
  stream: NodeJS.WriteStream,
): string => styleText(style, text, { stream });

/** Prose keeps its lines, tabs and joined emoji. Only what could move the cursor or reorder text is escaped. */
export const readable = (text: string): string =>
  text.replaceAll("\r\n", "\n").replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, inert);

/** A line of code, in which every character shows, and an ordinary indent stays one. */
export const inertIndented = (line: string): string =>
  line.replace(/^([+-]?(?:\t{1,8}| {0,40}))(.*)$/s, (_, indent, rest) => indent + inert(rest));

const diffColours = { "+": "green", "-": "red", "@": "cyan" } as const;

export const diffLines = (diff: string, stream: NodeJS.WriteStream): string[] =>
  (diff ? diff.replace(/\n$/, "").split("\n") : []).map((line) => {
    const colour = diffColours[line[0] as keyof typeof diffColours];
    return colour ? paint(colour, inertIndented(line), stream) : inertIndented(line);
  });

export const print = (...lines: string[]): void => void process.stdout.write(`${lines.join("\n")}\n`);
export const printJson = (value: unknown): void => print(inertJson(value, 2));
export const say = (message: string): void => void process.stderr.write(`nucleus: ${inertLines(message)}\n`);
