/** Masks what goes into a memory, or to the model that extracts it. */
import { maskerWithKeys } from "../secrets/keys.ts";
import { keysOf } from "../secrets/own-keys.ts";
import type { Around } from "./place.ts";

const assigned = String.raw`[ \t]{0,20}[:=]\*{0,2}[ \t]{0,20}`;
const stated = String.raw`(?: (?:for|of|to)(?: \S{1,40}){1,4}?)?(?:(?: is| was| has been)? (?:changed|set|reset) to| is now| is| was|['’]s):? `;
const bare = String.raw`[^\s"'\x60]{3,}[^\s"'\x60.,;]`;
const inQuotes = String.raw`(?<=")[^"\n]{4,200}(?=")|(?<=')[^'\n]{4,200}(?=')`;

/** One of `words` as a variable, in a sentence or as a flag. */
const labelOf = (words: string) =>
  String.raw`(?:(?:${words})(?:_\w{1,30})?["'\x60*]{0,2}(?:${assigned}|${stated})|--[\w-]{0,30}?(?:${words}) )["'\x60]?`;
const after = (label: string, value = bare) => new RegExp(`(${label})(?!\\[masked)(${value})`, "gi");
const isMixed = (value: string) => /\d/.test(value) && /[a-z]/i.test(value);

/** secretlint knows vendors' tokens. People also just say a password, and a memory outlives its conversation. */
const labelled: [RegExp, (value: string, label: string) => boolean][] = [
  [after(String.raw`://[^\s:/@]{0,100}:`, String.raw`[^\s/@]{1,200}(?=@)`), () => true],
  [after("Authorization: Basic "), () => true],
  [
    after(labelOf("pass(?:word|wd|phrase)|pwd|[_-]pass"), `${inQuotes}|${bare}`),
    (value, label) => /\d/.test(value) || value.length >= (/[=:"'`*]\s*$/.test(label) ? 6 : 20),
  ],
  [
    after(String.raw`${labelOf("secret|token|(?:api|access|private)[ _-]?key")}|\bBearer `),
    (value) => (/\d/.test(value) ? isMixed(value) && value.length >= 6 : value.length >= 20),
  ],
  // Most keys are a table's or a cache's.
  [after(labelOf("key")), (value) => isMixed(value) && value.length >= 16],
];
const prefixed = /\bsk-(?=[\w-]{0,200}\d)[\w-]{20,}/g;

/** A variable's name, a placeholder and a path say where a secret is. */
const pointsAway = /^([<{~/]|\.\/|\$[({A-Z_]|\$[a-z_]+$|process\.env|os\.environ|[A-Z]+(_[A-Z]+)+$)/;

const withoutLabelled = (text: string) =>
  labelled.reduce(
    (rest, [pattern, isSecret]) =>
      rest.replace(pattern, (whole, label, value) =>
        !pointsAway.test(value) && isSecret(value, label) ? `${label}[masked: secret]` : whole,
      ),
    text,
  );

export type MaskText = (text: string) => Promise<string>;

export async function maskerFor(around: Around): Promise<MaskText> {
  const mask = await maskerWithKeys(keysOf(around));
  return async (text) => withoutLabelled((await mask(text)).replace(prefixed, "[masked: key]"));
}
