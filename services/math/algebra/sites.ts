/** One degree of freedom each. A site's words are a basis of its algebra, which makes sums of them canonical. */
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";
import { raised } from "./text.ts";

/** Three exponents, whose meaning is the site's. */
export type Word = readonly [number, number, number];
export type Combination = (readonly [S.Scalar, Word])[];

export interface Letter {
  text: string;
  /** Creators are written first, across all sites. */
  creates: boolean;
}

export interface Site {
  readonly kind: "boson" | "fermion" | "pair" | "angular";
  readonly name: string;
  /** Of an angular momentum: the step between eigenvalues of J_z, and 2j if that is fixed. */
  readonly unit?: S.Scalar;
  readonly twiceSpin?: number | undefined;
  readonly isPauli?: boolean;
  multiply(left: Word, right: Word): Combination;
  /** Words whose product is the adjoint. */
  adjoint(word: Word): Word[];
  letters(word: Word): Letter[];
}

export const letter = (text: string, count: number, creates = false): Letter[] =>
  count ? [{ text: raised(text, Q.ratio(count)), creates }] : [];

/** Words are u^p v^q, where v u = u v + `bracket`. */
function weylProduct([p, q]: Word, [r, s]: Word, bracket: S.Scalar): Combination {
  const result: Combination = [];
  let ways = S.one;
  for (let k = 0; k <= Math.min(q, r); k++) {
    result.push([ways, [p + r - k, q + s - k, 0]]);
    ways = S.multiply(ways, bracket, S.number((q - k) * (r - k), k + 1));
  }
  return result;
}

export const boson = (name: string): Site => ({
  kind: "boson",
  name,
  multiply: (left, right) => weylProduct(left, right, S.one),
  adjoint: ([p, q]) => [[q, p, 0]],
  letters: ([p, q]) => [...letter(`dag(${name})`, p, true), ...letter(name, q)],
});

/** The product inside Wick's colons, which drops the contractions. */
export function uncontracted(site: Site, [p, q]: Word, [r, s]: Word): Combination {
  const word: Word = [p + r, q + s, 0];
  if (site.kind !== "fermion") return [[S.one, word]];
  return p + r > 1 || q + s > 1 ? [] : [[S.number(q * r ? -1 : 1), word]];
}

export function fermion(name: string): Site {
  const site: Site = {
    ...boson(name),
    kind: "fermion",
    multiply(left, right) {
      const contracted: Combination = left[1] && right[0] ? [[S.one, [left[0], right[1], 0]]] : [];
      return [...uncontracted(site, left, right), ...contracted];
    },
  };
  return site;
}

export const pair = (position: string, momentum: string, hbar: S.Scalar): Site => ({
  kind: "pair",
  name: position,
  multiply: (left, right) => weylProduct(left, right, S.negate(S.multiply(S.i, hbar))),
  adjoint: ([p, q]) => [
    [0, q, 0],
    [p, 0, 0],
  ],
  letters: ([p, q]) => [...letter(position, p), ...letter(momentum, q)],
});
