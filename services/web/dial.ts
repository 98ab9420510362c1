/** The one way to a socket: resolve once, check every address, and dial only those. */
import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { unlessAborted } from "../../sdk/abort.ts";
import { NucleusError } from "../../sdk/errors.ts";
import { type AddressPolicy, requireDialable } from "./addresses.ts";
import { portOf } from "./scope.ts";

export type Resolver = (host: string) => Promise<LookupAddress[]>;

export interface Route extends AddressPolicy {
  resolve: Resolver;
  /** Aborting it destroys the socket. */
  signal: AbortSignal;
}

export const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, "");

export async function dial(target: string, route: Route): Promise<Socket> {
  const { signal } = route;
  const url = new URL(target);
  const host = hostOf(url);
  const family = isIP(host);
  const found = family ? [{ address: host, family }] : await unlessAborted(route.resolve(host), signal);
  if (found.length === 0) throw new NucleusError("failed", `${host} has no address`);
  const addresses = found.map(({ address }) => address);
  requireDialable(target, addresses, route);
  signal.throwIfAborted();

  const lookup: LookupFunction = (_host, _options, answer) => process.nextTick(answer, null, found);
  const options = { host, port: portOf(url), lookup, autoSelectFamily: true, noDelay: true };
  const socket = connect({ ...options, allowHalfOpen: true, signal });
  // Whoever reads it gets the error too. One that comes between readers must not end the service.
  socket.on("error", () => {});
  await once(socket, "connect");
  return socket;
}
