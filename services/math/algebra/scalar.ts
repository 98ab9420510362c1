/** Commuting coefficients: sums of rational multiples of products of atoms to rational powers. */
import { tooLarge } from "./errors.ts";
import * as Q from "./rational.ts";

export interface Atom {
  /** Equal atoms have equal text. */
  readonly text: string;
  /**
   * A `surd` is a prime or -1, and a `turn` is exp(i*pi/12). A `group` is any other base of a root or a
   * denominator, and is never zero. A `level` is a quantum number, so it takes only discrete values.
   */
  readonly kind: "symbol" | "level" | "pi" | "surd" | "turn" | "group" | "exp";
  readonly domain: "positive" | "real" | "complex";
  /** Whole powers of the atom are multiplied out as this, and negative ones as `inverse` if it has one. */
  readonly base?: Scalar;
  readonly inverse?: Scalar;
  /** Of an `exp`: one term, with coefficient 1. */
  readonly argument?: Scalar;
  /** Of a `level` that is never negative: its smallest value. */
  readonly least?: number;
}

export type Power = readonly [atom: Atom, exponent: Q.Rational];

export interface Term {
  readonly factor: Q.Rational;
  /** Sorted by text. */
  readonly powers: readonly Power[];
}

/** No term is zero, but a sum may be: see `zero.ts`. */
export type Scalar = ReadonlyMap<string, Term>;

export const maxExponent = 200n;
const maxProducts = 100_000;

export const zero: Scalar = new Map();
export const rational = (factor: Q.Rational): Scalar =>
  factor.n ? new Map([["", { factor, powers: [] }]]) : zero;
export const number = (n: bigint | number, d: bigint | number = 1n) => rational(Q.ratio(n, d));
export const one = number(1);

export function asRational(value: Scalar): Q.Rational | undefined {
  if (value.size === 0) return Q.ratio(0);
  return value.size === 1 ? value.get("")?.factor : undefined;
}

export const onlyTerm = (value: Scalar) => (value.size === 1 ? value.values().next().value : undefined);

function addInto(total: Map<string, Term>, value: Scalar): void {
  for (const [key, term] of value) {
    const before = total.get(key);
    const factor = before ? Q.plus(before.factor, term.factor) : term.factor;
    if (factor.n) total.set(key, { factor, powers: term.powers });
    else total.delete(key);
  }
}

export function sum(values: Iterable<Scalar>): Scalar {
  const total = new Map<string, Term>();
  for (const value of values) addInto(total, value);
  return total;
}

export function scale(value: Scalar, by: Q.Rational): Scalar {
  if (!by.n) return zero;
  return new Map(value.entries().map(([key, term]) => [key, { ...term, factor: Q.times(term.factor, by) }]));
}

export const add = (...values: Scalar[]) => sum(values);
export const negate = (value: Scalar) => scale(value, Q.ratio(-1));
export const subtract = (a: Scalar, b: Scalar) => add(a, negate(b));

/** The product of `powers`, which may repeat and be in any order. */
export function monomial(powers: readonly Power[], factor = Q.ratio(1)): Scalar {
  const merged = new Map<string, Power>();
  for (const [atom, exponent] of powers) {
    const before = merged.get(atom.text);
    merged.set(atom.text, [atom, before ? Q.plus(before[1], exponent) : exponent]);
  }
  const kept: Power[] = [];
  const expanded: Scalar[] = [];
  for (const [atom, exponent] of merged.values()) {
    const whole = Q.floor(exponent);
    const base = whole < 0n ? atom.inverse : atom.base;
    const rest = base && whole ? Q.plus(exponent, Q.ratio(-whole)) : exponent;
    if (base && whole) expanded.push(wholePower(base, Q.magnitude(whole)));
    if (rest.n) kept.push([atom, rest]);
  }
  kept.sort(([a], [b]) => (a.text < b.text ? -1 : 1));
  const key = kept.map(([atom, exponent]) => `${atom.text}^${Q.show(exponent)}`).join(" ");
  return multiply(new Map([[key, { factor, powers: kept }]]), ...expanded);
}

export const fromAtom = (atom: Atom, exponent = Q.ratio(1)) => monomial([[atom, exponent]]);

function multiplyTwo(a: Scalar, b: Scalar): Scalar {
  const [left, right] = [asRational(a), asRational(b)];
  if (right) return right.n === right.d ? a : scale(a, right);
  if (left) return left.n === left.d ? b : scale(b, left);
  if (a.size * b.size > maxProducts) throw tooLarge("a coefficient");
  const total = new Map<string, Term>();
  for (const s of a.values()) {
    for (const t of b.values())
      addInto(total, monomial([...s.powers, ...t.powers], Q.times(s.factor, t.factor)));
  }
  return total;
}

export const multiply = (first: Scalar = one, ...rest: Scalar[]): Scalar => rest.reduce(multiplyTwo, first);

export function wholePower(base: Scalar, exponent: bigint | number): Scalar {
  if (exponent > maxExponent) throw tooLarge(`a power above ${maxExponent}`);
  let result = one;
  for (let left = Number(exponent); left > 0; left--) {
    if (result.size * base.size * left > maxProducts) throw tooLarge("a power of a sum");
    result = multiplyTwo(result, base);
  }
  return result;
}

/** Replaces each power of an atom. */
export const substitute = (value: Scalar, image: (power: Power) => Scalar): Scalar =>
  sum(value.values().map((term) => multiply(rational(term.factor), ...term.powers.map(image))));

/** Every atom, inner ones too, each before those that it is made of. */
export function atomsOf(value: Scalar): Atom[] {
  const found = new Map<string, Atom>();
  const visit = (scalar: Scalar = zero) => {
    for (const [atom] of scalar.values().flatMap((term) => term.powers)) {
      if (found.has(atom.text)) continue;
      visit(atom.argument ?? atom.base);
      found.set(atom.text, atom);
    }
  };
  visit(value);
  return [...found.values()].reverse();
}

export const exponentOf = (term: Term, atom: Atom): Q.Rational =>
  term.powers.find(([other]) => other.text === atom.text)?.[1] ?? Q.ratio(0);

export const lowestExponent = (value: Scalar, atom: Atom): Q.Rational =>
  value
    .values()
    .map((term) => exponentOf(term, atom))
    .reduce((a, b) => (Q.less(a, b) ? a : b));

export const isConstant = (value: Scalar) =>
  atomsOf(value).every(({ kind }) => kind !== "symbol" && kind !== "level");

export const surd = (n: bigint): Atom => ({
  text: `${n}`,
  kind: "surd",
  domain: n < 0n ? "complex" : "positive",
  base: number(n),
  inverse: number(1, n),
});

export const i = fromAtom(surd(-1n), Q.ratio(1, 2));
export const pi = fromAtom({ text: "pi", kind: "pi", domain: "positive" });
