/** Which key goes where, and striking keys out of what comes back. */
import { covers, normalisePattern } from "../../sdk/targets/index.ts";
import type { WebSettings } from "./interface.ts";

export type Header = [name: string, value: string];

/** The header of the narrowest entry that covers `target`. Plain http gets one only if the entry says so. */
export function credentialFor(
  target: string,
  { credentials = {} }: WebSettings,
  keys: ReadonlyMap<string, string>,
): Header | undefined {
  const fitting = Object.entries(credentials).flatMap(([written, entry]) => {
    const pattern = normalisePattern("url", /^https?:\/\//i.test(written) ? written : `https://${written}`);
    return covers("url", pattern, target) ? [{ ...entry, pattern, key: keys.get(written) }] : [];
  });
  const [best] = fitting.sort(
    (a, b) =>
      Number(a.pattern.includes("//*.")) - Number(b.pattern.includes("//*.")) ||
      b.pattern.length - a.pattern.length,
  );
  if (!best?.key) return undefined;
  const name = (best.header ?? "authorization").toLowerCase();
  return [name, (best.prefix ?? (name === "authorization" ? "Bearer " : "")) + best.key];
}

export type Striker = ReturnType<typeof createStriker>;

/** Each key becomes as many asterisks, so that a `content-length` stays true. */
export function createStriker(keys: Iterable<string>) {
  const spellings = (key: string) => {
    const inJson = JSON.stringify(key).slice(1, -1);
    const inHtml = key.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    return [
      key,
      encodeURIComponent(key),
      inHtml.replaceAll('"', "&quot;"),
      inJson,
      inJson.replaceAll("/", "\\/"),
    ];
  };
  const secrets = [...new Set([...keys].flatMap(spellings))].sort((a, b) => b.length - a.length);
  const text = (whole: string) =>
    secrets.reduce((struck, secret) => struck.replaceAll(secret, "*".repeat(secret.length)), whole);

  /**
   * A key is one word, so only the last word waits, and a live stream of lines flows. What waits must not
   * depend on whether it begins a key: a caller could then guess one, a character at a time.
   */
  function unfinished(part: string): number {
    const end = part.slice(-(secrets[0]?.length ?? 1));
    return end.length - end.search(/[!-~]*$/);
  }

  async function* bytes(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let held = "";
    for await (const chunk of body) {
      const part = text(held + chunk.toString("latin1"));
      const ready = part.length - unfinished(part);
      held = part.slice(ready);
      if (ready > 0) yield Buffer.from(part.slice(0, ready), "latin1");
    }
    if (held) yield Buffer.from(held, "latin1");
  }

  return { text, bytes };
}
