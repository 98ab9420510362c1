/** Which addresses a call may dial. Pure. */
import ipaddr from "ipaddr.js";
import { NucleusError } from "../../sdk/errors.ts";
import { covers, namesOneHost } from "../../sdk/targets/index.ts";

const globalUnicast = ipaddr.parseCIDR("2000::/3");

/** The special range that `address` lies in, or nothing if it is on the public internet. */
export function specialRange(address: string): string | undefined {
  if (!ipaddr.isValid(address)) return "malformed";
  const parsed = ipaddr.parse(address);
  const range = parsed.range();
  // On a network with only IPv6, every IPv4 site resolves to a NAT64 address that ends with its own.
  if (range === "rfc6052" && parsed.match(ipaddr.parseCIDR("64:ff9b::/96")))
    return specialRange(parsed.toByteArray().slice(12).join("."));
  if (range === "ipv4Mapped") return specialRange(parsed.toByteArray().slice(12).join(".")) ?? range;
  if (range !== "unicast") return range;
  return parsed.kind() === "ipv6" && !parsed.match(globalUnicast) ? "reserved" : undefined;
}

export interface AddressPolicy {
  rootScope?: readonly string[];
  allowPrivate?: boolean;
}

/** Throws `denied` if any of the addresses of `target` is special, unless a person has named its host. */
export function requireDialable(target: string, addresses: readonly string[], policy: AddressPolicy): void {
  const { rootScope = [], allowPrivate } = policy;
  if (allowPrivate || rootScope.some((entry) => namesOneHost(entry) && covers("url", entry, target))) return;
  const range = addresses.map(specialRange).find(Boolean);
  if (!range) return;
  const { host } = new URL(target);
  // The address itself is left out: it would let a caller map a private network.
  throw new NucleusError(
    "denied",
    `${host} has an address that is not public (${range}). Only a grant that names ${host} reaches it`,
  );
}
