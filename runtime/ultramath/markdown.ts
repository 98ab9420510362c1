/** Puts a model's text into a report, where it can neither run as markup nor pose as the report's own words. */
import { inert } from "../text.ts";

const visible = (text: string) =>
  text
    .replace(/\r\n?|[\u2028\u2029]/g, "\n")
    .replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, inert);

/** For one line at a time, and linear: it runs in the kernel's thread, on a model's text. */
const beforeHeading = /^(?:[\s>*+\d.)-]*(?=#|=+\s*$)|[\s>]*(?=-+\s*$))/;

/** A space changes nothing in a formula, and is enough to undo a tag, a link or an image. */
export const quoted = (text: string): string =>
  visible(text)
    .replace(/<(?=[A-Za-z/!?])|\](?=[(:])|!(?=\[)/g, "$& ")
    .split("\n")
    .map((line) => `> ${line.replace(beforeHeading, "$&\\")}`.trimEnd())
    .join("\n");

export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${visible(text).trimEnd()}\n${fence}`;
}
