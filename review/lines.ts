/** Reads a file a line at a time. It holds no descriptor between reads, as a run can have 100,000 transcripts. */
import { Buffer } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { Malformed } from "./formats.ts";

const [firstChunkBytes, chunkBytes, maxLineBytes] = [2048, 64 << 10, 64 << 20];
const nothing = Buffer.alloc(0);

export class Lines {
  readonly #file: string;
  #chunk: Buffer = nothing;
  #start = 0;
  /** Whole lines read so far, and their bytes. */
  count = 0;
  bytes = 0;
  /** At the end: what follows the last line feed. */
  rest: Buffer = nothing;

  constructor(file: string) {
    this.#file = file;
  }

  /** The next whole line without its line feed, valid until the next call. At the end, nothing until the file grows. */
  next(): Buffer | undefined {
    let end = this.#chunk.indexOf(10, this.#start);
    if (end < 0) end = this.#refill();
    if (end < 0) return undefined;
    const line = this.#chunk.subarray(this.#start, end);
    this.#start = end + 1;
    this.count++;
    this.bytes += line.length + 1;
    return line;
  }

  #refill(): number {
    const descriptor = openSync(this.#file, "r");
    try {
      for (let size = Math.min(firstChunkBytes + this.bytes, chunkBytes); ; size *= 4) {
        const buffer = this.#chunk.length === size ? this.#chunk : Buffer.allocUnsafeSlow(size);
        const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, size, this.bytes));
        const end = chunk.indexOf(10);
        this.#start = 0;
        this.#chunk = end < 0 ? nothing : chunk;
        this.rest = end < 0 && chunk.length > 0 ? chunk : nothing;
        if (end >= 0 || chunk.length < size) return end;
        if (size >= maxLineBytes) throw new Malformed(`is longer than the limit of ${maxLineBytes} bytes`);
      }
    } finally {
      closeSync(descriptor);
    }
  }

  *[Symbol.iterator](): Generator<Buffer> {
    for (let line = this.next(); line; line = this.next()) yield line;
  }
}
