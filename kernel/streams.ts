/** One direction of one call's stream. The kernel keeps the window, and a digest for the record. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { wireLimits } from "../sdk/protocol.ts";
import type { StreamDigest } from "./audit/records.ts";
import { Garbage } from "./frames.ts";

export type Stream = ReturnType<typeof createStream>;

export function createStream() {
  const hash = createHash("sha256");
  const unconsumed: number[] = [];
  let chunks = 0;
  let size = 0;
  return {
    pass(frameBytes: number, data: unknown): void {
      if (frameBytes > wireLimits.chunkBytes)
        throw new Garbage(`a chunk over ${wireLimits.chunkBytes} bytes`);
      if (unconsumed.length >= wireLimits.streamWindow)
        throw new Garbage("more chunks than its window allows");
      unconsumed.push(frameBytes);
      const line = `${JSON.stringify(data ?? null)}\n`;
      hash.update(line);
      chunks++;
      size += Buffer.byteLength(line);
    },
    /** The size of the chunk that was consumed. */
    acknowledge(): number {
      const bytes = unconsumed.shift();
      if (bytes === undefined) throw new Garbage("an acknowledgement of a chunk that was never sent");
      return bytes;
    },
    unconsumed: (): number => unconsumed.length,
    digest: (): StreamDigest => ({ chunks, size, sha256: hash.digest("hex") }),
  };
}
