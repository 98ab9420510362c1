/** The channel of a command's proxy, and what the command's sandbox needs to run it. */
import type { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import * as z from "zod";
import { commandFields } from "../../../sdk/command.ts";
import { ifPossible } from "../../../sdk/errors.ts";
import { splitLines } from "../../../sdk/lines.ts";
import type { Channel } from "../../channel.ts";
import type { Sandbox } from "../bubblewrap.ts";
import { channelOver, type ProcessFiles } from "../process-channel.ts";
import type { SessionHooks } from "../session.ts";
import type { View } from "../view.ts";
import { warmStart } from "../warm.ts";

/** Under /dev, which is the sandbox's own whatever the command's handles show. */
export const proxyFolder = "/dev/nucleus";
const stubAt = `${proxyFolder}/guest.cjs`;
const folderBytes = 8 << 20;

/** A proxy's socket also closes just before its sandbox ends, and that is no failure of the proxy's. */
const sandboxEndMs = 500;

/** The first thing that it prints, once it listens, is the command's variables. */
const greeting = z.object({ t: z.literal("log"), text: z.string() });

const variablesIn = (line: Buffer) =>
  ifPossible(() => commandFields.env.parse(JSON.parse(greeting.parse(JSON.parse(line.toString())).text)));

export type CommandProxy = ReturnType<typeof openProxy>;

/** The channel exists before the sandbox does, and holds what is sent until the proxy has spoken. */
export function openProxy({ stub, warm }: ProcessFiles, code: string, onReadable: () => void) {
  const { mounts, flags } = warmStart(warm, proxyFolder);
  let socket: Socket | undefined;
  let early = "";
  let hooks: SessionHooks;
  let closed = false;

  function write(text: string): void {
    if (!socket) early += text;
    else if (socket.writable) socket.write(text);
  }

  const channel: Channel = channelOver(
    (given) => {
      hooks = given;
      return {
        write,
        writeLines(_, lines) {
          socket?.cork();
          for (const line of lines) write(`${line}\n`);
          socket?.uncork();
        },
        unread: () => socket?.writableLength ?? 0,
        pause: () => void socket?.pause(),
        resume: () => void socket?.resume(),
        kill() {
          closed = true;
          socket?.destroy();
        },
      };
    },
    { code },
    onReadable,
  );

  /** Gives the command's variables once the proxy listens, and nothing if it never will. */
  function join(sandbox: Sandbox): Promise<Record<string, string> | undefined> {
    const listening = Promise.withResolvers<Record<string, string> | undefined>();
    let lines = 0;
    const feed = splitLines(hooks.maxLineBytes, (line) => {
      if (++lines > 2) return hooks.onLine(line);
      if (lines === 2) return listening.resolve(closed ? undefined : variablesIn(line));
      socket = sandbox.socket;
      if (closed) socket.destroy();
      write(early);
      early = "";
    });
    sandbox.socket
      .on("data", (bytes: Buffer) => feed(bytes) || sandbox.socket.destroy())
      .once("close", () => {
        listening.resolve(undefined);
        const timer = setTimeout(hooks.onEnd, sandboxEndMs, { reason: "it ended before its command did" });
        void sandbox.exit.then(() => clearTimeout(timer));
      });
    return listening.promise;
  }

  return {
    channel,
    join,
    words: [
      process.execPath,
      ...flags,
      "--disable-sigusr1",
      "--v8-pool-size=1",
      "--max-semi-space-size=8",
      stubAt,
    ],
    addTo(view: View): void {
      view.add("--size", String(folderBytes), "--tmpfs", proxyFolder);
      for (const mount of [{ source: stub, at: stubAt }, ...mounts]) view.mount(mount);
    },
  };
}
