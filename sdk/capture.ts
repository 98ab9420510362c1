import { Buffer } from "node:buffer";
import { StringDecoder } from "node:string_decoder";

export type Capture = ReturnType<typeof createCapture>;

/** Keeps the first and last `keptBytes` of a stream, in memory that does not grow. */
export function createCapture(keptBytes = 32 << 10) {
  let head: Buffer = Buffer.alloc(0);
  let tail: Buffer = Buffer.alloc(0);
  let size = 0;

  return {
    add(bytes: Buffer): void {
      size += bytes.length;
      const room = keptBytes - head.length;
      if (room > 0) head = Buffer.concat([head, bytes.subarray(0, room)]);
      const rest = bytes.subarray(room);
      if (rest.length >= keptBytes) tail = rest.subarray(-keptBytes);
      else if (rest.length > 0) tail = Buffer.concat([tail, rest]).subarray(-keptBytes);
    },
    /** The cut falls between characters, and the text says how much is missing there. */
    read(): { text: string; size: number; dropped: number } {
      if (size === head.length + tail.length)
        return { text: Buffer.concat([head, tail]).toString(), size, dropped: 0 };
      const start = new StringDecoder().write(head);
      const end = tail.subarray(
        Math.max(
          0,
          tail.subarray(0, 4).findIndex((byte) => (byte & 0xc0) !== 0x80),
        ),
      );
      const dropped = size - Math.min(head.length, Buffer.byteLength(start)) - end.length;
      return { text: `${start}\n[${dropped} bytes dropped]\n${end}`, size, dropped };
    },
  };
}

export function readCaptures(captures: { stdout: Capture; stderr: Capture }) {
  const [stdout, stderr] = [captures.stdout.read(), captures.stderr.read()];
  return {
    stdout: stdout.text,
    stderr: stderr.text,
    size: { stdout: stdout.size, stderr: stderr.size },
    dropped: { stdout: stdout.dropped, stderr: stderr.dropped },
  };
}
