/** Responses that are made as the client reads them, so that a slow one costs a page of memory and holds up nobody. */
import type { Context } from "hono";
import { Refusal } from "../runtime/hosting/refusal.ts";
import type { StoredEvent } from "../runtime/hosting/runs/events.ts";

export const eventStream = "text/event-stream";

/** Below the time after which proxies close a quiet connection. */
const heartbeatMs = 15_000;
const comment = ":\n\n";

export function lastEventId(context: Context): number {
  const given = context.req.header("last-event-id") || "0";
  if (/^\d{1,15}$/.test(given)) return Number(given);
  throw new Refusal("invalid", "Last-Event-ID must be the id of an event, which is a whole number.");
}

export function bodyOf(pieces: Iterable<string> | AsyncIterable<string>): ReadableStream<Uint8Array> {
  async function* encoded() {
    for await (const piece of pieces) yield Buffer.from(piece);
  }
  return ReadableStream.from(encoded());
}

const frameOf = ({ id, type, data }: StoredEvent) => `id: ${id}\nevent: ${type}\ndata: ${data}\n\n`;

function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    function settled(): void {
      clearTimeout(timer);
      resolve(true);
    }
    promise.then(settled, settled);
  });
}

/** `pages` must end or throw when `signal` aborts. */
export function sendEvents(
  pages: AsyncIterator<StoredEvent[]>,
  signal: AbortSignal,
  headers: Record<string, string> = {},
): Response {
  async function* frames() {
    yield comment;
    try {
      for (;;) {
        const next = pages.next();
        while (!(await settlesWithin(next, heartbeatMs))) yield comment;
        const { done, value } = await next;
        if (done) return;
        yield value.map(frameOf).join("");
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }
  return new Response(bodyOf(frames()), {
    headers: {
      "content-type": eventStream,
      "cache-control": "no-store",
      "x-accel-buffering": "no",
      ...headers,
    },
  });
}
