/** Small values of a type, as Lean terms. */
import type { Desk, Variable } from "./desk.ts";

const plain: Record<string, string[]> = {
  Nat: ["0", "1", "2", "3", "4", "5", "7"],
  Int: ["0", "1", "(-1)", "2", "(-2)", "3", "(-5)"],
  Bool: ["false", "true"],
};

export const canonical = (type: string): string => type.replaceAll("ℕ", "Nat").replaceAll("ℤ", "Int");
export const isNumber = (type: string): boolean => ["Nat", "Int"].includes(canonical(type));
export const elementOf = (type: string): string | undefined => /^List \(?(.+?)\)?$/.exec(type)?.[1];

/** A fixed sequence that looks random, so that a search can be repeated. */
export function picker(): <Item>(items: Item[]) => Item | undefined {
  let state = 1;
  return (items) => {
    state = (state * 48271) % 2147483647;
    return items[(state >> 4) % items.length];
  };
}

/** Each constructor's fields are read off the goals that `cases` leaves. */
async function ofInductive(desk: Desk, type: string, within: string[]): Promise<string[]> {
  const [whole, split] = await desk.attempt(["by sorry", "by cases x <;> sorry"], {
    statement: `(x : ${type}) : False`,
  });
  const names = whole?.goals[0]?.context.at(-1)?.constructors ?? [];
  if (split?.goals.length !== names.length) return [];
  const known = new Map<string, string[]>([[type, []]]);
  const fields = split.goals.map(({ context }) => context.map((field) => canonical(field.type)));
  for (const field of fields.flat())
    if (!known.has(field)) known.set(field, await samplesOf(desk, field, [...within, type]));
  const pick = picker();
  for (let round = 0; round < 9; round++) {
    const made = names.flatMap((name, index) => {
      const args = (fields[index] ?? []).map((field) => pick(known.get(field) ?? []));
      return args.includes(undefined)
        ? []
        : `(${[`.${name.split(".").at(-1)}`, ...args].join(" ")} : ${type})`;
    });
    known.set(type, [...new Set([...(known.get(type) ?? []), ...made.filter(({ length }) => length < 400)])]);
  }
  return (known.get(type) ?? []).slice(0, 10);
}

/** None for a type that it cannot make, such as a function's. */
export async function samplesOf(desk: Desk, written: string, within: string[] = []): Promise<string[]> {
  const type = canonical(written);
  if (Object.hasOwn(plain, type)) return plain[type] ?? [];
  const element = elementOf(type);
  if (element) {
    const values = await samplesOf(desk, element, within);
    const shapes = [[], [0], [1], [1, 2], [2, 1], [1, 1], [3, 0, 2], [0, 2, 4], [4, 1, 3, 1]];
    return values.length > 0
      ? shapes.map((shape) => `[${shape.map((at) => values[at % values.length]).join(", ")}]`)
      : [];
  }
  const isOwn = desk.problem.definitions.some(
    ({ kind, name }) => kind === "inductive" && name.split(".").at(-1) === type.split(".").at(-1),
  );
  return isOwn && !within.includes(type) ? ofInductive(desk, type, within) : [];
}

export interface Sampled extends Variable {
  values: string[];
}

/** Values for each of the goal's variables, with about `most` combinations. Nothing if one has none. */
export async function sampled(desk: Desk, most: number): Promise<Sampled[] | undefined> {
  const each = Math.max(2, Math.floor(most ** (1 / desk.variables.length)));
  const all: Sampled[] = [];
  for (const variable of desk.variables)
    all.push({ ...variable, values: (await samplesOf(desk, variable.type)).slice(0, each) });
  return all.length <= 8 && all.every(({ values }) => values.length > 0) ? all : undefined;
}

/** A `Bool`: whether `test` holds for every combination of these values. */
export const forAll = (variables: Sampled[], test: string): string =>
  variables.reduceRight(
    (inner, { name, type, values }) =>
      `([${values.join(", ")}] : List (${type})).all fun ${name} => ${inner}`,
    test,
  );
