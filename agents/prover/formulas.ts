/** Finds the smallest formula that has given values at every test point. */
import { elementOf, isNumber } from "./samples.ts";

/** A value of the problem's own types is a hash. */
export type Value = bigint | string | Value[];

export interface Term {
  text: string;
  type: string;
  /** One for each test point. */
  values: Value[];
}

export function parseValue(printed: string, type: string): Value {
  if (isNumber(type)) return /^-?\d+$/.test(printed) ? BigInt(printed) : printed;
  const element = elementOf(type);
  if (element !== "Nat" && element !== "Int" && element !== "Bool") return printed;
  return (printed.match(/[-\w]+/g) ?? []).map((item) => parseValue(item, element));
}

const show = (value: Value): string => (Array.isArray(value) ? `[${value.map(show)}]` : String(value));
const keyOf = ({ type, values }: Term) => `${type} ${show(values)}`;
export const grouped = (text: string): string => (/^[^ ]*$|^\[[^[\]]*\]$/.test(text) ? text : `(${text})`);

const number = (value?: Value) => (typeof value === "bigint" ? value : 0n);
const list = (value?: Value) => (Array.isArray(value) ? value : []);
const isList = ({ values }: Term) => Array.isArray(values[0]);

/** What can be seen of a list. */
export function viewsOf(term: Term): Term[] {
  if (!isList(term)) return [];
  const view = (name: string, type: string, of: (items: Value[]) => Value): Term => ({
    ...{ text: `${grouped(term.text)}.${name}`, type },
    values: term.values.map((value) => of(list(value))),
  });
  const element = elementOf(term.type) ?? "";
  return [
    view("length", "Nat", (items) => BigInt(items.length)),
    view("reverse", term.type, (items) => items.toReversed()),
    ...(element === "Bool"
      ? []
      : [view("sum", element, (items) => items.map(number).reduce((a, b) => a + b, 0n))]),
  ];
}

/** `variables` have small values, so these stay small too. */
export function powersOf(variables: Term[]): Term[] {
  const exponents = variables.filter(({ type }) => type === "Nat");
  return exponents.flatMap((exponent) => {
    const two = { text: "2", type: "Nat", values: exponent.values.map(() => 2n) };
    return [two, ...variables.filter((base) => isNumber(base.type) && base !== exponent)].map((base) => ({
      ...{ text: `${base.text} ^ ${exponent.text}`, type: base.type },
      values: base.values.map((value, index) => number(value) ** number(exponent.values[index])),
    }));
  });
}

function joined(a: Term, b: Term): Term[] {
  const join = (sign: string, of: (x?: Value, y?: Value) => Value): Term => ({
    ...{ text: `${grouped(a.text)} ${sign} ${grouped(b.text)}`, type: b.type },
    values: a.values.map((value, index) => of(value, b.values[index])),
  });
  if (isList(b) && elementOf(b.type) === a.type) return [join("::", (x = "", y) => [x, ...list(y)])];
  if (a.type !== b.type) return [];
  if (isList(a)) return [join("++", (x, y) => [...list(x), ...list(y)])];
  if (!isNumber(a.type)) return [];
  return [
    join("+", (x, y) => number(x) + number(y)),
    join("*", (x, y) => number(x) * number(y)),
    ...(a.type === "Int" ? [join("-", (x, y) => number(x) - number(y))] : []),
  ];
}

/** It has at most three of `atoms`, their views, and small constants. */
export function formulaFor(wanted: Term, atoms: Term[]): string | undefined {
  const constants = isNumber(wanted.type) ? [0n, 1n, 2n] : [];
  const leaves = [
    ...atoms,
    ...constants.map((value) => ({
      text: String(value),
      type: wanted.type,
      values: wanted.values.map(() => value),
    })),
    ...atoms.flatMap(viewsOf),
  ]
    .filter(({ type }) => type === wanted.type || type === elementOf(wanted.type))
    .slice(0, 24);
  const key = keyOf(wanted);
  const among = (terms: Term[]) =>
    terms.find((term) => show(term.values[0] ?? "") === show(wanted.values[0] ?? "") && keyOf(term) === key)
      ?.text;
  const pairs = leaves.flatMap((a) => leaves.flatMap((b) => joined(a, b)));
  let found = among(leaves) ?? among(pairs);
  for (const leaf of leaves)
    found ??= among(pairs.flatMap((pair) => [...joined(pair, leaf), ...joined(leaf, pair)]));
  return found;
}

/** Whether the members of a list are just those of `parts`, which are lists and single items. */
export const hasMembersOf = (whole: Term, parts: Term[]): boolean =>
  whole.values.every((value, index) => {
    const members = (items: Value[]) => String([...new Set(items.map(show))].sort());
    return members(list(value)) === members(parts.flatMap(({ values }) => values[index] ?? []));
  });
