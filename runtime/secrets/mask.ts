/** The one path from recorded data to a reader: every string in it is scanned, and each secret is masked. */
import { previewLength } from "../../kernel/audit/payload.ts";
import { createScanner, type Span } from "./scan.ts";

export interface Finding {
  /** The keys and indexes that lead to it. */
  path: string[];
  rule: string;
  secret: string;
}

const [shortestSecret, maxRemembered, maxCached] = [10, 64, 8 << 20];

/** Some secrets are known only by their label. */
const labelOf = (key: string) => (/key$|token$/i.test(key) ? `${key.slice(-40)}=` : "");

/** A guest can label any text a secret, so only one that looks random is also masked where it stands alone. */
const looksRandom = (text: string) =>
  /^[\da-f-]{32,}$/.test(text) ||
  (/^[\w+/=-]{16,}$/.test(text) && [/[a-z]/, /[A-Z]/].every((kind) => kind.test(text)));

/** Names of fields, and the fields that say who did what and in which run. */
const neverRecalled = new Set(["", "run", "process", "for", "prev", "service", "op", "fingerprint"]);

/** No rule knows the first half of a token, so a preview loses the word in which it was cut. */
function withoutCutWord(preview: string): string {
  if (preview.length < previewLength) return preview;
  const word = preview.split(/[\s"'\\]/).at(-1) ?? "";
  return word.length < shortestSecret ? preview : `${preview.slice(0, 4 - word.length)}…`;
}

/** Copies only what `change` changes. It sees keys too. */
export function mapText(
  value: unknown,
  change: (text: string, key: string, path: string[]) => string,
  path: string[] = [],
): unknown {
  if (typeof value === "string") return change(value, path.at(-1) || "value", path);
  if (typeof value !== "object" || value === null) return value;
  // No message can nest so deep, so only a forged record does.
  if (path.length > 128) return "[nested too deep]";
  const entries = Object.entries(value);
  let changed = false;
  for (const entry of entries) {
    const [key, inner] = entry;
    entry[0] = change(key, "", path);
    path.push(entry[0]);
    entry[1] = mapText(inner, change, path);
    path.pop();
    changed ||= entry[0] !== key || entry[1] !== inner;
  }
  if (!changed) return value;
  return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
}

export async function createMasker() {
  const scan = await createScanner();
  const cache = new Map<string, Span[]>();
  /** The latest secrets, so that one found by its label is also masked where it stands alone. */
  const remembered = new Map<string, string>();
  let cached = 0;

  async function learn(value: unknown): Promise<void> {
    if (cached > maxCached) cache.clear();
    if (cache.size === 0) cached = 0;
    const fresh = new Set<string>();
    mapText(value, (text, key) => {
      if (text.length >= shortestSecret && !cache.has(labelOf(key) + text)) fresh.add(labelOf(key) + text);
      return text;
    });
    const texts = [...fresh];
    for (const [index, spans] of (await scan(texts)).entries()) {
      const text = texts[index] ?? "";
      cache.set(text, spans);
      cached += text.length;
      for (const { start, end, rule } of spans) {
        if (looksRandom(text.slice(start, end))) remembered.set(text.slice(start, end), rule);
        if (remembered.size > maxRemembered) remembered.delete(remembered.keys().next().value ?? "");
      }
    }
  }

  function hide(text: string, key: string, found: (rule: string, secret: string) => void): string {
    const label = labelOf(key);
    let [masked, from] = ["", 0];
    for (const { start, end, rule } of cache.get(label + text) ?? []) {
      const at = Math.max(0, start - label.length);
      masked += `${text.slice(from, at)}[masked: ${rule}]`;
      from = Math.max(at, end - label.length);
      found(rule, text.slice(at, from));
    }
    masked += (key === "preview" ? withoutCutWord(text) : text).slice(from);
    for (const [secret, rule] of neverRecalled.has(key) ? [] : remembered) {
      if (!masked.includes(secret)) continue;
      masked = masked.replaceAll(secret, `[masked: ${rule}]`);
      found(rule, secret);
    }
    return masked;
  }

  let turn: Promise<unknown> = Promise.resolve();

  /** Takes JSON data. Many records in one array cost far less than each by itself. */
  return function mask<Value>(value: Value, onFinding?: (finding: Finding) => void): Promise<Value> {
    // One at a time, as a second could empty the cache under the first.
    const masked = turn.then(async () => {
      await learn(value);
      return mapText(value, (text, key, path) =>
        text.length < shortestSecret
          ? text
          : hide(text, key, (rule, secret) => onFinding?.({ path: [...path], rule, secret })),
      ) as Value;
    });
    turn = masked.catch(() => {});
    return masked;
  };
}

export type Mask = Awaited<ReturnType<typeof createMasker>>;
