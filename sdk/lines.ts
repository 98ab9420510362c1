import { Buffer } from "node:buffer";

const newline = 10;

/**
 * Cuts a byte stream into lines. The returned function takes the next bytes, and gives false once
 * a line has grown past `maxBytes`, without waiting for that line to end.
 */
export function splitLines(maxBytes: number, onLine: (line: Buffer) => void): (bytes: Buffer) => boolean {
  // One doubling buffer, so that a line sent a byte at a time costs no more than its length.
  let partial = Buffer.alloc(0);
  let held = 0;

  function hold(piece: Buffer): void {
    if (held + piece.length > partial.length) {
      partial = Buffer.concat([partial.subarray(0, held)], Math.min(maxBytes, 2 * (held + piece.length)));
    }
    held += piece.copy(partial, held);
  }

  let overflowed = false;
  return (bytes) => {
    for (let start = 0; start < bytes.length && !overflowed; ) {
      const end = bytes.indexOf(newline, start);
      const piece = bytes.subarray(start, end < 0 ? bytes.length : end);
      start += piece.length + 1;
      if (held + piece.length > maxBytes) overflowed = true;
      else if (end < 0) hold(piece);
      else if (held === 0) onLine(piece);
      else {
        hold(piece);
        const line = partial.subarray(0, held);
        partial = Buffer.alloc(0);
        held = 0;
        onLine(line);
      }
    }
    return !overflowed;
  };
}
