/** Cuts a conversation's queued messages into parts that fit a request. */
import type { History } from "../chat/history.ts";
import type { Queued } from "./queue.ts";
import type { MaskText } from "./secrets.ts";

export interface Piece {
  seq: number;
  said: number;
  /** What the model calls it: its place in this part, from 1. */
  number?: number;
  /** For the model. A message that the history no longer has gives none. */
  line?: string;
  /** How far the message has been read, if not to its end. */
  done?: number;
}

const speakers = { user: "person", assistant: "agent", tool: "tool", summary: "summary" };
const frameBytes = 48;
const jsonBytes = (text: string) => Buffer.byteLength(JSON.stringify(text));

/** The start of `text` that fits, cut after a sentence or a word where there is one. */
function startWithin(text: string, room: number): string {
  let start = text.slice(0, room);
  while (jsonBytes(start) > room)
    start = start.slice(0, Math.floor((start.length * room) / jsonBytes(start)));
  if (start === text) return text;
  const ends = [Math.max(start.lastIndexOf("\n"), start.lastIndexOf(". ") + 1), start.lastIndexOf(" ")];
  const end = ends.find((at) => at > start.length / 2);
  return end ? start.slice(0, end + 1) : start.replace(/[\ud800-\udbff]$/, "");
}

export function chunkerOf(history: History, conversation: string, mask: MaskText) {
  let latest: { seq: number; text: string } | undefined;

  /** The first of `queued` that fit in `room` bytes. Only a message that is too long alone is cut. */
  return async function next(queued: Queued[], room: number): Promise<Piece[]> {
    const pieces: Piece[] = [];
    let [left, number] = [room, 0];
    for (const { seq, said, done } of queued) {
      const message = history.said(conversation, seq);
      if (!message) {
        pieces.push({ seq, said });
        continue;
      }
      // Masked whole, since no rule knows half a secret.
      if (latest?.seq !== seq) latest = { seq, text: await mask(message.text.toWellFormed()) };
      const rest = latest.text.slice(done);
      if (left < room && jsonBytes(rest) + frameBytes > left) break;
      const text = startWithin(rest, left - frameBytes);
      // As JSON, so that no text can pass for another speaker's message.
      const line = JSON.stringify({
        message: ++number,
        from: speakers[message.role],
        text: text.toWellFormed(),
      });
      // A summary repeats old statements, which must not pass for later than their corrections.
      const when = message.role === "summary" ? Date.parse(history.find(conversation).created) : said;
      pieces.push({ seq, said: when, number, line, done: text === rest ? undefined : done + text.length });
      left -= Buffer.byteLength(line) + 1;
      if (text !== rest) break;
    }
    return pieces;
  };
}
