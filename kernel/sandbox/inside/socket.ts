/** A sandboxed process's end of its channel. It goes around Node's streams where it can, as they cost more than a call. */
import { Buffer } from "node:buffer";
import { Socket, type SocketConstructorOpts } from "node:net";
import { splitLines } from "../../../sdk/lines.ts";
import { writeTo } from "../../../sdk/socket-writer.ts";

const batchLength = 16 << 10;

/** Announces this process to the kernel. Gives the function that sends a line. */
export function connect(onLine: (line: string) => void): (line: string, atOnce?: boolean) => void {
  let unanswered = 0;
  const feed = splitLines(Number.POSITIVE_INFINITY, (line) => {
    unanswered++;
    onLine(line.toString());
  });
  const buffer = Buffer.allocUnsafe(64 << 10);
  const onread = { buffer, callback: (length: number) => feed(buffer.subarray(0, length)) };
  const socket = new Socket({ fd: 3, readable: true, writable: true, onread } as SocketConstructorOpts);
  socket.on("error", () => {}).on("close", () => process.exit(1));
  socket.resume().write("\n");

  let batch = "";
  let scheduled = false;
  function flush(): void {
    if (batch) writeTo(socket, 3, batch);
    batch = "";
  }
  function afterMicrotasks(): void {
    scheduled = false;
    flush();
  }
  process.on("exit", flush);

  // What one event leads to shares a write. A long batch leaves in parts, so that the kernel can begin on it.
  const settled = Promise.resolve();
  const schedule = () => process.nextTick(afterMicrotasks);
  return (line, atOnce = false) => {
    batch += `${line}\n`;
    // One line in and one out is the common exchange, and has nothing to wait for.
    const lone = unanswered === 1;
    unanswered = 0;
    if (atOnce || lone || batch.length > batchLength) flush();
    else if (!scheduled) {
      scheduled = true;
      void settled.then(schedule);
    }
  };
}
