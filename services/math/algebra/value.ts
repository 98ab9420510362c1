/** What an expression stands for: polynomials, each times the exponentials that could not be summed. */
import { tooLarge, Unknown } from "./errors.ts";
import { exp as scalarExp } from "./functions.ts";
import * as O from "./operator.ts";
import * as S from "./scalar.ts";
import { commutingParts, conjugateBy, exponentiate } from "./series.ts";
import { isNonZero } from "./zero.ts";

export interface Part {
  readonly polynomial: O.Operator;
  /** The A of each exp(A) that stands to the right of the polynomial. */
  readonly exponents: readonly O.Operator[];
}

/** No two parts have the same exponents, and none is known to be zero. */
export type Value = readonly Part[];

const maxParts = 64;
const maxExponents = 16;

export const of = (polynomial: O.Operator): Value => (polynomial.size ? [{ polynomial, exponents: [] }] : []);
export const constant = (value: S.Scalar) => of(O.constant(value));

export function asOperator([first, ...rest]: Value): O.Operator | undefined {
  if (!first) return O.constant(S.zero);
  return rest.length === 0 && first.exponents.length === 0 ? first.polynomial : undefined;
}

export function asScalar(value: Value): S.Scalar | undefined {
  const operator = asOperator(value);
  return operator && O.asScalar(operator);
}

const areAlike = ({ exponents: a }: Part, { exponents: b }: Part) =>
  a.length === b.length && a.every((exponent, k) => O.subtract(exponent, b[k] ?? O.identity).size === 0);

export function add(...values: Value[]): Value {
  const sums: [Part, ...Part[]][] = [];
  for (const part of values.flat()) {
    const alike = sums.find(([first]) => areAlike(first, part));
    if (alike) alike.push(part);
    else if (sums.push([part]) > maxParts) throw tooLarge("a sum of exponentials");
  }
  return sums
    .map((parts) => ({ ...parts[0], polynomial: O.add(...parts.map((part) => part.polynomial)) }))
    .filter(({ polynomial }) => polynomial.size > 0);
}

export const scale = (value: Value, by: S.Scalar): Value =>
  add(value.map((part) => ({ ...part, polynomial: O.scale(part.polynomial, by) })));
export const subtract = (a: Value, b: Value) => add(a, scale(b, S.number(-1)));

/** exp(A) exp(B) is exp(A + B) exp([A, B]/2) if [A, B] is a number. */
function append({ polynomial, exponents }: Part, exponent: O.Operator): Part {
  const last = exponents.at(-1);
  const bracket = last && O.asScalar(O.commutator(last, exponent));
  if (exponents.length >= maxExponents) throw tooLarge("a product of exponentials");
  if (!last || !bracket) return { polynomial, exponents: [...exponents, exponent] };
  const merged = O.add(last, exponent);
  const phase = scalarExp(S.multiply(bracket, S.number(1, 2)));
  const rest = { polynomial: O.scale(polynomial, phase), exponents: exponents.slice(0, -1) };
  return merged.size > 0 ? append(rest, merged) : rest;
}

export function multiply(left: Value, right: Value, wick = false): Value {
  const parts = left.flatMap(({ polynomial, exponents }) =>
    right.map((other) => {
      const moved = exponents.reduceRight(
        (operator, exponent) => conjugateBy(exponent, operator),
        other.polynomial,
      );
      return other.exponents.reduce(append, { polynomial: O.multiply(polynomial, moved, wick), exponents });
    }),
  );
  return add(parts);
}

const isFiniteDimensional = (operator: O.Operator) =>
  operator
    .values()
    .every(({ factors }) =>
      factors.every(({ site }) => site.kind === "fermion" || site.twiceSpin !== undefined),
    );

export function exp(exponent: O.Operator): Value {
  const summed: O.Operator[] = [];
  const kept: O.Operator[] = [];
  for (const part of commutingParts(exponent)) {
    try {
      if (isFiniteDimensional(part)) summed.push(exponentiate((each) => O.multiply(part, each), O.identity));
      else kept.push(part);
    } catch (error) {
      if (!(error instanceof Unknown)) throw error;
      kept.push(part);
    }
  }
  return [{ polynomial: O.product(summed), exponents: kept.length > 0 ? [O.add(...kept)] : [] }];
}

export const adjoint = (value: Value): Value =>
  add(
    ...value.map(({ polynomial, exponents }) =>
      multiply(
        [{ polynomial: O.identity, exponents: exponents.map(O.adjoint).reverse() }],
        of(O.adjoint(polynomial)),
      ),
    ),
  );

export const sizeOf = (value: Value) =>
  value.reduce((total, { polynomial }) => total + O.sizeOf(polynomial), 0);

const hasNonZeroTerm = (operator: O.Operator) =>
  operator.values().some(({ coefficient }) => isNonZero(coefficient));

const isDisplacement = (exponent: O.Operator) =>
  exponent
    .values()
    .every(
      ({ factors: [first, second] }) =>
        first && !second && O.degreeOf(first) === 1 && ["boson", "pair"].includes(first.site.kind),
    );

/**
 * An exponential is invertible, so one part is non-zero if its polynomial is. Parts with distinct displacements
 * cannot cancel. Others can: exp(2*i*pi*N) is 1.
 */
export function isProvablyNonZero(value: Value): boolean {
  const shifts = value.map(({ exponents }) => O.add(...exponents));
  const areIndependent =
    value.every(({ exponents }) => exponents.length <= 1) &&
    shifts.every(
      (a, k) => isDisplacement(a) && shifts.slice(0, k).every((b) => hasNonZeroTerm(O.subtract(a, b))),
    );
  return (value.length === 1 || areIndependent) && value.some(({ polynomial }) => hasNonZeroTerm(polynomial));
}
