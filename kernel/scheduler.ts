/** Takes frames from the guests in turn, so that one that floods waits behind itself alone. */
import type { Buffer } from "node:buffer";
import type { Channel, Closed } from "./channel.ts";

const framesPerTurn = 64;
const bytesPerTurn = 256 << 10;
/** A turn also ends after this long, and its guest then sits out for as long as it took. */
const longTurnMs = 10;

export interface Source {
  channel?: Channel;
  /** Services work for everyone, so slowing one would punish its other callers. */
  neverRests: boolean;
}

interface SchedulerHooks<Guest> {
  handle(guest: Guest, frame: Buffer | Closed): void;
  /** Ends every round, including those that `soon` asked for. */
  afterRound(): void;
  onError(error: unknown): void;
}

export function createScheduler<Guest extends Source>({
  handle,
  afterRound,
  onError,
}: SchedulerHooks<Guest>) {
  let waiting = new Set<Guest>();
  const resting = new Set<Guest>();
  let scheduled = false;
  let heard = 0;

  /** True if the guest may have more to say. */
  function takeTurn(guest: Guest, began: number): boolean {
    for (let frames = 0, bytes = 0; frames < framesPerTurn && bytes < bytesPerTurn; frames++) {
      const frame = guest.channel?.take();
      if (!frame) return false;
      heard++;
      handle(guest, frame);
      if ("reason" in frame) return false;
      bytes += frame.length;
      if (performance.now() - began > longTurnMs) break;
    }
    return true;
  }

  function rest(guest: Guest, forMs: number): void {
    resting.add(guest);
    setTimeout(() => {
      resting.delete(guest);
      wake(guest);
    }, forMs).unref();
  }

  function round(): void {
    heard = 0;
    const guests = waiting;
    waiting = new Set();
    try {
      for (const guest of guests) {
        const began = performance.now();
        const more = takeTurn(guest, began);
        const tookMs = performance.now() - began;
        if (tookMs > longTurnMs && !guest.neverRests) rest(guest, tookMs);
        else if (more) wake(guest);
      }
      scheduled = false;
      if (waiting.size > 0) soon();
      afterRound();
    } catch (error) {
      scheduled = false;
      onError(error);
    }
  }

  function soon(): void {
    if (!scheduled) setImmediate(round);
    scheduled = true;
  }

  function wake(guest: Guest): void {
    if (resting.has(guest)) return;
    waiting.add(guest);
    // When frames come one at a time there is nothing to share a write with, and waiting only adds latency.
    if (scheduled || heard > 1) return soon();
    scheduled = true;
    process.nextTick(round);
  }

  return { wake, soon };
}
