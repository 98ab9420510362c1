/**
 * The programs that run in the front, since they need its standard streams or its person. Each speaks to the
 * kernel through a channel like any guest.
 */
import { Buffer } from "node:buffer";
import type { Channel } from "../kernel/channel.ts";
import { createInbox } from "../kernel/sandbox/inbox.ts";
import type { Failure } from "../sdk/errors.ts";
import { createGuest } from "../sdk/guest/index.ts";
import type { ProgramContext } from "../sdk/types.ts";
import { unattended } from "./chat/front.ts";
import { command } from "./command-program.ts";

/** `sever` fails each call that it has made or will make. */
export type FrontProgram = (context: ProgramContext, sever: (why: Failure) => void) => Promise<unknown>;

export function openFront(onReadable: () => void, conversation: FrontProgram = unattended): Channel {
  let readsInput = false;
  function main(context: ProgramContext): Promise<unknown> {
    readsInput = Object(context.settings).use === "command";
    return readsInput ? command(context) : conversation(context, guest.sever);
  }
  const inbox = createInbox(onReadable);
  const port = { send: (frame: string) => inbox.push(Buffer.from(frame)), defer: setImmediate };
  const guest = createGuest(
    port,
    async (_, exported) => exported(main),
    () => undefined,
  );
  return {
    take: inbox.take,
    unread: () => 0,
    send(frames) {
      for (const frame of frames) guest.receive(frame);
    },
    close() {
      inbox.close({ reason: "it was ended" });
      if (readsInput) process.stdin.destroy();
    },
  };
}
