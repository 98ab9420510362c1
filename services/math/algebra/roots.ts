/** Exact roots of the polynomials that minimal equations give. Coefficients run upwards, and the last is 1. */
import { Unknown } from "./errors.ts";
import { divide, eitherRoot } from "./functions.ts";
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";
import { isNonZero } from "./zero.ts";

const searchBound = 400n;

function rationalRoots(polynomial: Q.Rational[]): Q.Rational[] {
  const leading = polynomial.reduce((all, { d }) => (all * d) / Q.gcd(all, d), 1n);
  const trailing = Q.times(polynomial[0] ?? Q.ratio(0), Q.ratio(leading)).n;
  const divisors = (whole: bigint) =>
    Array.from({ length: Number(searchBound) }, (_, k) => BigInt(k + 1)).filter((k) => whole % k === 0n);
  return divisors(trailing)
    .flatMap((n) =>
      divisors(leading).flatMap((d) => (Q.gcd(n, d) === 1n ? [Q.ratio(n, d), Q.ratio(-n, d)] : [])),
    )
    .filter((x) => polynomial.reduceRight((value, c) => Q.plus(Q.times(value, x), c)).n === 0n);
}

/** Finds the roots if all are rational multiples of their sum, as in an evenly spaced spectrum. */
function commensurateRoots(polynomial: S.Scalar[]): S.Scalar[] | undefined {
  const degree = polynomial.length - 1;
  const total = polynomial[degree - 1] ?? S.zero;
  if (!isNonZero(total)) return undefined;
  const scaled = polynomial.map((c, k) => S.asRational(divide(c, S.wholePower(total, degree - k))));
  if (!scaled.every((c) => c !== undefined)) return undefined;
  const roots = rationalRoots(scaled);
  return roots.length === degree ? roots.map((root) => S.scale(total, root)) : undefined;
}

/** All the roots, of which none may be zero. */
export function rootsOf(polynomial: S.Scalar[]): S.Scalar[] {
  const [c = S.zero, b = S.zero] = polynomial;
  if (polynomial.length <= 2) return polynomial.length === 2 ? [S.negate(c)] : [];
  if (polynomial.every((each, k) => k % 2 === 0 || each.size === 0)) {
    const squares = rootsOf(polynomial.filter((_, k) => k % 2 === 0));
    return squares.map(eitherRoot).flatMap((root) => [root, S.negate(root)]);
  }
  const found = commensurateRoots(polynomial);
  if (found) return found;
  if (polynomial.length > 3) throw new Unknown("an exponential has eigenvalues that cannot be found exactly");
  const middle = S.scale(b, Q.ratio(-1, 2));
  const spread = eitherRoot(S.subtract(S.multiply(middle, middle), c));
  return [S.add(middle, spread), S.subtract(middle, spread)];
}
