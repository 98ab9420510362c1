/** The checks on a URL that the kernel cannot make. Pure. */
import { NucleusError } from "../../sdk/errors.ts";
import { findCover } from "../../sdk/targets/index.ts";

export interface Scope {
  scope: readonly string[];
  except: readonly string[];
}

/** A target, and the rest of its URL. */
export interface Place {
  target: string;
  query?: string;
  path?: string;
}

export const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === "https:" ? 443 : 80));

export function urlOf({ target, query, path }: Place): URL {
  const url = new URL(target);
  if (path !== undefined) url.pathname = path;
  if (query) url.search = `?${query}`;
  return url;
}

/**
 * For a call whose path cannot be checked. One socket can carry http or https, so an `except` on this host and
 * port counts under either scheme. The kernel's `subtree` misses those, and any with a wildcard or no scheme.
 */
export function requireWholeOrigin(target: string, { except }: Scope): void {
  const url = new URL(target);
  if (url.pathname !== "/")
    throw new NucleusError("invalid", `the target of this call is an origin, such as ${url.origin}`);
  const origins = ["http", "https"].map((scheme) => `${scheme}://${url.hostname}:${portOf(url)}/`);
  const withoutPath = (entry: string) => entry.replace(/^((?:\w+:\/\/)?[^/]+).*$/, "$1");
  const inside = except.find((entry) => origins.some((each) => findCover("url", [withoutPath(entry)], each)));
  if (inside)
    throw new NucleusError(
      "denied",
      `this needs the whole of ${url.origin}, and the grant leaves out ${inside}`,
    );
}

/** Throws `denied` unless the caller could have named `place` itself. */
export function requireCovered({ target, path }: Place, held: Scope): void {
  if (!findCover("url", held.scope, target)) throw new NucleusError("denied", "the grant does not cover it");
  const carved = findCover("url", held.except, target);
  if (carved) throw new NucleusError("denied", `the grant leaves out ${carved}`);
  if (path !== undefined) requireWholeOrigin(target, held);
}
