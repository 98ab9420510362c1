/** Keeps the server's own keys out of its JSON, its log, and the bytes that go up and come down, even across two pieces. */
import { keysOf } from "../secrets/own-keys.ts";
import { keyFilesOf } from "../settings/file.ts";
import type { Settings } from "../settings/schema.ts";
import { Refusal } from "./refusal.ts";

export const keysIn = (settings: Settings): string[] => keysOf({ settings, keyFiles: keyFilesOf(settings) });

export const asInJson = (key: string): string => JSON.stringify(key).slice(1, -1);

export const withoutKeys = (keys: string[], json: string): string =>
  keys.reduce((text, key) => text.replaceAll(asInJson(key), "[a key]"), json);

export const jsonWithout = (keys: string[], value: unknown): string =>
  withoutKeys(keys, JSON.stringify(value));

const holdsKey = (what: string) =>
  new Refusal(
    "invalid",
    `${what} holds one of the server's keys, and the API takes none. Take it out, and tell the operator that it is known.`,
  );

/** `value` has been parsed, so no escape hides a key. */
export function refuseKeysIn(keys: string[], value: unknown): void {
  if (keys.length === 0) return;
  const json = JSON.stringify(value);
  if (keys.some((key) => json.includes(asInJson(key)))) throw holdsKey("this request");
}

const longestOf = (keys: string[]) => Math.max(1, ...keys.map((key) => Buffer.byteLength(key)));

/** Gives what to call with each piece of one upload or file. */
export function refusingKeys(keys: string[], what: string): (piece: Uint8Array) => void {
  const overlap = longestOf(keys) - 1;
  let tail = Buffer.alloc(0);
  return (piece) => {
    if (keys.length === 0) return;
    const bytes = Buffer.concat([tail, piece]);
    if (keys.some((key) => bytes.includes(key))) throw holdsKey(what);
    tail = bytes.subarray(Math.max(0, bytes.length - overlap));
  };
}

/** The stand-in is as long as the key, since a tar has promised each file's size. */
export async function* maskingKeys(keys: string[], pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  if (keys.length === 0) return yield* pieces;
  const overlap = longestOf(keys) - 1;
  let tail = Buffer.alloc(0);
  for await (const piece of pieces) {
    const bytes = Buffer.concat([tail, piece]);
    for (const key of keys)
      for (let at = bytes.indexOf(key); at >= 0; at = bytes.indexOf(key, at + 1))
        bytes.write("[a key]".padEnd(Buffer.byteLength(key), "*"), at);
    const cut = Math.max(0, bytes.length - overlap);
    tail = bytes.subarray(cut);
    if (cut > 0) yield bytes.subarray(0, cut);
  }
  if (tail.length > 0) yield tail;
}
