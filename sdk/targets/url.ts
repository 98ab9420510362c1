import { NucleusError } from "../errors.ts";
import { pathCovers } from "./path.ts";

const invalid = (why: string) => new NucleusError("invalid", why);
const defaultPorts: Record<string, string> = { http: "80", https: "443" };
const canonicalForm = /^(?:(https?):\/\/)?(\*\.)?(\[[^\]]+\]|[^/:]+)(?::(\d+))?(.*)$/;

/** Servers disagree on what such a path means, so no target has one. */
export const ambiguousPath = /%(?![0-9a-f]{2})|%2f|%5c|%00|\/\/|\/(\.|%2e){1,2}(;|%3b)/i;

/** One spelling for each path, so that an `except` cannot be dodged with escapes. */
function canonicalPath(pathname: string): string {
  if (ambiguousPath.test(pathname)) {
    throw invalid(
      "servers disagree on what this path means (an escaped slash, an empty segment or a stray %)",
    );
  }
  return pathname.replace(/%[0-9a-f]{2}/gi, (escaped) => {
    const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
    return /[\w.~!$&'()*+,;=:@-]/.test(character) ? character : escaped.toUpperCase();
  });
}

function parse(raw: string): { scheme: string; host: string; port: string; path: string } {
  const url = URL.parse(raw);
  if (!url || !/^https?:$/.test(url.protocol)) throw invalid("it is not an http or https URL");
  if (url.username || url.password) throw invalid("a URL may not hold a user name or password");
  if (/[?#]/.test(raw)) throw invalid("a target has no query or fragment: pass the query in the arguments");
  const host = url.hostname.replace(/\.$/, "");
  if (!/^(\[[0-9a-f:]+\]|[\w-]+(\.[\w-]+)*)$/.test(host)) throw invalid("its host name is malformed");
  return { scheme: url.protocol, host, port: url.port && `:${url.port}`, path: canonicalPath(url.pathname) };
}

export function normaliseUrl(raw: string): string {
  const { scheme, host, port, path } = parse(raw);
  return `${scheme}//${host}${port}${path}`;
}

/** A scope entry may leave out the scheme (http and https both), and may begin its host with `*.`. */
export function normaliseUrlPattern(raw: string): string {
  const [, written = "", wildcard = "", rest = ""] = /^([a-z]+:\/\/)?(\*\.)?(.*)$/is.exec(raw) ?? [];
  const { scheme, host, port, path } = parse(`${written || "https://"}${rest}`);
  const prefix = path.replace(/\/$/, "");
  if (written) return `${scheme}//${wildcard}${host}${port}${prefix}`;
  // The parser drops a port that is its scheme's default, and here no scheme was written.
  return `${wildcard}${host}${port || parse(`http://${rest}`).port}${prefix}`;
}

function split(canonical: string) {
  const [, scheme, wildcard, host = "", port, path = ""] = canonicalForm.exec(canonical) ?? [];
  const schemes = scheme ? [scheme] : ["http", "https"];
  const endpoints = schemes.map((name) => `${name}:${port ?? defaultPorts[name]}`);
  return { endpoints, wildcard: wildcard !== undefined, host, path };
}

export function urlCovers(outerText: string, innerText: string): boolean {
  const outer = split(outerText);
  const inner = split(innerText);
  const sameHosts = outer.host === inner.host && outer.wildcard === inner.wildcard;
  return (
    (sameHosts || (outer.wildcard && inner.host.endsWith(`.${outer.host}`))) &&
    inner.endpoints.every((endpoint) => outer.endpoints.includes(endpoint)) &&
    pathCovers(outer.path, inner.path)
  );
}
