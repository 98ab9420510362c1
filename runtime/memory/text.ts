/** Entries as text: made safe to store, fitted into a prompt, and found again in a reply. */
import { counted } from "../text.ts";
import type { Item } from "./entries.ts";
import { bytesOf, saysSomething } from "./file.ts";

const citation = /\[[mp]:\d{1,9}(?:[,;] ?[mp]:\d{1,9}){0,20}\]/gi;

/** One line that holds no id, so that it cannot pass for another entry. */
export const tidied = (text: string): string =>
  text
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/(?![\u200c\u200d])\p{Cf}/gu, "")
    .replace(citation, "")
    .replace(/\[(?=[mp]:)/gi, "(")
    .replace(/ {2,}/g, " ")
    .trim();

export const citationsIn = (text: string): number[] => [
  ...new Set(
    (text.match(citation) ?? []).flatMap((group) =>
      [...group.matchAll(/m:(\d+)/gi)].map(([, id]) => Number(id)),
    ),
  ),
];

/**
 * The lines that fit in `room` bytes, in the file's order. The person's come first, then the most recently cited,
 * unless `merit` says otherwise.
 */
export function excerpt(items: readonly Item[], room: number, merit = (_: Item) => 0): string {
  const lines = items.filter(saysSomething);
  const recency = ({ entry }: Item) => entry?.used ?? Number.MAX_SAFE_INTEGER;
  const ranked = lines
    .map((item) => ({ item, merit: merit(item) }))
    .sort((a, b) => b.merit - a.merit || recency(b.item) - recency(a.item));
  const chosen = new Set<Item>();
  let left = room;
  for (const { item } of ranked) {
    if (bytesOf([item]) > left) continue;
    left -= bytesOf([item]);
    chosen.add(item);
  }
  const shown = lines.filter((item) => chosen.has(item)).map(({ raw }) => raw.trimEnd());
  const rest =
    lines.length > chosen.size ? [`(${counted(lines.length - chosen.size, "more line")} not shown)`] : [];
  // No line can close the frame that a prompt puts around them.
  return [...shown, ...rest].join("\n").replace(/<(?=\/? ?memory\b)/gi, "&lt;");
}
