/** Where a request comes from, and the name by which it reaches the server. */
import type { IncomingMessage } from "node:http";
import type { MiddlewareHandler } from "hono";
import ipaddr from "ipaddr.js";
import { Refusal } from "../runtime/hosting/refusal.ts";
import { clipped } from "../runtime/text.ts";

export const isLoopback = (address: string): boolean =>
  ipaddr.isValid(address) && ipaddr.process(address).range() === "loopback";

/** Earlier entries of X-Forwarded-For are whatever the client wrote. */
export function clientAddress({ socket, headers }: IncomingMessage, trustProxy: boolean): string {
  const peer = socket.remoteAddress ?? "";
  if (!trustProxy || !isLoopback(peer)) return peer;
  const last = String(headers["x-forwarded-for"]).split(",").at(-1)?.trim() ?? "";
  return ipaddr.isValid(last) ? last : peer;
}

/** What limits count as one client. Whoever has one IPv6 address has the whole /64. */
export function networkOf(address: string): string {
  if (!ipaddr.isValid(address)) return address;
  const parsed = ipaddr.process(address);
  return parsed instanceof ipaddr.IPv6 ? parsed.parts.slice(0, 4).join(":") : parsed.toString();
}

/**
 * A page of another site must not reach the server: neither directly, nor by pointing its own name at this address.
 * The port in `Host` is not compared, since a tunnel or a proxy changes it.
 */
export function checkHostAndOrigin(configured: string[]): MiddlewareHandler {
  const known = configured.map((origin) => new URL(origin));
  const isLocal = (name: string) => name === "localhost" || isLoopback(name.replace(/^\[(.*)\]$/, "$1"));
  const cure = 'An operator can add it to "origins" in server.json.';
  return (context, next) => {
    const own = new URL(context.req.url);
    if (!isLocal(own.hostname) && !known.some(({ hostname }) => hostname === own.hostname))
      throw new Refusal(
        "forbidden",
        `this server does not answer to the Host "${clipped(own.host, 100)}". ${cure}`,
      );
    const origin = context.req.header("origin");
    const allowed = isLocal(own.hostname) ? [own, ...known] : known;
    if (origin !== undefined && !allowed.some((url) => url.origin === origin))
      throw new Refusal(
        "forbidden",
        `this server takes no requests from the Origin "${clipped(origin, 100)}". ${cure}`,
      );
    return next();
  };
}
