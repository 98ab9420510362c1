/** Conjugates, powers and exponentials of coefficients. Roots take their principal value. */
import { invalid, Unknown } from "./errors.ts";
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";
import { showScalar } from "./text.ts";
import { cancel, isNonZero, isZero, withOtherSign } from "./zero.ts";

const half = Q.ratio(1, 2);
const [root2, root6] = [[2n], [2n, 3n]].map((primes) => S.monomial(primes.map((p) => [S.surd(p), half]))) as [
  S.Scalar,
  S.Scalar,
];
const cosine = S.scale(S.add(root6, root2), Q.ratio(1, 4));
const iSine = S.multiply(S.i, S.scale(S.subtract(root6, root2), Q.ratio(1, 4)));
const turn: S.Atom = {
  text: "exp(i*pi/12)",
  kind: "turn",
  domain: "complex",
  base: S.add(cosine, iSine),
  inverse: S.subtract(cosine, iSine),
};
const iPi = S.multiply(S.i, S.pi);

export function exp(value: S.Scalar): S.Scalar {
  const factors = [...cancel(value)].map(([key, { factor, powers }]) => {
    if (iPi.has(key)) return S.fromAtom(turn, Q.ratio((12n * factor.n) % (24n * factor.d), factor.d));
    const argument = S.monomial(powers);
    const domain = powers.every(([atom]) => atom.domain !== "complex") ? "positive" : "complex";
    return S.fromAtom({ text: `exp(${showScalar(argument)})`, kind: "exp", domain, argument }, factor);
  });
  return S.multiply(...factors);
}

export const conjugate = (value: S.Scalar): S.Scalar =>
  S.substitute(value, ([atom, exponent]) => {
    if (atom.domain !== "complex") return S.fromAtom(atom, exponent);
    if (atom.inverse) return S.fromAtom(atom, Q.opposite(exponent));
    if (atom.argument) return exp(S.scale(conjugate(atom.argument), exponent));
    if (!atom.base) {
      const text = /^conj\((.*)\)$/.exec(atom.text)?.[1] ?? `conj(${atom.text})`;
      return S.fromAtom({ ...atom, text }, exponent);
    }
    if (exponent.d === 1n) return power(conjugate(atom.base), exponent);
    throw new Unknown(`the conjugate of a root of ${atom.text} depends on its branch`);
  });

/** Positive atoms, even powers of real ones and z*conj(z), with a positive factor. */
function isPlainlyPositive({ factor, powers }: S.Term): boolean {
  const rest = powers.filter(
    ([{ domain }, { n, d }]) => domain !== "positive" && (domain !== "real" || d > 1n || n % 2n),
  );
  if (factor.n < 0n || rest.some(([atom]) => atom.kind !== "symbol" || atom.domain === "real")) return false;
  return isZero(S.subtract(S.monomial(rest), conjugate(S.monomial(rest))));
}

/** A real base with symbols in it is `real`, and so are its roots: the caller is told of that assumption. */
function groupOf(base: S.Scalar): S.Atom {
  const group = { text: `(${showScalar(base)})`, kind: "group", base } as const;
  if (base.values().every(isPlainlyPositive)) return { ...group, domain: "positive" };
  const isReal = !S.isConstant(base) && S.atomsOf(base).every(({ domain }) => domain !== "complex");
  return { ...group, domain: isReal ? "real" : "complex" };
}

function primePowers(whole: bigint, exponent: Q.Rational): S.Power[] {
  const powers: S.Power[] = [];
  let rest = whole;
  for (let prime = 2n; prime * prime <= rest; prime++) {
    if (prime > 1_000_000n) throw new Unknown("a number under a root is too large to factor");
    for (; rest % prime === 0n; rest /= prime) powers.push([S.surd(prime), exponent]);
  }
  return rest > 1n ? [...powers, [S.surd(rest), exponent]] : powers;
}

function powerOfTerm({ factor, powers }: S.Term, exponent: Q.Rational): S.Scalar {
  const raised = powers.map(([atom, own]): S.Power => [atom, Q.times(own, exponent)]);
  if (exponent.d === 1n) {
    const base = exponent.n < 0n ? S.number(factor.d, factor.n) : S.rational(factor);
    return S.multiply(S.wholePower(base, Q.magnitude(exponent.n)), S.monomial(raised));
  }
  const primes = [...primePowers(factor.n, exponent), ...primePowers(factor.d, Q.opposite(exponent))];
  return S.monomial([...raised, ...primes]);
}

