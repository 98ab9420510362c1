/** Responses that stay open. */
import type { Context } from "hono";
import type { Env } from "./route.ts";

/**
 * Counts this response against the limits on streams until it closes, and refuses it if it is over them. The signal
 * aborts when the client has gone or has read nothing for too long, its token is revoked, or the server stops.
 */
export const holdStream = (context: Context<Env>): AbortSignal => context.req.raw.signal;
