/** Whether a coefficient is zero. Every verdict rests on this file. */
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";

const groupsOf = (value: S.Scalar) => S.atomsOf(value).filter(({ kind }) => kind === "group");

/** Term by term, so that a whole power cancels before it is multiplied out. */
const timesPowers = (value: S.Scalar, powers: S.Power[]) =>
  S.sum(value.values().map((term) => S.monomial([...term.powers, ...powers], term.factor)));

/** `value` as `numerator` divided by whole powers of groups. */
function overOneDenominator(value: S.Scalar): { numerator: S.Scalar; denominator: S.Power[] } {
  let numerator = value;
  const denominator: S.Power[] = [];
  for (const group of groupsOf(value)) {
    const whole = numerator.size ? Q.floor(S.lowestExponent(numerator, group)) : 0n;
    if (whole >= 0n) continue;
    denominator.push([group, Q.ratio(-whole)]);
    numerator = timesPowers(numerator, denominator.slice(-1));
  }
  return { numerator, denominator };
}

export const isZero = (value: S.Scalar): boolean => overOneDenominator(value).numerator.size === 0;

/**
 * Whether distinct products of these atoms are linearly independent. Real roots of primes are (Besicovitch),
 * and pi is transcendental. So are exponentials of distinct monomials in continuous symbols (Ax), and of
 * algebraic numbers (Lindemann-Weierstrass), though not provably beside pi. exp(2*i*pi*n) is 1 for a level.
 */
function areIndependent(atoms: S.Atom[]): boolean {
  const has = (kind: S.Atom["kind"], among = atoms) => among.some((atom) => atom.kind === kind);
  if (has("group") || has("turn")) return false;
  return atoms.every(({ argument }) => {
    if (!argument) return true;
    const inner = S.atomsOf(argument);
    return !has("level", inner) && !has("exp", inner) && !(has("pi") && S.isConstant(argument));
  });
}

/** A - B*sqrt(s), given A + B*sqrt(s). */
export const withOtherSign = (value: S.Scalar, root: S.Atom) =>
  S.substitute(value, (power) => S.monomial([power], Q.ratio(power[0].text === root.text ? -1 : 1)));

/** True only with a proof that `value` is non-zero for almost all values of its symbols. */
export function isNonZero(value: S.Scalar): boolean {
  const { numerator } = overOneDenominator(value);
  if (numerator.size <= 1) return numerator.size === 1;
  const [first] = numerator.values();
  const shared = (first?.powers ?? []).filter(([atom, exponent]) =>
    numerator.values().every((term) => Q.show(S.exponentOf(term, atom)) === Q.show(exponent)),
  );
  const reduced = timesPowers(
    numerator,
    shared.map(([atom, exponent]) => [atom, Q.opposite(exponent)]),
  );
  if (areIndependent(S.atomsOf(reduced))) return true;

  // A + B*sqrt(s) is non-zero if its product with A - B*sqrt(s) is, and that has one root fewer.
  const exponents = (group: S.Atom) => [...reduced.values()].map((term) => S.exponentOf(term, group));
  const root = groupsOf(reduced).find((group) => exponents(group).some(({ n }) => n));
  if (!root || reduced.size > 60 || exponents(root).some(({ d }) => d > 2n)) return false;
  return isNonZero(S.multiply(reduced, withOtherSign(reduced, root)));
}

/** Long division, or undefined if it does not soon come out even. */
function quotient(dividend: S.Scalar, divisor: S.Scalar): S.Scalar | undefined {
  const atoms = S.atomsOf(S.add(dividend, divisor)).filter(({ base }) => !base);
  const outranks = (a: S.Term, b: S.Term) => {
    const atom = atoms.find((each) => Q.show(S.exponentOf(a, each)) !== Q.show(S.exponentOf(b, each)));
    return atom !== undefined && Q.less(S.exponentOf(b, atom), S.exponentOf(a, atom));
  };
  const leading = (value: S.Scalar) => value.values().reduce((a, b) => (outranks(b, a) ? b : a));
  const { factor, powers } = leading(divisor);
  const inverse = powers.map(([atom, exponent]): S.Power => [atom, Q.opposite(exponent)]);
  let [result, rest] = [S.zero, dividend];
  for (let steps = 2 * dividend.size + 4; steps > 0 && rest.size > 0; steps--) {
    const top = leading(rest);
    const step = S.monomial([...top.powers, ...inverse], Q.times(top.factor, Q.ratio(factor.d, factor.n)));
    result = S.add(result, step);
    rest = S.subtract(rest, S.multiply(step, divisor));
  }
  return rest.size === 0 ? result : undefined;
}

/** The same value, with denominators cancelled where that is no longer. Empty if it is zero. */
export function cancel(value: S.Scalar): S.Scalar {
  let { numerator, denominator } = overOneDenominator(value);
  if (denominator.length === 0 || numerator.size === 0) return numerator;
  const left: S.Power[] = [];
  for (const [group, exponent] of denominator) {
    let count = exponent.n;
    for (; count > 0n; count--) {
      const divided = group.base && quotient(numerator, group.base);
      if (!divided) break;
      numerator = divided;
    }
    left.push([group, Q.ratio(-count)]);
  }
  const cancelled = timesPowers(numerator, left);
  return cancelled.size <= value.size ? cancelled : value;
}
