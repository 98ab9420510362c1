import { NucleusError } from "../errors.ts";
import { type StreamMessage, wireLimits } from "../protocol.ts";
import { encode, type Link } from "./link.ts";

export type Duplex = ReturnType<typeof createDuplex>;

/** One end of a call's two streams. Each chunk is acknowledged when it is consumed. */
export function createDuplex(link: Link, id: number | string) {
  const arrived: unknown[] = [];
  let sleepers: (() => void)[] = [];
  let credit: number = wireLimits.streamWindow;
  let inputEnded = false;
  let closed = false;

  const changed = () => new Promise<void>((resolve) => sleepers.push(resolve));
  function wake(): void {
    const woken = sleepers;
    sleepers = [];
    for (const resolve of woken) resolve();
  }

  async function sendInTurn(frame: string): Promise<void> {
    while (credit === 0 && !closed) await changed();
    if (closed) throw new NucleusError("cancelled", "the call has ended");
    credit--;
    link.port.send(frame);
  }

  let lastWrite: Promise<void> = Promise.resolve();
  return {
    async write(data: unknown): Promise<void> {
      const frame = encode({ t: "chunk", id, data });
      lastWrite = lastWrite.then(() => sendInTurn(frame));
      await lastWrite;
    },
    /** Settles when all that was written has been sent, or the call has ended. */
    drained: (): Promise<void> => lastWrite.catch(() => {}),
    async *read(): AsyncGenerator<unknown> {
      while (arrived.length > 0 || !(inputEnded || closed)) {
        if (arrived.length === 0) await changed();
        else {
          if (!closed) link.send({ t: "ack", id });
          yield arrived.shift();
        }
      }
    },
    receive(message: StreamMessage): void {
      if (message.t === "chunk") arrived.push(message.data);
      else if (message.t === "ack") credit++;
      else inputEnded = true;
      wake();
    },
    close(): void {
      closed = true;
      wake();
    },
  };
}
