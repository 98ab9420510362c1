/** The values that a server is given, and their removal from whatever it says. */
import { spellingsOf } from "../../sdk/spellings.ts";
import { keyName, type McpValue } from "./interface.ts";

const hidden = "[hidden]";

/** A short value, such as `1` or `debug`, is also part of ordinary text, which hiding it would spoil. */
const shortest = (name: string) => (/key|token|secret|pass|auth/i.test(name) ? 4 : 8);

/** A server may repeat only the token of `Bearer TOKEN`, one line of a key, or one parameter of an address. */
function partsOf(value: string): string[] {
  const url = URL.parse(value);
  const inUrl = url ? [url.password, ...url.searchParams.values()] : [];
  const afterScheme = /\b(?:bearer|basic|token) +(\S+)$/i.exec(value)?.[1] ?? "";
  return [value, value.trim(), afterScheme, ...inUrl, ...value.split(/\r?\n/)];
}

export type Secrets = ReturnType<typeof createSecrets>;

export function createSecrets(keys: Record<string, string>) {
  const texts = Object.entries(keys).flatMap(([name, value]) =>
    partsOf(value)
      .filter((part) => part.trim().length >= shortest(name))
      .flatMap(spellingsOf)
      // A URL drops line breaks and tabs, which may leave little.
      .filter((text) => text.length >= shortest(name)),
  );
  const longestFirst = [...new Set(texts)].sort((a, b) => b.length - a.length);
  const pattern = texts.length > 0 ? new RegExp(longestFirst.map(RegExp.escape).join("|"), "g") : undefined;

  /** Call it before a text is cut, or half of a secret would be left. */
  const hide = (text: string): string => (pattern ? text.replace(pattern, hidden) : text).toWellFormed();

  function hideIn(value: unknown): unknown {
    if (typeof value === "string") return hide(value);
    if (typeof value === "number") return hide(String(value)) === String(value) ? value : hidden;
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(hideIn);
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [hide(key), hideIn(inner)]));
  }

  return {
    hide,
    /** The same for JSON, whose depth the caller has checked. */
    hideIn: <Value>(value: Value) => hideIn(value) as Value,
    /** What the option at `at` stands for. */
    reveal: (value: McpValue, ...at: (string | number)[]): string =>
      typeof value === "string" ? value : (keys[keyName(...at)] ?? ""),
  };
}
