/** Matrix elements, from the action of each word on a state. */
import { invalid, Unknown } from "./errors.ts";
import { exp, squareRoot } from "./functions.ts";
import * as O from "./operator.ts";
import * as S from "./scalar.ts";
import type { Site, Word } from "./sites.ts";
import type { Label, State } from "./states.ts";
import type { Part } from "./value.ts";

const maxQuanta = 30;

const plus = (value: S.Scalar, k: number) => S.add(value, S.number(k));
const range = (length: number) => Array.from({ length }, (_, k) => k);

/** Of the word on one site, given that it leads from `ket` to `bra`. */
function amplitude(site: Site, [p, q, r]: Word, { level, j }: Label, bra: Label): S.Scalar {
  if (!site.unit) {
    const lower = p < q ? bra.level : level;
    const roots = range(Math.abs(p - q)).map((k) => squareRoot(plus(lower, k + 1)));
    return S.multiply(...range(Math.min(p, q)).map((k) => plus(lower, -k)), ...roots);
  }
  const casimir = S.multiply(j, plus(j, 1));
  const lower = p < 0 ? bra.level : level;
  const steps = range(Math.abs(p)).map((k) =>
    squareRoot(S.subtract(casimir, S.multiply(plus(lower, k), plus(lower, k + 1)))),
  );
  return S.multiply(
    S.wholePower(site.unit, Math.abs(p) + q + 2 * r),
    S.wholePower(level, q),
    S.wholePower(casimir, r),
    ...steps,
  );
}

function stepBetween(from: S.Scalar, to: S.Scalar): number {
  const step = S.asRational(S.subtract(to, from));
  if (!step) throw new Unknown("bra and ket must differ by a number, as n + 2 and n do");
  return step.d === 1n ? Number(step.n) : Number.NaN;
}

/** A fermionic state is its creators, in the order of declaration, on the vacuum. */
function elementOfPolynomial(bra: State, operator: O.Operator, ket: State): S.Scalar {
  const elements = [...operator.values()].map(({ coefficient, factors }) => {
    const position = factors.find(({ site }) => site.kind === "pair")?.site.name;
    if (position) {
      throw invalid(
        `${position} and its momentum have no number states. Leave out pairs, and define them from a boson.`,
      );
    }
    const parts = [coefficient];
    let passed = 0;
    for (const [site, from] of ket) {
      const to = bra.get(site) ?? from;
      const factor = factors.find((each) => each.site === site);
      const word = factor?.word ?? [0, 0, 0];
      const step = site.unit ? word[0] : word[0] - word[1];
      if (stepBetween(from.j, to.j) !== 0 || stepBetween(from.level, to.level) !== step) return S.zero;
      parts.push(amplitude(site, word, from, to));
      if (factor && O.isOdd(factor) && passed % 2) parts.push(S.number(-1));
      if (site.kind === "fermion") passed += from.level.size;
    }
    return S.multiply(...parts);
  });
  return S.sum(elements);
}

/** The terms of exp(`operator`) up to the power `order`. */
function taylor(operator: O.Operator, order: number): O.Operator {
  const terms = [O.identity];
  for (let k = 1; k <= order; k++)
    terms.push(O.scale(O.multiply(terms[k - 1] ?? O.identity, operator), S.number(1, k)));
  return O.add(...terms);
}

function quantaIn(state: State): number {
  const total = S.asRational(
    S.sum([...state].filter(([{ kind }]) => kind === "boson").map(([, { level }]) => level)),
  );
  if (total && total.n <= maxQuanta) return Number(total.n);
  throw new Unknown(`a displacement is worked out only between states of up to ${maxQuanta} quanta`);
}

/**
 * An exponent that is diagonal acts on the ket as a number. One that is linear in bosons is put in normal order,
 * after which all but finitely many terms of its series annihilate a state.
 */
export function matrixElement(bra: State, { polynomial, exponents }: Part, ket: State): S.Scalar {
  const last = exponents.at(-1);
  if (!last) return elementOfPolynomial(bra, polynomial, ket);
  const products = [...last.values()];
  const keepsState = ({ site, word }: O.Factor) =>
    site.kind !== "pair" && word[0] === (site.unit ? 0 : word[1]);
  if (products.every(({ factors }) => factors.every(keepsState))) {
    const rest = matrixElement(bra, { polynomial, exponents: exponents.slice(0, -1) }, ket);
    return S.multiply(rest, exp(elementOfPolynomial(ket, last, ket)));
  }
  const isLinear = products.every(
    ({ factors: [first, second] }) => first?.site.kind === "boson" && O.degreeOf(first) === 1 && !second,
  );
  if (!isLinear || exponents.length > 1)
    throw new Unknown("the matrix element of this exponential has no exact form here");
  const raising = O.fromProducts(products.filter(({ factors }) => factors[0]?.word[0]));
  const lowering = O.subtract(last, raising);
  const lowered = Math.max(
    ...polynomial.values().map(({ factors }) => factors.reduce((sum, { word }) => sum + word[1], 0)),
  );
  const series = O.product([
    polynomial,
    taylor(raising, quantaIn(bra) + lowered),
    taylor(lowering, quantaIn(ket)),
  ]);
  const contraction = O.asScalar(O.commutator(lowering, raising)) ?? S.zero;
  return S.multiply(elementOfPolynomial(bra, series, ket), exp(S.multiply(contraction, S.number(1, 2))));
}
