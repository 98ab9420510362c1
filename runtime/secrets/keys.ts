import { createMasker } from "./mask.ts";
import { shortestKey } from "./own-keys.ts";

export const maskedKey = "[masked: key]";

/** Also masks these exact keys, since one of the person's own server fits no pattern. Takes JSON data. */
export async function maskerWithKeys(keys: (string | undefined)[]) {
  const mask = await createMasker();
  const inJson = keys
    .map((key = "") => JSON.stringify(key.trim()).slice(1, -1))
    .filter(({ length }) => length >= shortestKey);
  const without = (json: string) => inJson.reduce((rest, key) => rest.replaceAll(key, maskedKey), json);
  return <Value>(value: Value): Promise<Value> =>
    mask(inJson.length === 0 ? value : JSON.parse(without(JSON.stringify(value))));
}
