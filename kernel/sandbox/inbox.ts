import type { Buffer } from "node:buffer";
import type { Closed } from "../channel.ts";
import { frameCost } from "./isolate-wire.ts";

export type Inbox = ReturnType<typeof createInbox>;

/** A guest's frames that the kernel has not yet taken, and after them the reason that it ended. */
export function createInbox(onReadable: () => void) {
  let frames: Buffer[] = [];
  let next = 0;
  let backlog = 0;
  let closed: Closed | undefined;

  return {
    backlog: () => backlog,
    push(frame: Buffer): void {
      if (closed) return;
      frames.push(frame);
      backlog += frameCost(frame.length);
      onReadable();
    },
    close(why: Closed): void {
      closed ??= why;
      onReadable();
    },
    take(): Buffer | Closed | undefined {
      const frame = frames[next];
      if (!frame) return closed;
      backlog -= frameCost(frame.length);
      if (++next * 2 >= frames.length) {
        frames = frames.slice(next);
        next = 0;
      }
      return frame;
    },
  };
}
