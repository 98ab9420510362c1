/** Racah's formulas. Every argument is a whole or half number, which a double holds exactly. */
import Fraction from "fraction.js";
import { type Surd, surdOf } from "../surds.ts";

export type Six = [number, number, number, number, number, number];
type Triad = [number, number, number];

const zero = new Fraction(0);
const known = [1n];

function factorials(...numbers: number[]): bigint {
  while (known.length <= Math.max(...numbers)) known.push((known.at(-1) ?? 1n) * BigInt(known.length));
  return numbers.reduce((product, n) => product * (known[n] ?? 0n), 1n);
}

const phase = (n: number) => (n % 2 === 0 ? 1n : -1n);
const total = ([a, b, c]: Triad) => a + b + c;
const couples = ([a, b, c]: Triad) => Number.isInteger(a + b + c) && Math.abs(a - b) <= c && c <= a + b;
const triangle = ([a, b, c]: Triad) =>
  new Fraction(factorials(a + b - c, a - b + c, b + c - a), factorials(a + b + c + 1));

/** The sum over k of (-1)^k top(k) / (∏ (k - low)! ∏ (high - k)!). */
function series(lows: number[], highs: number[], top: (k: number) => bigint): Surd {
  let sum = zero;
  for (let k = Math.max(...lows); k <= Math.min(...highs); k++) {
    const bottom = factorials(...lows.map((low) => k - low), ...highs.map((high) => high - k));
    sum = sum.add(new Fraction(phase(k) * top(k), bottom));
  }
  return surdOf(sum);
}

export function threeJ([j1, j2, j3, m1, m2, m3]: Six): Surd {
  const spans = [j1 + m1, j1 - m1, j2 + m2, j2 - m2, j3 + m3, j3 - m3];
  if (m1 + m2 + m3 !== 0 || !couples([j1, j2, j3]) || spans.some((span) => span < 0)) return zero;
  return series([0, j2 - j3 - m1, j1 - j3 + m2], [j1 + j2 - j3, j1 - m1, j2 + m2], () => 1n)
    .mul(triangle([j1, j2, j3]))
    .mul(phase(j1 - j2 - m3) * factorials(...spans));
}

export const clebschGordan = ([j1, j2, J, m1, m2, M]: Six): Surd =>
  threeJ([j1, j2, J, m1, m2, -M]).mul(phase(j1 - j2 + M) * BigInt(2 * J + 1));

export function sixJ([a, b, c, d, e, f]: Six): Surd {
  const triads: Triad[] = [
    [a, b, c],
    [a, e, f],
    [d, b, f],
    [d, e, c],
  ];
  if (!triads.every(couples)) return zero;
  const sum = series(triads.map(total), [a + b + d + e, b + c + e + f, a + c + d + f], (k) =>
    factorials(k + 1),
  );
  return triads.reduce((product, triad) => product.mul(triangle(triad)), sum);
}
