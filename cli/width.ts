import { createRequire } from "node:module";
import { Help } from "commander";

let measure: typeof import("string-width").default | undefined;

/** In a terminal's columns. string-width takes 40 ms to load, so it waits for text that needs it. */
export function stringWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  measure ??= (createRequire(import.meta.url)("string-width") as typeof import("string-width")).default;
  return measure(text);
}

export function cutTo(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const characters = [...text].slice(0, 2 * width);
  while (characters.length > 0 && stringWidth(characters.join("")) >= width) characters.pop();
  return `${characters.join("")}…`;
}

const words = Object.assign(new Help(), { displayWidth: stringWidth });

/**
 * Breaks one line between its words, where the terminal would break it inside one. The rest goes under the column
 * `hanging`, or else a little further in than the line. A long word, such as a path, stays whole.
 */
export function wrapped(line: string, { columns }: { columns?: number }, hanging?: number): string {
  if (!columns || stringWidth(line) <= columns) return line;
  const indent = hanging ?? line.search(/\S|$/) + 2;
  const rest = words.boxWrap(line.slice(indent), columns - indent);
  return line.slice(0, indent) + rest.replaceAll("\n", `\n${" ".repeat(indent)}`);
}
