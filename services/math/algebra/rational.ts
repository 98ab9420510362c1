import { decimalOf } from "../decimals.ts";
import { invalid, tooLarge } from "./errors.ts";

/** In lowest terms, with `d` positive. */
export interface Rational {
  readonly n: bigint;
  readonly d: bigint;
}

const maxDigits = 2000;
const bound = 10n ** BigInt(maxDigits);

export const magnitude = (n: bigint): bigint => (n < 0n ? -n : n);

export function gcd(first: bigint, second: bigint): bigint {
  let [a, b] = [magnitude(first), magnitude(second)];
  while (b) [a, b] = [b, a % b];
  return a;
}

export function ratio(numerator: bigint | number, denominator: bigint | number = 1n): Rational {
  const [n, d] = [BigInt(numerator), BigInt(denominator)];
  if (d === 0n) throw invalid("the expression divides by zero. Check its denominators.");
  if (magnitude(n) > bound || magnitude(d) > bound) throw tooLarge(`a number of over ${maxDigits} digits`);
  if (d === 1n) return { n, d };
  const common = d < 0n ? -gcd(n, d) : gcd(n, d);
  return { n: n / common, d: d / common };
}

export const plus = (a: Rational, b: Rational) => ratio(a.n * b.d + b.n * a.d, a.d * b.d);
export const times = (a: Rational, b: Rational) => ratio(a.n * b.n, a.d * b.d);
export const opposite = ({ n, d }: Rational): Rational => ({ n: -n, d });
export const less = (a: Rational, b: Rational) => a.n * b.d < b.n * a.d;
export const floor = ({ n, d }: Rational) => (n < 0n ? (n - d + 1n) / d : n / d);
export const show = ({ n, d }: Rational) => (d === 1n ? `${n}` : `${n}/${d}`);

export function fromDecimal(text: string): Rational {
  // Reducing a longer one would take seconds.
  if (text.length > 2 * maxDigits) throw tooLarge(`a number of over ${maxDigits} digits`);
  const { n, d } = decimalOf(text).value;
  return ratio(n, d);
}
