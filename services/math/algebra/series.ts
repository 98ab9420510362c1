/** Sums exp(T) v exactly, for a linear map T whose iterates on v end or become linearly dependent. */
import { Unknown } from "./errors.ts";
import { divide, exp } from "./functions.ts";
import * as O from "./operator.ts";
import { rootsOf } from "./roots.ts";
import * as S from "./scalar.ts";
import { cancel, isNonZero } from "./zero.ts";

type LinearMap = (operator: O.Operator) => O.Operator;

const maxOrder = 16;
const maxSize = 400;

/** The monic polynomial P of least degree with P(T) v = 0, by Gaussian elimination. */
function minimalPolynomial(map: LinearMap, start: O.Operator): S.Scalar[] {
  const rows: { key: string; pivot: S.Scalar; rest: O.Operator; polynomial: S.Scalar[] }[] = [];
  for (let iterate = start; rows.length <= maxOrder && O.sizeOf(iterate) <= maxSize; iterate = map(iterate)) {
    let rest = iterate;
    let polynomial = [...rows.map(() => S.zero), S.one];
    for (const row of rows) {
      const share = divide(rest.get(row.key)?.coefficient ?? S.zero, row.pivot);
      rest = O.subtract(rest, O.scale(row.rest, share));
      polynomial = polynomial.map((c, k) =>
        cancel(S.subtract(c, S.multiply(share, row.polynomial[k] ?? S.zero))),
      );
    }
    if (rest.size === 0) return polynomial;
    const [key, simplest] = [...rest].reduce((a, b) =>
      b[1].coefficient.size < a[1].coefficient.size ? b : a,
    );
    if (O.sizeOf(rest) > maxSize) break;
    rows.push({ key, pivot: simplest.coefficient, rest, polynomial });
  }
  throw new Unknown("the series of an exponential neither ends nor closes");
}

/** With P = t^k Q, exp is its Taylor polynomial below t^k, plus t^k times an interpolation at the roots of Q. */
export function exponentiate(map: LinearMap, start: O.Operator): O.Operator {
  const polynomial = minimalPolynomial(map, start);
  const order = polynomial.findIndex((c) => c.size > 0);
  const roots = rootsOf(polynomial.slice(order));
  const parts: O.Operator[] = [];
  const taylor: S.Scalar[] = [];
  let iterate = start;
  for (let k = 0, weight = S.one; k < order; k++, weight = S.multiply(weight, S.number(1, k))) {
    taylor.push(weight);
    parts.push(O.scale(iterate, weight));
    iterate = map(iterate);
  }
  for (const [index, root] of roots.entries()) {
    let projected = O.scale(iterate, divide(S.one, S.wholePower(root, order)));
    for (const other of roots.toSpliced(index, 1)) {
      const gap = S.subtract(root, other);
      if (!isNonZero(gap)) throw new Unknown("an exponential has a repeated eigenvalue");
      projected = O.scale(O.subtract(map(projected), O.scale(projected, other)), divide(S.one, gap));
    }
    const head = S.sum(taylor.map((weight, k) => S.multiply(weight, S.wholePower(root, k))));
    parts.push(O.scale(projected, S.subtract(exp(root), head)));
  }
  return O.add(...parts);
}

/** Parts of `operator` that commute with each other, so that each can be exponentiated alone. */
export function commutingParts(operator: O.Operator): O.Operator[] {
  if (operator.size > 64) return [operator];
  let parts: O.Operator[] = [];
  for (const product of operator.values()) {
    const term = O.fromProducts([product]);
    const linked = parts.filter((part) => O.commutator(part, term).size > 0);
    parts = [...parts.filter((part) => !linked.includes(part)), O.add(term, ...linked)];
  }
  return parts;
}

/** exp(A) B exp(-A). It keeps products, so it is worked out on each factor, where the series is shortest. */
export function conjugateBy(exponent: O.Operator, operator: O.Operator): O.Operator {
  return commutingParts(exponent).reduce((current, part) => {
    if (O.commutator(part, current).size === 0) return current;
    const flow = (start: O.Operator) => exponentiate((each) => O.commutator(part, each), start);
    const images = [...current.values()].map(({ coefficient, factors }) => {
      const letters = factors.flatMap(({ word: [p, q, r], ...at }) => [
        ...Array<O.Operator>(Math.abs(p)).fill(
          p ? flow(O.single({ ...at, word: [Math.sign(p), 0, 0] })) : O.identity,
        ),
        ...Array<O.Operator>(q).fill(q ? flow(O.single({ ...at, word: [0, 1, 0] })) : O.identity),
        ...Array<O.Operator>(r).fill(r ? flow(O.single({ ...at, word: [0, 0, 1] })) : O.identity),
      ]);
      return O.scale(O.product(letters), coefficient);
    });
    return O.add(...images);
  }, operator);
}
