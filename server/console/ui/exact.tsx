/** Text in which every character shows. */
import { inert } from "../../../runtime/text.ts";

const escapes = /(\\u\{[\da-f]+\}|\\\{\d+ spaces\}|\\[rnt])/;

/** Marks the escapes that `show` puts in, so that they stand out. */
export function Exact({ text, show = inert }: { text: string; show?(text: string): string }) {
  // Text that only looks like an escape is split off first, and stays unmarked.
  const pieces = text.split(escapes).flatMap((piece, place) => {
    if (place % 2 === 1) return [piece];
    const shown = (place === 0 ? show : inert)(piece).split(escapes);
    return shown.map((part, index) => (index % 2 === 1 ? <mark class="escape">{part}</mark> : part));
  });
  return <span class="exact">{pieces}</span>;
}
