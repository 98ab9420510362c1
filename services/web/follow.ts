/** A GET that follows redirects. Each hop is checked as if the caller had named it. */
import { failureOf, messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Header } from "./credentials.ts";
import { exchange, headerOf, type Reply } from "./exchange.ts";
import { callFor, type Redirect, redirectStatuses } from "./interface.ts";
import { type Place, requireCovered, urlOf } from "./scope.ts";
import { explained, type Visit } from "./visit.ts";

export const asking = (accept: string): Header[] => [
  ["user-agent", "Mozilla/5.0 (compatible; Nucleus)"],
  ["accept", accept],
  ["accept-encoding", "gzip, br"],
];

function placeAfter(from: URL, location: string): Place {
  // Node reads a header as Latin-1, and servers write this one in UTF-8.
  const written = Buffer.from(location, "latin1").toString();
  try {
    return callFor(new URL(written, from).href);
  } catch (error) {
    throw new NucleusError("failed", `${from} redirects to what cannot be fetched: ${messageOf(error)}`);
  }
}

export async function follow(start: Place, accept: string, visit: Visit): Promise<Reply & { url: string }> {
  const get = (place: Place) => {
    requireCovered(place, visit);
    return exchange(place, { method: "GET", headers: asking(accept), decode: true }, visit);
  };

  let url = urlOf(start);
  let reply = await get(start);
  for (let hops = 0; ; hops++) {
    const location = redirectStatuses.includes(reply.status) && headerOf(reply, "location");
    if (!location) return { ...reply, url: url.href };
    reply.close();
    if (hops === visit.settings.maxRedirects) {
      const message = `${start.target} redirects more than ${hops} times. The web setting "maxRedirects" sets this limit`;
      throw new NucleusError("limit", message);
    }
    const [from, place] = [url, placeAfter(url, location)];
    url = urlOf(place);
    try {
      reply = await get(place);
    } catch (error) {
      if (failureOf(error).code === "denied") {
        await visit.emit({ redirect: url.href } satisfies Redirect);
        throw new NucleusError("denied", `${from} redirects to ${url}: ${messageOf(error)}`);
      }
      visit.reach(place.target);
      throw explained(error, place.target);
    }
    visit.reach(place.target);
  }
}

/** Counts what has been decompressed, so a small reply cannot swell past the limit. */
export async function* limited(
  body: AsyncIterable<Buffer>,
  limit: "maxPageBytes" | "maxDownloadBytes",
  { settings, target }: Visit,
): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > settings[limit]) {
      const message = `${target} has more than ${settings[limit]} bytes. The web setting "${limit}" sets this limit`;
      throw new NucleusError("limit", message);
    }
    yield chunk;
  }
}
