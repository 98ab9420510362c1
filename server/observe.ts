/** One line of the log, and one count, for each request. */
import type { MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import type { Base } from "../runtime/hosting/base.ts";
import { clientAddress } from "./addresses.ts";
import type { Metrics } from "./metrics.ts";
import type { Env } from "./route.ts";

/** As nginx has it. */
const clientLeft = 499;

export function observe({ log, config }: Base, metrics: Metrics): MiddlewareHandler<Env> {
  return async (context, next) => {
    const began = performance.now();
    const address = clientAddress(context.env.incoming, config.trustProxy);
    await next();
    const ms = performance.now() - began;
    const matched = matchedRoutes(context).find(({ method }) => method !== "ALL");
    const route = matched ? `${matched.method} ${matched.path}` : "unknown";
    const status = context.env.outgoing.destroyed ? clientLeft : context.res.status;
    metrics.count(route, status, ms / 1000);
    const line = {
      ...{ method: context.req.method, route, status, refused: context.get("refused") },
      // The path of a request that failed is whatever was typed, which may be a secret.
      path: status < 400 ? context.req.path : undefined,
      ...{ token: context.get("caller")?.id, address, ms: Math.round(ms * 10) / 10 },
    };
    log.info(line, "request");
  };
}
