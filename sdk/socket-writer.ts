import { Buffer } from "node:buffer";
import { writeSync } from "node:fs";
import type { Socket } from "node:net";

/**
 * Writes straight to a socket's descriptor while nothing is queued, because Node's streams cost more
 * than the system call. What the socket cannot take at once goes through the stream, in order.
 */
export function writeTo(socket: Socket, descriptor: number, text: string): void {
  if (!socket.writable) return;
  let written = 0;
  if (socket.writableLength === 0 && socket.writableCorked === 0) {
    try {
      written = writeSync(descriptor, text);
    } catch {
      // It is full or closed, and the stream deals with both.
    }
  }
  if (written === 0) socket.write(text);
  else if (written < Buffer.byteLength(text)) socket.write(Buffer.from(text).subarray(written));
}
