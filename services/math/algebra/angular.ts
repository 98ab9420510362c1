/**
 * Angular momentum. The word [k, b, c] is J_+^k J_z^b (J^2)^c, with J_-^-k for a negative k. These are a basis
 * of the enveloping algebra of su(2), so a sum of them is zero only if it is zero for every j.
 */
import * as S from "./scalar.ts";
import { type Combination, letter, type Site, type Word } from "./sites.ts";

function collect(terms: Combination): Combination {
  const total = new Map<string, Combination[number]>();
  for (const [factor, word] of terms) {
    total.set(`${word}`, [S.add(total.get(`${word}`)?.[0] ?? S.zero, factor), word]);
  }
  return [...total.values()].filter(([factor]) => factor.size > 0);
}

/** Multiplies on the right by J_z + `shift`. */
const timesLinear = (terms: Combination, shift: S.Scalar): Combination =>
  collect(
    terms.flatMap(
      ([factor, [k, b, c]]): Combination => [
        [factor, [k, b + 1, c]],
        [S.multiply(factor, shift), [k, b, c]],
      ],
    ),
  );

const scaled = (terms: Combination, by: S.Scalar): Combination =>
  terms.map(([factor, word]) => [S.multiply(factor, by), word]);

function remembered(multiply: Site["multiply"]): Site["multiply"] {
  const known = new Map<string, Combination>();
  return (left, right) => {
    const product = known.get(`${left} ${right}`) ?? multiply(left, right);
    known.set(`${left} ${right}`, product);
    return product;
  };
}

export function angular(name: string, unit: S.Scalar, twiceSpin?: number): Site {
  const units = (n: number, d = 1) => S.multiply(unit, S.number(n, d));

  /** For a fixed j, J^2 is a number, and J_+^k times the product of J_z - m over the m that it keeps is zero. */
  function reduce(terms: Combination, spin: number): Combination {
    const casimir = S.multiply(units(spin, 2), units(spin + 2, 2));
    let result = collect(terms.map(([f, [k, b, c]]) => [S.multiply(f, S.wholePower(casimir, c)), [k, b, 0]]));
    for (;;) {
      const excess = result
        .filter(([, [k, b]]) => Math.abs(k) + b > spin)
        .sort(([, v], [, w]) => w[1] - v[1])[0];
      if (!excess) return result;
      const [factor, [k, b]] = excess;
      const kept = Math.max(spin + 1 - Math.abs(k), 0);
      let vanishing: Combination = [[S.negate(factor), [k, b - kept, 0]]];
      for (let step = 0; step < kept; step++) {
        vanishing = timesLinear(vanishing, units(k < 0 ? 2 * step - spin : spin - 2 * step, 2));
      }
      result = collect([...result, ...vanishing]);
    }
  }

  function multiply([k, b, c]: Word, [l, e, f]: Word): Combination {
    let terms: Combination = [[S.one, [k + l, e, c + f]]];
    // J_z J_+ = J_+ (J_z + hbar)
    for (let count = 0; count < b; count++) terms = timesLinear(terms, units(l));
    // J_- J_+ = J^2 - J_z (J_z + hbar), which then moves past the ladder operators to its right.
    const sign = Math.sign(l);
    for (let met = 0; k * l < 0 && met < Math.min(Math.abs(k), Math.abs(l)); met++) {
      const outer = l - sign * met;
      terms = collect([
        ...terms.map(([factor, [p, q, r]]): Combination[number] => [factor, [p, q, r + 1]]),
        ...scaled(timesLinear(timesLinear(terms, units(outer)), units(outer - sign)), S.number(-1)),
      ]);
    }
    return twiceSpin === undefined ? terms : reduce(terms, twiceSpin);
  }

  return {
    kind: "angular",
    name,
    unit,
    twiceSpin,
    multiply: remembered(multiply),
    adjoint: ([k, b, c]) => [
      [0, b, c],
      [-k, 0, 0],
    ],
    letters: ([k, b, c]) => [
      ...letter(name, 2 * c),
      ...letter(`${name}_${k < 0 ? "minus" : "plus"}`, Math.abs(k)),
      ...letter(`${name}_z`, b),
    ],
  };
}

/** The same algebra in the words J_x^a J_y^b J_z^c. It serves only to write results. */
export function cartesian(name: string, unit: S.Scalar): Site {
  const axes = [0, 1, 2] as const;
  const moved = (word: Word, axis: number, by: number): Word => [
    word[0] + (axis === 0 ? by : 0),
    word[1] + (axis === 1 ? by : 0),
    word[2] + (axis === 2 ? by : 0),
  ];
  const along = (axis: number) => moved([0, 0, 0], axis, 1);
  const then = (terms: Combination, right: Word) =>
    collect(terms.flatMap(([factor, word]) => scaled(multiply(word, right), factor)));

  const multiply: Site["multiply"] = remembered((left, right) => {
    const last = axes.findLast((axis) => left[axis]) ?? 0;
    const first = axes.find((axis) => right[axis]) ?? 2;
    if (last <= first) return [[S.one, [left[0] + right[0], left[1] + right[1], left[2] + right[2]]]];
    const head = moved(left, last, -1);
    const bracket = S.multiply(S.i, unit, S.number(last - first === 1 ? -1 : 1));
    const swapped = then(multiply(head, along(first)), along(last));
    return then(
      [...swapped, ...scaled(multiply(head, along(3 - first - last)), bracket)],
      moved(right, first, -1),
    );
  });

  return {
    kind: "angular",
    name,
    multiply,
    adjoint: (word) => axes.map((axis) => moved([0, 0, 0], axis, word[axis])).reverse(),
    letters: (word) => axes.flatMap((axis) => letter(`${name}_${"xyz"[axis]}`, word[axis])),
  };
}
