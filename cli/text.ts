/** Text for a terminal. All that a guest or a file supplied goes through here, so it stays text. */
import { styleText } from "node:util";
import { clipped, counted, inert, inertIndented, readable } from "../runtime/text.ts";

export { clipped, counted, inert, inertIndented, readable };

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

const diffColours = { "+": "green", "-": "red", "@": "cyan" } as const;

export const diffLines = (diff: string, stream: NodeJS.WriteStream): string[] =>
  (diff ? diff.replace(/\n$/, "").split("\n") : []).map((line) => {
    const colour = diffColours[line[0] as keyof typeof diffColours];
    return colour ? paint(colour, inertIndented(line), stream) : inertIndented(line);
  });

export const print = (...lines: string[]): void => void process.stdout.write(`${lines.join("\n")}\n`);
export const printJson = (value: unknown): void => print(inertJson(value, 2));
export const say = (message: string): void => void process.stderr.write(`nucleus: ${inertLines(message)}\n`);
