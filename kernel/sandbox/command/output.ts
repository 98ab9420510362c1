/** Reads a command's two output pipes: keeps the head and tail of each, and streams them if asked. */
import type { Buffer } from "node:buffer";
import { Socket } from "node:net";
import { StringDecoder } from "node:string_decoder";
import { createCapture, readCaptures } from "../../../sdk/capture.ts";
import type { CommandChunk, ExecArgs } from "../../../sdk/command.ts";
import { wireLimits } from "../../../sdk/protocol.ts";

interface OutputOptions {
  descriptors: { stdout: number; stderr: number };
  encoding: ExecArgs["stream"];
  maxBytes: number;
  onChunk(chunk: CommandChunk): void;
  onTooMuch(): void;
}

/** Control characters grow sixfold in JSON, and a chunk must still fit. */
const pieceBytes = { text: 40 << 10, base64: 64 << 10 };

export function readOutput({ descriptors, encoding, maxBytes, onChunk, onTooMuch }: OutputOptions) {
  const captures = { stdout: createCapture(), stderr: createCapture() };
  const waiting: CommandChunk[] = [];
  const sent = Promise.withResolvers<void>();
  let credit: number = wireLimits.streamWindow;
  let streaming = false;
  let open = 2;
  let total = 0;

  function pump(): void {
    for (; credit > 0 && waiting.length > 0; credit--) onChunk(waiting.shift() ?? {});
    for (const socket of sockets) waiting.length > 0 ? socket.pause() : socket.resume();
    if (open === 0 && waiting.length === 0) sent.resolve();
  }

  const sockets = (["stdout", "stderr"] as const).map((name) => {
    const decoder = new StringDecoder();
    const queue = (text: string) => streaming && text && waiting.push({ [name]: text });
    return new Socket({ fd: descriptors[name], readable: true, writable: false })
      .on("data", (all: Buffer) => {
        const bytes = all.subarray(0, Math.max(0, maxBytes - total));
        total += all.length;
        captures[name].add(bytes);
        if (total > maxBytes) onTooMuch();
        for (let at = 0; encoding && at < bytes.length; at += pieceBytes[encoding]) {
          const piece = bytes.subarray(at, at + pieceBytes[encoding]);
          queue(encoding === "text" ? decoder.write(piece) : piece.toString("base64"));
        }
        pump();
      })
      .on("error", () => {})
      .on("close", () => {
        queue(decoder.end());
        open--;
        pump();
      });
  });

  return {
    /** Until now, what came was the sandbox's own complaint. */
    start(): void {
      streaming = encoding !== undefined;
      if (streaming) waiting.push({ started: true });
      pump();
    },
    acknowledge(): void {
      credit++;
      pump();
    },
    /** Nobody is listening any more. */
    abandon(): void {
      streaming = false;
      waiting.length = 0;
      pump();
    },
    /** Settles when both pipes have ended and all has been sent. */
    sent: sent.promise,
    read: () => readCaptures(captures),
  };
}
