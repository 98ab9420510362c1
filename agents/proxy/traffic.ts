/** Keeps the proxy within the kernel's limits on what one process has in flight. */
import type { Buffer } from "node:buffer";
import type { Readable } from "node:stream";
import { createGate } from "../../sdk/gate.ts";

/** Further connections wait for their turn. */
const maxCalls = 128;

/**
 * Each upload may have a window of 16 chunks on its way, and all together have 16 MiB. So a few uploads at
 * a time get large chunks, and the rest small ones.
 */
const chunkBytes = { wide: 48 << 10, narrow: 3 << 10 };
const maxWide = 4;

export type Traffic = ReturnType<typeof createTraffic>;

interface Turn extends Disposable {
  /** A call's input. It leaves `source` open, since the answer may still be on its way there. */
  upload(source: Readable): AsyncGenerator<{ base64: string }>;
}

export function createTraffic() {
  const gate = createGate(maxCalls);
  let wide = 0;

  async function takeTurn(signal: AbortSignal): Promise<Turn> {
    const place = await gate(signal);
    let isWide = false;
    let over = false;

    function sizeFor(bytes: number): number {
      if (!isWide && !over && bytes > chunkBytes.narrow && wide < maxWide) {
        isWide = true;
        wide++;
      }
      return isWide ? chunkBytes.wide : chunkBytes.narrow;
    }

    return {
      async *upload(source) {
        try {
          for await (const bytes of source.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
            const size = sizeFor(bytes.length);
            for (let at = 0; at < bytes.length; at += size)
              yield { base64: bytes.toString("base64", at, at + size) };
          }
        } finally {
          source.resume();
        }
      },
      [Symbol.dispose]() {
        over = true;
        wide -= Number(isWide);
        place[Symbol.dispose]();
      },
    };
  }

  return { takeTurn };
}
