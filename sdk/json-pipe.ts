/** JSON values of any size over a call's stream, whose chunks are small. */
import { NucleusError } from "./errors.ts";

/** Fits in a chunk even if every character needs an escape. */
const pieceLength = 32 << 10;
const maxValueLength = 128 << 20;
const wholeCharacters = new RegExp(`.{1,${pieceLength}}`, "gsu");

/** Text as chunks of a call's input. */
export const piecesOf = (text: string): string[] => text.match(wholeCharacters) ?? [];

/** Values that are sent together leave in one piece. */
export function createOutbox<Value>() {
  let pending = "";
  let closed = false;
  let wake = () => {};
  return {
    send(value: Value): void {
      pending += `${JSON.stringify(value)}\n`;
      wake();
    },
    close(): void {
      closed = true;
      wake();
    },
    async *pieces(): AsyncGenerator<string> {
      while (pending || !closed) {
        if (!pending) {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
          continue;
        }
        // The kernel would replace each half of a surrogate pair with U+FFFD.
        const piece = pending.slice(0, pieceLength).replace(/[\ud800-\udbff]$/, "");
        pending = pending.slice(piece.length);
        yield piece;
      }
    },
  };
}

export async function* valuesIn(pieces: AsyncIterable<unknown>): AsyncGenerator<unknown> {
  let held = "";
  for await (const piece of pieces) {
    const [first, ...rest] = String(piece).split("\n");
    held += first;
    if (held.length > maxValueLength) throw new NucleusError("limit", "a value in the stream is too large");
    for (const next of rest) {
      yield JSON.parse(held);
      held = next;
    }
  }
}
