/** The kernel's end of an isolate host: many channels over one sandbox's socket. The host is not trusted. */
import type { Buffer } from "node:buffer";
import { wireLimits } from "../../sdk/protocol.ts";
import type { Channel } from "../channel.ts";
import { createInbox, type Inbox } from "./inbox.ts";
import { frameCost, type IsolateStart, sendWindow, verbs } from "./isolate-wire.ts";
import type { GuestSpec } from "./launcher.ts";
import type { OpenSession } from "./session.ts";

export interface IsolateFiles {
  host: string;
  /** The compiled isolated-vm. */
  addon: string;
}

const hostAt = "/nucleus/isolate-host.cjs";
const addonAt = "/nucleus/isolated-vm.node";
/** The host's own memory, and the most that it may have with all its isolates. */
const [hostMb, ceilingMb] = [256, 4096];
/** A busy isolate holds a thread. */
const hostTasks = 2200;
const maxLineBytes = wireLimits.frameBytes + 32;

export type IsolateHost = ReturnType<typeof openIsolateHost>;

export function openIsolateHost(open: OpenSession, files: IsolateFiles, onEnd: () => void) {
  const inboxes = new Map<number, Inbox>();
  const sentCode = new Map<string, number>();
  let nextSlot = 1;
  let promisedMb = 0;

  function onLine(line: Buffer): void {
    const verbAt = line.indexOf(" ") + 1;
    const inbox = inboxes.get(Number(line.toString("latin1", 0, verbAt)));
    const payload = line.subarray(verbAt + 1);
    if (!inbox) return;
    if (line.toString("latin1", verbAt, verbAt + 1) === verbs.ended) {
      inbox.close({ reason: payload.toString("utf8", 0, 2048) });
    } else if (inbox.backlog() > sendWindow) session.kill("it ignored the kernel's back-pressure");
    else inbox.push(payload);
  }

  const session = open(
    {
      nodeArguments: ["--no-node-snapshot", hostAt, addonAt],
      mounts: [
        { source: files.host, at: hostAt },
        { source: files.addon, at: addonAt },
      ],
      memoryMb: hostMb,
      tasks: hostTasks,
      limitData: false,
    },
    {
      maxLineBytes,
      onLine,
      onEnd(closed) {
        onEnd();
        const reason = closed.hostFault ? closed.reason : `its isolate host ended: ${closed.reason}`;
        for (const inbox of inboxes.values()) inbox.close({ ...closed, reason });
      },
    },
  );
  const tell = (slot: number, verb: string, payload: unknown = "") =>
    session.write(`${slot} ${verb}${payload}\n`);

  function codeNumber(code: string): number {
    const known = sentCode.get(code);
    if (known) return known;
    sentCode.set(code, sentCode.size + 1);
    tell(sentCode.size, verbs.code, JSON.stringify(code));
    return sentCode.size;
  }

  function add(guest: GuestSpec, unreadBytes: number | undefined, onReadable: () => void): Channel {
    const { memoryMb = 128, cpuMs } = guest.limits;
    const slot = nextSlot++;
    const inbox = createInbox(onReadable);
    let taken = 0;
    inboxes.set(slot, inbox);

    // V8 lets an isolate overshoot its limit for a moment.
    promisedMb += 2 * memoryMb;
    session.raiseMemory(Math.min(hostMb + promisedMb, ceilingMb));
    const start: IsolateStart = { code: codeNumber(guest.code), memoryMb, cpuMs, unreadBytes };
    tell(slot, verbs.start, JSON.stringify(start));

    return {
      send: (frames) => session.writeLines(`${slot} ${verbs.frame}`, frames),
      // The host holds what an isolate has not read, and applies the same limit to it.
      unread: () => 0,
      take() {
        const frame = inbox.take();
        if (!frame || "reason" in frame) return frame;
        taken += frameCost(frame.length);
        if (taken >= sendWindow / 4) {
          tell(slot, verbs.credit, taken);
          taken = 0;
        }
        return frame;
      },
      close() {
        inboxes.delete(slot);
        promisedMb -= 2 * memoryMb;
        tell(slot, verbs.kill);
      },
    };
  }

  return { add, close: () => session.kill("it was ended") };
}
