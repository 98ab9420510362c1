/** Masks a text that arrives in pieces. What could be the start of a secret is held back until its end is known. */
import type { Mask } from "../../secrets/mask.ts";
import type { Literals } from "./literals.ts";

/** Of the text that has gone, this much is scanned again, since some secrets are known only by their label. */
const labelLength = 256;
/** Past this, held text is looked at again only once it has grown by a share, so that the cost stays linear. */
const shortHold = 2048;
const longestAuthority = 512;

const isAscii = (character: string) => character > " " && character <= "~";

/** Each `step` can only move the cut back. */
function settled(cut: number, step: (cut: number) => number): number {
  let [at, next] = [cut, step(cut)];
  while (next !== at) [at, next] = [next, step(next)];
  return at;
}

/** A token is ASCII, so a script without spaces flows on. Only a URL's password may be in any script. */
function wordStart(text: string, end: number): number {
  const from = Math.max(0, end - longestAuthority);
  const url = text.slice(from, end).search(/:\/\/?[^\s/]*(?:\/[!-~]*)?$/);
  let cut = url < 0 ? end : from + url;
  while (cut > 0 && isAscii(text.charAt(cut - 1))) cut--;
  return /[\ud800-\udbff]/.test(text.charAt(cut - 1)) ? cut - 1 : cut;
}

/** A private key has spaces and lines in it, and goes whole or not at all. */
function blockStart(text: string, cut: number): number {
  const start = cut > 0 ? text.lastIndexOf("-----BEGIN", cut - 1) : -1;
  if (start < 0) return cut;
  const hasEnded = /-----END [A-Z0-9 ]{1,40}-----|[^\w+/=\s\\:,-]/.test(text.slice(start, cut));
  return hasEnded ? cut : start;
}

function maskedIn(piece: string, before: string, secret: string, standIn: string): string {
  let overlap = Math.min(secret.length - 1, piece.length);
  const straddles = () =>
    piece.startsWith(secret.slice(-overlap)) && before.endsWith(secret.slice(0, -overlap));
  while (overlap > 0 && !straddles()) overlap--;
  return (overlap > 0 ? standIn : "") + piece.slice(overlap).replaceAll(secret, standIn);
}

export type HeldStream = ReturnType<typeof holdStream>;

export function holdStream(literals: Literals, mask: Mask) {
  let held = "";
  let gone = "";
  let looksAgainAt = 0;
  let lastStandIn = "";

  function safeLength(): number {
    if (held.length < looksAgainAt) return 0;
    const outsideWords = (end: number) => settled(end, (at) => literals.safeCut(held, wordStart(held, at)));
    const cut = settled(held.length, (at) => blockStart(held, outsideWords(at)));
    const left = held.length - cut;
    looksAgainAt = left > shortHold ? left * 1.25 : 0;
    return cut;
  }

  /** Gives what can be shown now. With `isLast`, that is all the rest. */
  return async function pass(more: string, isLast = false): Promise<string> {
    held += more;
    const cut = isLast ? held.length : safeLength();
    if (cut === 0) return "";
    const [before, piece] = [gone, literals.inText(held.slice(0, cut))];
    held = held.slice(cut);
    gone = (before + piece).replace(/\s+/g, (blank) => blank.slice(0, 4)).slice(-labelLength);
    const secrets = new Map<string, string>();
    await mask(before + piece, ({ secret, rule }) => secret && secrets.set(secret, `[masked: ${rule}]`));
    const shown = [...secrets]
      .sort(([a], [b]) => b.length - a.length)
      .reduce((text, [secret, standIn]) => maskedIn(text, before, secret, standIn), piece);
    // A secret that goes on needs no second stand-in.
    const fresh = shown.startsWith(lastStandIn) ? shown.slice(lastStandIn.length) : shown;
    lastStandIn = [...secrets.values()].find((standIn) => shown.endsWith(standIn)) ?? "";
    return fresh;
  };
}
