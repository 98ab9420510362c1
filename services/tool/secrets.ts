/** A tool's variables are taken for secrets. This guards against a slip, such as an error that quotes a key. */
import { spellingsOf } from "../../sdk/spellings.ts";

/** A shorter value is also ordinary text. */
const shortest = 12;

export type Secrets = ReturnType<typeof secretsIn>;

export function secretsIn(variables: Record<string, string | undefined>) {
  // The longest come first, or a value that holds another would keep its other part.
  const spellings = Object.entries(variables)
    .flatMap(([name, value = ""]) =>
      value.length < shortest ? [] : spellingsOf(value).map((text) => ({ name, text })),
    )
    // A URL drops line breaks and tabs, which may leave little.
    .filter(({ text }) => text.length >= shortest)
    .sort((a, b) => b.text.length - a.text.length);
  const strike = (whole: string) =>
    spellings.reduce((rest, { name, text }) => rest.replaceAll(text, `[${name}]`), whole);

  function revive(_key: string, value: unknown): unknown {
    if (typeof value === "string" || typeof value === "number") {
      const struck = strike(String(value));
      return struck === String(value) ? value : struck;
    }
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [strike(key), inner]));
  }

  return {
    struckOut<Value>(value: Value): Value {
      const json = spellings.length > 0 ? JSON.stringify(value) : undefined;
      return json === undefined ? value : JSON.parse(json, revive);
    },
  };
}
