/** Requests and responses that stay open. */
import type { ServerResponse } from "node:http";
import type { Context, MiddlewareHandler } from "hono";
import type { Base } from "../runtime/hosting/base.ts";
import { Refusal } from "../runtime/hosting/refusal.ts";
import { isInForce } from "../runtime/hosting/tokens.ts";
import { requireCaller } from "./callers.ts";
import type { Env } from "./route.ts";

/**
 * Counts this response against the limits on streams until it closes, and refuses it if it is over them. The signal
 * aborts when the client has gone or has read nothing for too long, its token has ended, or the server stops.
 */
export const holdStream = (context: Context<Env>): AbortSignal => context.get("holdStream")();

const sweepMs = 250;

interface Held {
  token: string;
  outgoing: ServerResponse;
  signal: AbortSignal;
}

export type Streams = ReturnType<typeof createStreams>;

/** A stream that cannot go on loses its connection, so that no client takes a part for the whole. */
export function createStreams({ config: { limits }, tokens, log }: Base) {
  const open = new Set<Held>();
  const hasEnded = (id: string) => !isInForce(tokens.find(id));
  // `nucleus token revoke` is another process, and a quiet stream would never look.
  const sweep = setInterval(() => {
    for (const [token, streams] of Map.groupBy(open, ({ token }) => token))
      if (hasEnded(token)) for (const { outgoing } of streams) outgoing.destroy();
  }, sweepMs).unref();

  function hold(context: Context<Env>): Held {
    const [{ id: token }, { outgoing }] = [requireCaller(context), context.env];
    if ([...open].filter((held) => held.token === token).length >= limits.streamsPerToken)
      throw new Refusal(
        "limit",
        `a token may have ${limits.streamsPerToken} streams open at once. Close one.`,
      );
    if (open.size >= limits.streams)
      throw new Refusal(
        "limit",
        `the server has its limit of ${limits.streams} streams open. Try again shortly.`,
      );
    if (outgoing.destroyed) return { token, outgoing, signal: AbortSignal.abort() };
    const closed = new AbortController();
    const held = { token, outgoing, signal: closed.signal };
    open.add(held);
    outgoing.once("close", () => {
      open.delete(held);
      closed.abort();
    });
    return held;
  }

  /** No piece is sent after the token's end, and `body` is cancelled however the response ends. */
  function guarded(body: ReadableStream<Uint8Array>, { token, outgoing, signal }: Held) {
    const reader = body.getReader();
    const cancel = () => reader.cancel().catch(() => {});
    if (signal.aborted) cancel();
    else signal.addEventListener("abort", cancel);
    async function pull(controller: ReadableStreamDefaultController<Uint8Array>) {
      try {
        const { done, value } = await reader.read();
        if (signal.aborted) return;
        if (done) controller.close();
        else if (hasEnded(token)) outgoing.destroy();
        else controller.enqueue(value);
      } catch (error) {
        if (!outgoing.destroyed) log.error({ err: error }, "a stream failed");
        outgoing.destroy();
      }
    }
    return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
  }

  const middleware: MiddlewareHandler<Env> = async (context, next) => {
    let held: Held | undefined;
    context.set("holdStream", () => {
      held ??= hold(context);
      return held.signal;
    });
    await next();
    if (held && context.res.body) context.res = new Response(guarded(context.res.body, held), context.res);
  };

  return { middleware, count: () => open.size, [Symbol.dispose]: () => clearInterval(sweep) };
}
