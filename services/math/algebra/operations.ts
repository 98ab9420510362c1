/** Products, powers and functions of values. */
import { tooLarge, Unknown } from "./errors.ts";
import * as F from "./functions.ts";
import * as O from "./operator.ts";
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";
import { assume, type Scope } from "./scope.ts";
import * as V from "./value.ts";

export interface Setting {
  readonly scope: Scope;
  /** Inside Wick's colons. */
  readonly wick: boolean;
}

const half = S.number(1, 2);
const maxWork = 40_000;

function scalarOf(value: V.Value, what: string): S.Scalar {
  const scalar = V.asScalar(value);
  if (!scalar) throw new Unknown(`${what} of an operator has no exact form here`);
  return scalar;
}

export function exp(value: V.Value, { wick }: Setting): V.Value {
  const exponent = V.asOperator(value);
  if (!exponent) throw new Unknown("an exponential of an exponential has no exact form here");
  const scalar = wick ? scalarOf(value, "inside wick, an exponential") : O.asScalar(exponent);
  return scalar ? V.constant(F.exp(scalar)) : V.exp(exponent);
}

export function inverse(value: V.Value, setting: Setting): V.Value {
  const [part, ...others] = value;
  const factor = part ? O.asScalar(part.polynomial) : S.zero;
  if (factor && others.length === 0) {
    const exponents = (part?.exponents ?? []).map((exponent) => O.scale(exponent, S.number(-1))).reverse();
    return [{ polynomial: O.constant(F.divide(S.one, factor)), exponents }];
  }
  // A unitary operator, or a multiple of one.
  const norm = setting.wick ? undefined : V.asScalar(V.multiply(V.adjoint(value), value));
  if (!norm || V.subtract(V.multiply(value, V.adjoint(value)), V.constant(norm)).length > 0) {
    throw new Unknown("the inverse of an operator has no exact form here");
  }
  return V.scale(V.adjoint(value), F.divide(S.one, norm));
}

export function raise(base: V.Value, exponent: Q.Rational, setting: Setting): V.Value {
  if (V.asScalar(base) || exponent.d > 1n) {
    const result = F.power(scalarOf(base, "a root"), exponent);
    for (const { kind, domain, text } of exponent.d > 1n ? S.atomsOf(result) : []) {
      if (kind === "group" && domain === "real") assume(setting.scope, text, "positive");
    }
    return V.constant(result);
  }
  if (Q.magnitude(exponent.n) > S.maxExponent) throw tooLarge(`a power above ${S.maxExponent}`);
  const factor = exponent.n < 0n ? inverse(base, setting) : base;
  return productOf(Array(Number(Q.magnitude(exponent.n))).fill(factor), setting);
}

/** Refuses as soon as the factors that remain, at the present cost of each, would be too much work. */
export function productOf(values: V.Value[], { wick }: Setting): V.Value {
  let [product, work] = [V.constant(S.one), 0];
  for (const [done, value] of values.entries()) {
    const step = V.sizeOf(product) * V.sizeOf(value);
    if (work + step * (values.length - done) > maxWork) throw tooLarge("a product");
    [product, work] = [V.multiply(product, value, wick), work + step];
  }
  return product;
}

/** cosh(z) or sinh(z), of `value` times `turn`. */
const hyperbolic = (sign: number, turn: S.Scalar) => (value: V.Value, setting: Setting) => {
  const [up, down] = [exp(V.scale(value, turn), setting), exp(V.scale(value, S.negate(turn)), setting)];
  return V.scale(V.add(up, V.scale(down, S.number(sign))), sign > 0 ? half : F.divide(half, turn));
};
const [cos, sin, cosh, sinh] = [
  hyperbolic(1, S.i),
  hyperbolic(-1, S.i),
  hyperbolic(1, S.one),
  hyperbolic(-1, S.one),
];

export const unary: Record<string, (value: V.Value, setting: Setting) => V.Value> = {
  neg: (value) => V.scale(value, S.number(-1)),
  dag: V.adjoint,
  conj: (value) => V.constant(F.conjugate(scalarOf(value, "conj"))),
  abs: (value) =>
    V.constant(F.squareRoot(S.multiply(scalarOf(value, "abs"), F.conjugate(scalarOf(value, "abs"))))),
  sqrt: (value, setting) => raise(value, Q.ratio(1, 2), setting),
  factorial(value) {
    const whole = S.asRational(scalarOf(value, "a factorial"));
    if (whole?.d !== 1n || whole.n < 0n) throw new Unknown("only whole numbers have factorials here");
    if (whole.n > S.maxExponent) throw tooLarge(`a factorial above ${S.maxExponent}!`);
    return V.constant(S.multiply(...Array.from({ length: Number(whole.n) }, (_, k) => S.number(k + 1))));
  },
  exp,
  cos,
  sin,
  cosh,
  sinh,
  tan: (value, setting) => V.multiply(sin(value, setting), inverse(cos(value, setting), setting)),
  tanh: (value, setting) => V.multiply(sinh(value, setting), inverse(cosh(value, setting), setting)),
};
