/** From a reply's bytes to text. Pure. */
import { isUtf8 } from "node:buffer";

const marks = { efbbbf: "utf-8", fffe: "utf-16le", feff: "utf-16be" };

function markOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 3);
  return Object.entries(marks).find(([mark]) => start.startsWith(mark))?.[1];
}

const statedIn = (contentType: string) => /;\s*charset\s*=\s*"?([\w:.-]+)/i.exec(contentType)?.[1];

/** Of the first bytes. */
export const looksBinary = (bytes: Buffer, contentType: string): boolean =>
  bytes.subarray(0, 1024).includes(0) && !/^utf-16/i.test(markOf(bytes) ?? statedIn(contentType) ?? "");

/** In a browser's order: a byte order mark, the header, the markup's own word, and then a guess. */
export function decodeText(bytes: Buffer, contentType: string, isMarkup: boolean): string {
  const start = isMarkup ? bytes.toString("latin1", 0, 2048) : "";
  const own = /(?:<meta\b[^>]*charset|<\?xml\b[^>]*encoding)\s*=\s*["']?([\w:.-]+)/i.exec(start)?.[1];
  // What could be read as ASCII is not UTF-16, whatever it says.
  for (const label of [markOf(bytes), statedIn(contentType), own?.replace(/^utf-16.*/i, "utf-8")]) {
    try {
      if (label) return new TextDecoder(label).decode(bytes);
    } catch {
      // No such encoding, so the next has its turn.
    }
  }
  return new TextDecoder(isUtf8(bytes) ? "utf-8" : "windows-1252").decode(bytes);
}
