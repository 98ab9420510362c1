/** Who sends a request, and how often they may. */
import type { Context, MiddlewareHandler } from "hono";
import { RateLimiterMemory, type RateLimiterRes } from "rate-limiter-flexible";
import type { ServerConfig } from "../runtime/hosting/config.ts";
import { Refusal } from "../runtime/hosting/refusal.ts";
import type { Caller } from "../runtime/hosting/shapes.ts";
import type { Tokens } from "../runtime/hosting/tokens.ts";
import { clientAddress, networkOf } from "./addresses.ts";
import { HttpRefusal } from "./errors.ts";
import type { Env } from "./route.ts";

const secretOf = (context: Context<Env>) =>
  /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1];

export function identify(context: Context<Env>, tokens: Tokens): void {
  const secret = secretOf(context);
  context.set("caller", secret === undefined ? undefined : tokens.authenticate(secret));
}

export function requireCaller(context: Context<Env>): Caller {
  const caller = context.get("caller");
  if (caller) return caller;
  throw new Refusal(
    "unauthorized",
    secretOf(context) === undefined
      ? 'send a token, as "Authorization: Bearer TOKEN".'
      : "this token is not known, or has been revoked or has expired. Ask an operator for another.",
  );
}

/** A token is counted apart from its address, so that a stranger behind the same address cannot use up its share. */
export function limitRates({ limits, trustProxy }: ServerConfig): MiddlewareHandler<Env> {
  const perMinute = (points: number, who: string) => {
    const limiter = new RateLimiterMemory({ points, duration: 60 });
    return (key: string) =>
      limiter.consume(key).catch(({ msBeforeNext }: RateLimiterRes) => {
        const wait = Math.max(1, Math.ceil(msBeforeNext / 1000));
        const message = `${who} may make ${points} requests a minute. Try again in ${wait} s.`;
        throw new HttpRefusal("limit", message, { headers: { "Retry-After": String(wait) } });
      });
  };
  const countToken = perMinute(limits.requestsPerMinute, "a token");
  const countAddress = perMinute(limits.openRequestsPerMinute, "without a valid token, an address");
  return async (context, next) => {
    const caller = context.get("caller");
    await (caller
      ? countToken(caller.id)
      : countAddress(networkOf(clientAddress(context.env.incoming, trustProxy))));
    await next();
  };
}
