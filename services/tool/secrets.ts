/** A tool's variables are taken for secrets. This guards against a slip, such as an error that quotes a key. */

/** A shorter value is also ordinary text. */
const shortest = 12;

const spellingsOf = (value: string) => [
  value,
  JSON.stringify(value).slice(1, -1),
  // The three ways into a query each escape other characters.
  encodeURIComponent(value),
  String(new URLSearchParams({ "": value })).slice(1),
  Object.assign(new URL("http://host"), { search: `?${value}` }).search.slice(1),
];

export type Secrets = ReturnType<typeof secretsIn>;

export function secretsIn(variables: Record<string, string | undefined>) {
  // The longest come first, or a value that holds another would keep its other part.
  const spellings = Object.entries(variables)
    .flatMap(([name, value = ""]) =>
      value.length < shortest ? [] : [...new Set(spellingsOf(value))].map((text) => ({ name, text })),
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
