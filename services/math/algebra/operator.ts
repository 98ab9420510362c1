/** Polynomials in the operators of many sites. Sites commute, except that fermions anticommute. */
import { tooLarge } from "./errors.ts";
import { conjugate } from "./functions.ts";
import * as S from "./scalar.ts";
import { type Combination, type Site, uncontracted, type Word } from "./sites.ts";
import { cancel } from "./zero.ts";

export interface Factor {
  /** The site's place in the order of declaration, which is the order of factors. */
  readonly place: number;
  readonly site: Site;
  readonly word: Word;
}

export interface Product {
  readonly coefficient: S.Scalar;
  readonly factors: readonly Factor[];
}

export type Operator = ReadonlyMap<string, Product>;

const maxWork = 300_000;
const maxDegree = { boson: 400, fermion: 4, pair: 400, angular: 48 };

export const degreeOf = ({ word }: Factor) => Math.abs(word[0]) + word[1] + word[2];
export const isOdd = (factor: Factor) => factor.site.kind === "fermion" && degreeOf(factor) === 1;

export function fromProducts(products: Iterable<Product>): Operator {
  const gathered = Map.groupBy(products, ({ factors }) =>
    factors.map((f) => `${f.place}:${f.word}`).join(" "),
  );
  const result = new Map<string, Product>();
  for (const [key, alike] of gathered) {
    const coefficient = cancel(S.sum(alike.map((product) => product.coefficient)));
    if (coefficient.size > 0) result.set(key, { coefficient, factors: alike[0]?.factors ?? [] });
  }
  return result;
}

export const constant = (coefficient: S.Scalar) => fromProducts([{ coefficient, factors: [] }]);
export const identity = constant(S.one);
export const single = (factor: Factor) =>
  fromProducts([{ coefficient: S.one, factors: degreeOf(factor) ? [factor] : [] }]);

export function asScalar(operator: Operator): S.Scalar | undefined {
  if (operator.size === 0) return S.zero;
  return operator.size === 1 ? operator.get("")?.coefficient : undefined;
}

export const add = (...operators: Operator[]) =>
  fromProducts(operators.flatMap((each) => [...each.values()]));
export const scale = (operator: Operator, by: S.Scalar) =>
  fromProducts(operator.values().map((each) => ({ ...each, coefficient: S.multiply(each.coefficient, by) })));
export const subtract = (a: Operator, b: Operator) => add(a, scale(b, S.number(-1)));

function multiplyProducts(left: Product, right: Product, wick: boolean): Product[] {
  let swaps = 0;
  for (const { place } of right.factors.filter(isOdd)) {
    swaps += left.factors.filter((factor) => factor.place > place && isOdd(factor)).length;
  }
  const coefficient = S.multiply(left.coefficient, right.coefficient, S.number(swaps % 2 ? -1 : 1));
  const inOrder = [...left.factors, ...right.factors].sort((a, b) => a.place - b.place);
  let products: Product[] = [{ coefficient, factors: [] }];
  for (const [first, second] of Map.groupBy(inOrder, ({ place }) => place).values()) {
    if (!first) continue;
    const { site } = first;
    let words: Combination = [[S.one, first.word]];
    if (second) {
      if (degreeOf(first) + degreeOf(second) > maxDegree[site.kind])
        throw tooLarge(`a power of ${site.name}`);
      words = wick ? uncontracted(site, first.word, second.word) : site.multiply(first.word, second.word);
    }
    if (products.length * words.length > maxWork) throw tooLarge("a product");
    products = products.flatMap((product) =>
      words.map(([by, word]) => ({
        coefficient: S.multiply(product.coefficient, by),
        factors: word.some(Boolean) ? [...product.factors, { ...first, word }] : product.factors,
      })),
    );
  }
  return products;
}

export const sizeOf = (operator: Operator) =>
  operator.values().reduce((total, { coefficient }) => total + coefficient.size, 0);

/** With `wick`, as inside Wick's colons. */
export function multiply(left: Operator, right: Operator, wick = false): Operator {
  if (sizeOf(left) * sizeOf(right) > maxWork) throw tooLarge("a product");
  const products: Product[] = [];
  for (const a of left.values()) {
    for (const b of right.values()) {
      for (const product of multiplyProducts(a, b, wick)) products.push(product);
      if (products.length > maxWork) throw tooLarge("a product");
    }
  }
  return fromProducts(products);
}

export const product = (operators: Operator[]) => operators.reduce((a, b) => multiply(a, b), identity);
export const commutator = (a: Operator, b: Operator) => subtract(multiply(a, b), multiply(b, a));

export function adjoint(operator: Operator): Operator {
  const terms = [...operator.values()].map(({ coefficient, factors }) => {
    const reversed = factors
      .toReversed()
      .flatMap((factor) => factor.site.adjoint(factor.word).map((word) => single({ ...factor, word })));
    return scale(product(reversed), conjugate(coefficient));
  });
  return fromProducts(terms.flatMap((term) => [...term.values()]));
}
