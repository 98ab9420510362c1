/** A tool's variables are taken for secrets. This guards against a slip, such as an error that quotes a key. */

/** A shorter value is also ordinary text. */
const shortest = 12;

export type Secrets = ReturnType<typeof secretsIn>;

export function secretsIn(variables: Record<string, string | undefined>) {
  const spellings = Object.entries(variables).flatMap(([name, value = ""]) =>
    value.length < shortest
      ? []
      : [JSON.stringify(value).slice(1, -1), encodeURIComponent(value)].map((text) => ({ name, text })),
  );
  return {
    struckOut<Value>(value: Value): Value {
      const json = spellings.length > 0 ? JSON.stringify(value) : undefined;
      if (json === undefined) return value;
      return JSON.parse(spellings.reduce((rest, { name, text }) => rest.replaceAll(text, `[${name}]`), json));
    },
  };
}
