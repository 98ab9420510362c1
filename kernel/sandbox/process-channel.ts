/** A guest with a sandbox of its own. */
import { wireLimits } from "../../sdk/protocol.ts";
import type { Channel } from "../channel.ts";
import { createInbox } from "./inbox.ts";
import { sendWindow } from "./isolate-wire.ts";
import type { GuestSpec } from "./launcher.ts";
import type { OpenSession, Session, SessionHooks } from "./session.ts";
import { warmStart } from "./warm.ts";

const stubAt = "/nucleus/guest.cjs";

export interface ProcessFiles {
  /** The stub that a sandboxed process starts with. */
  stub: string;
  /** A warm folder that was made for this very Node. */
  warm?: string;
}

export function openProcess(
  open: OpenSession,
  { stub, warm }: ProcessFiles,
  guest: GuestSpec,
  onReadable: () => void,
): Channel {
  const { memoryMb = 512, tasks = 64, cpuMs } = guest.limits;
  const { mounts, flags } = warmStart(warm, "/nucleus");
  const heap = ["--max-semi-space-size=8", `--max-old-space-size=${Math.floor(memoryMb * 0.75)}`];
  const spec = {
    nodeArguments: [...flags, ...heap, stubAt],
    mounts: [{ source: stub, at: stubAt }, ...mounts, ...guest.mounts],
    network: guest.network,
    memoryMb,
    tasks,
    cpuMs,
    limitData: true,
  };
  return channelOver((hooks) => open(spec, hooks), guest, onReadable);
}

/** Sends the stub its module, and holds the guest back while its frames are not taken. */
export function channelOver(
  open: (hooks: SessionHooks) => Omit<Session, "raiseMemory">,
  guest: Pick<GuestSpec, "code" | "env">,
  onReadable: () => void,
): Channel {
  const inbox = createInbox(onReadable);
  let paused = false;
  const session = open({
    maxLineBytes: wireLimits.frameBytes,
    onEnd: inbox.close,
    onLine(line) {
      inbox.push(line);
      paused ||= inbox.backlog() > sendWindow;
      if (paused) session.pause();
    },
  });
  // Secrets travel here, and so are in no process's initial environment or command line.
  session.write(`${JSON.stringify({ code: guest.code, env: guest.env })}\n`);

  return {
    send: (frames) => session.writeLines("", frames),
    unread: session.unread,
    close: () => session.kill("it was ended"),
    take() {
      const frame = inbox.take();
      if (paused && inbox.backlog() <= sendWindow / 2) {
        paused = false;
        session.resume();
      }
      return frame;
    },
  };
}
