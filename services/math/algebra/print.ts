/** Values in the syntax that the tools take, in whichever of a few equal forms is shortest. */
import { cartesian } from "./angular.ts";
import * as O from "./operator.ts";
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";
import { boson, type Site, type Word } from "./sites.ts";
import { shortest, showScalar, showSum } from "./text.ts";
import type { Value } from "./value.ts";

/** Writes exponentials as cos and sin, or cosh and sinh. The atoms that it makes serve only as text. */
const trigonometric = (value: S.Scalar) =>
  S.substitute(value, ([atom, exponent]) => {
    if (!atom.argument) return S.fromAtom(atom, exponent);
    const turns = S.onlyTerm(atom.argument)?.powers.some(([{ text }]) => text === "-1");
    const size = S.scale(atom.argument, Q.ratio(Q.magnitude(exponent.n), exponent.d));
    const angle = showScalar(turns ? S.multiply(size, S.negate(S.i)) : size);
    const call = (name: string) =>
      S.fromAtom({ text: `${name}${turns ? "" : "h"}(${angle})`, kind: "symbol", domain: "real" });
    return S.add(
      call("cos"),
      S.multiply(call("sin"), turns ? S.i : S.one, S.number(exponent.n < 0n ? -1 : 1)),
    );
  });

function showProduct({ coefficient, factors }: O.Product, tail: string[]): string {
  const letters = factors.flatMap(({ site, word }) =>
    site.letters(word).map((letter) => ({ ...letter, odd: site.kind === "fermion" })),
  );
  let [annihilators, swaps] = [0, 0];
  for (const { creates } of letters.filter(({ odd }) => odd)) {
    if (creates) swaps += annihilators;
    else annihilators++;
  }
  // The ladder operators of a Pauli matrix are half of sigma_x + i*sigma_y and its adjoint.
  const halves = factors.filter(({ site, word }) => site.isPauli && word[0]).length;
  const signed = S.multiply(coefficient, S.number((swaps % 2 ? -1n : 1n) << BigInt(halves)));
  const texts = [
    ...letters.sort((a, b) => Number(b.creates) - Number(a.creates)).map(({ text }) => text),
    ...tail,
  ];
  const exponentials = S.atomsOf(signed).filter(({ argument }) => argument).length;
  const forms = exponentials > 0 && exponentials < 6 ? [signed, trigonometric(signed)] : [signed];
  return shortest(forms.map((form) => showScalar(form, texts)));
}

const degree = ({ factors }: O.Product) => factors.reduce((total, factor) => total + O.degreeOf(factor), 0);

const rewritten = (operator: O.Operator, rewrite: (factor: O.Factor) => O.Operator[]) =>
  O.add(
    ...operator
      .values()
      .map(({ coefficient, factors }) => O.scale(O.product(factors.flatMap(rewrite)), coefficient)),
  );

function inCartesianWords(operator: O.Operator): O.Operator {
  const twins = new Map<Site, Site>();
  const rewrite = (factor: O.Factor): O.Operator[] => {
    const { place, site: original, word } = factor;
    if (!original.unit) return [O.single(factor)];
    const site = twins.get(original) ?? cartesian(original.name, original.unit);
    twins.set(original, site);
    const at = (...exponents: Word) => O.single({ place, site, word: exponents });
    const ladder = O.add(at(1, 0, 0), O.scale(at(0, 1, 0), word[0] < 0 ? S.negate(S.i) : S.i));
    const casimir = O.add(at(2, 0, 0), at(0, 2, 0), at(0, 0, 2));
    return [...Array(Math.abs(word[0])).fill(ladder), at(0, 0, word[1]), ...Array(word[2]).fill(casimir)];
  };
  return rewritten(operator, rewrite);
}

/** The caller's names for dag(a)*a, by the site of a. */
export type NumberNames = ReadonlyMap<Site, string>;

/** Writes dag(a)^k*a^k as N*(N - 1)*…, in each mode whose number the operator keeps. */
function inNumbers(operator: O.Operator, names: NumberNames): O.Operator {
  const all = [...operator.values()].flatMap(({ factors }) => factors);
  const changed = new Set(all.filter(({ word: [p, q] }) => p !== q || p > 12).map(({ site }) => site));
  const rewrite = (factor: O.Factor): O.Operator[] => {
    const name = !changed.has(factor.site) && names.get(factor.site);
    if (!name) return [O.single(factor)];
    const count = O.single({ place: factor.place, site: boson(name), word: [0, 1, 0] });
    return Array.from({ length: factor.word[0] }, (_, k) => O.add(count, O.constant(S.number(-k))));
  };
  return rewritten(operator, rewrite);
}

function showOperator(operator: O.Operator, tail: string[] = []): string {
  const products = [...operator.values()];
  const isSmall = products.length <= 200 && products.every((product) => degree(product) <= 6);
  const hasSpin = products.some(({ factors }) => factors.some(({ site }) => site.unit));
  const forms = isSmall && hasSpin ? [inCartesianWords(operator), operator] : [operator];
  return shortest(
    forms.map((form) => {
      const sorted = [...form].sort(([a, s], [b, t]) => degree(t) - degree(s) || (a < b ? 1 : -1));
      return showSum(sorted.map(([, product]) => showProduct(product, tail)));
    }),
  );
}

export const showValue = (value: Value, names: NumberNames = new Map()): string =>
  showSum(
    value.map(({ polynomial, exponents }) =>
      showOperator(
        names.size > 0 && polynomial.size <= 200 ? inNumbers(polynomial, names) : polynomial,
        exponents.map((exponent) => `exp(${showOperator(exponent)})`),
      ),
    ),
  );