/** The positive factor that all terms share. Only such a factor may be taken out of a root. */
function contentOf(value: S.Scalar): S.Term {
  const factor = value
    .values()
    .reduce((a, { factor: b }) => Q.ratio(Q.gcd(a.n * b.d, b.n * a.d), a.d * b.d), Q.ratio(0));
  const positive = S.atomsOf(value).filter(
    ({ domain, base }) => domain === "positive" && (!base || value.size === 1),
  );
  return {
    factor,
    powers: positive.map((atom): S.Power => [atom, S.lowestExponent(value, atom)]).filter(([, { n }]) => n),
  };
}

/** A factor n + k that is never negative, so that sqrt((n+1)*(n+2)) and sqrt(n+1)*sqrt(n+2) agree. */
function levelFactor(value: S.Scalar): S.Scalar | undefined {
  const [level, ...others] = S.atomsOf(value);
  if (level?.least === undefined || others.length > 0) return undefined;
  const exponents = [...value.values()].map((term) => S.exponentOf(term, level));
  if (exponents.some(({ n, d }) => n < 0n || d > 1n) || exponents.every(({ n }) => n < 2n)) return undefined;
  for (let k = -Math.min(level.least, 64); k <= 64; k++) {
    const atRoot = S.substitute(value, ([, { n }]) => S.wholePower(S.number(-k), n));
    if (atRoot.size === 0) return S.add(S.fromAtom(level), S.number(k));
  }
  return undefined;
}

export function power(base: S.Scalar, exponent: Q.Rational): S.Scalar {
  if (exponent.d === 1n && exponent.n >= 0n) return S.wholePower(base, exponent.n);
  const value = cancel(base);
  if (value.size === 0) {
    if (exponent.n > 0n) return S.zero;
    throw invalid("the expression divides by zero. Check its denominators.");
  }
  const term = S.onlyTerm(value);
  if (term && exponent.d === 1n) return powerOfTerm(term, exponent);
  if (!isNonZero(value)) throw new Unknown(`cannot tell whether ${showScalar(value)} is zero`);
  const surds = S.atomsOf(value);
  const isQuadratic = value
    .values()
    .every(({ powers }) => powers.every(([{ kind }, { d }]) => kind === "surd" && d === 2n));
  if (exponent.d === 1n && isQuadratic && surds[0] && surds.length <= 4) {
    const partner = withOtherSign(value, surds[0]);
    return S.multiply(S.wholePower(partner, -exponent.n), power(S.multiply(value, partner), exponent));
  }

  const content = contentOf(value);
  const rest = cancel(S.multiply(value, powerOfTerm(content, Q.ratio(-1))));
  return S.multiply(powerOfTerm(content, exponent), powerOfPrimitive(rest, exponent));
}

function powerOfPrimitive(value: S.Scalar, exponent: Q.Rational): S.Scalar {
  const phase = (halfTurns: Q.Rational) => exp(S.scale(iPi, Q.times(halfTurns, exponent)));
  if (isZero(S.subtract(value, S.one))) return S.one;
  if (isZero(S.subtract(value, S.i))) return phase(half);
  if (isZero(S.add(value, S.i))) return phase(Q.opposite(half));
  if (S.negate(value).values().every(isPlainlyPositive)) {
    return S.multiply(phase(Q.ratio(1)), powerOfPrimitive(S.negate(value), exponent));
  }
  const factor = levelFactor(value);
  const others = factor && divide(value, factor);
  if (factor && others && S.atomsOf(others).every(({ kind }) => kind === "level")) {
    return S.multiply(power(factor, exponent), power(others, exponent));
  }
  return S.fromAtom(groupOf(value), exponent);
}

export const divide = (a: S.Scalar, b: S.Scalar) => cancel(S.multiply(a, power(b, Q.ratio(-1))));
export const squareRoot = (value: S.Scalar) => power(value, half);

/** One of the two square roots, for where either will do. */
export function eitherRoot(square: S.Scalar): S.Scalar {
  const value = cancel(square);
  const symbols = value.size > 0 ? S.atomsOf(value).filter(({ kind }) => kind === "symbol") : [];
  const outside = S.monomial(
    symbols.map((atom) => [atom, Q.ratio(Q.floor(Q.times(S.lowestExponent(value, atom), half)))]),
  );
  const inside = divide(value, S.multiply(outside, outside));
  const isNegative = inside.values().every(({ factor }) => factor.n < 0n);
  return S.multiply(outside, isNegative ? S.multiply(S.i, squareRoot(S.negate(inside))) : squareRoot(inside));
}
