/** The last check that none of the server's own keys passes through the API's JSON or its log. */
import { Refusal } from "../runtime/hosting/refusal.ts";

const asInJson = (key: string) => JSON.stringify(key).slice(1, -1);

export const withoutKeys = (keys: string[], json: string): string =>
  keys.reduce((text, key) => text.replaceAll(asInJson(key), "[a key]"), json);

export const jsonWithout = (keys: string[], value: unknown): string =>
  withoutKeys(keys, JSON.stringify(value));

/** `value` has been parsed, so no escape hides a key. */
export function refuseKeysIn(keys: string[], value: unknown): void {
  if (keys.length === 0) return;
  const json = JSON.stringify(value);
  if (keys.some((key) => json.includes(asInJson(key))))
    throw new Refusal(
      "invalid",
      "this request holds one of the server's keys, and the API takes none. Take it out, and tell the operator that it is known.",
    );
}
