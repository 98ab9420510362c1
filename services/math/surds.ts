/** Numbers of the form ±√(p/q). Each is kept as its signed square, which keeps order and products. */
import Fraction from "fraction.js";
import { decimalOf } from "./decimals.ts";
import { refuse } from "./tokens.ts";
import type { Tree } from "./tree.ts";

export type Surd = Fraction;

/** Of a power, so that a tower of them is given up at once. */
const mostBits = 20_000n;

export const surdOf = (rational: Fraction): Surd => rational.mul(rational.abs());

function exactRoot(whole: bigint): bigint | undefined {
  let root = 1n << BigInt(2 * whole.toString(16).length);
  while (root * root > whole) root = (root + whole / root) / 2n;
  return root * root === whole ? root : undefined;
}

export function rationalOf({ s, n, d }: Surd): Fraction | undefined {
  const [top, bottom] = [exactRoot(n), exactRoot(d)];
  return top === undefined || bottom === undefined ? undefined : new Fraction(s * top, bottom);
}

function sum(a?: Surd, b?: Surd): Surd | undefined {
  if (!a || !b) return undefined;
  if (b.n === 0n) return a;
  const ratio = rationalOf(a.div(b));
  return ratio && b.mul(surdOf(ratio.add(1)));
}

function power(base: Surd, exponent?: Fraction): Surd | undefined {
  const bits = BigInt((base.n * base.d).toString(2).length);
  if (!exponent || exponent.d > 2n || exponent.n * bits > mostBits) return undefined;
  if (base.n === 0n && exponent.s < 0n) refuse("it divides by zero");
  const root = exponent.d === 1n ? base : base.s < 0n ? undefined : rationalOf(base);
  return root?.pow(exponent.s * exponent.n) ?? undefined;
}

/** Undefined if the tree is not plainly of this form. */
export function evaluateSurd(tree: Tree): Surd | undefined {
  if ("number" in tree) return surdOf(decimalOf(tree.number).value);
  if ("symbol" in tree) return undefined;
  const args = tree.args.flatMap((arg) => evaluateSurd(arg) ?? []);
  const [first, second] = args;
  if (!first || args.length < tree.args.length) return undefined;
  if (tree.call === "add") return args.reduce<Surd | undefined>(sum, new Fraction(0));
  if (tree.call === "mul") return args.reduce((a, b) => a.mul(b));
  if (tree.call === "neg") return first.neg();
  if (!second) return tree.call === "sqrt" ? power(first, new Fraction(1, 2)) : undefined;
  if (tree.call === "div") return second.n === 0n ? refuse("it divides by zero") : first.div(second);
  return tree.call === "pow" ? power(first, rationalOf(second)) : undefined;
}

export function evaluateRational(tree: Tree): Fraction | undefined {
  const surd = evaluateSurd(tree);
  return surd && rationalOf(surd);
}

/** Takes out the square factors up to `bound`. */
export function surdText({ s, n, d }: Surd, bound: number): string {
  let inside = n * d;
  let outside = 1n;
  for (let factor = 2n; factor <= bound && inside > 0n; factor++)
    for (; inside % (factor * factor) === 0n; outside *= factor) inside /= factor * factor;
  const rational = rationalOf(new Fraction(s * n, d));
  if (rational) return rational.toFraction();
  const { n: top, d: bottom } = new Fraction(outside, d);
  return `${s < 0n ? "-" : ""}${top > 1n ? `${top}*` : ""}sqrt(${inside})${bottom > 1n ? `/${bottom}` : ""}`;
}
