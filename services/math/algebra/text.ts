/** Coefficients in the syntax that the tools take. Equal sums of equal terms give equal text. */
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";

export function raised(text: string, exponent: Q.Rational): string {
  if (exponent.d === 1n) return exponent.n === 1n ? text : `${text}^${exponent.n}`;
  if (Q.show(exponent) !== "1/2") return `${text}^(${Q.show(exponent)})`;
  return text.startsWith("(") ? `sqrt${text}` : `sqrt(${text})`;
}

function showTerm({ factor, powers }: S.Term, operators: string[]): string {
  const [above, below, exponents]: [string[], string[], S.Scalar[]] = [[], [], []];
  let radicand = 1n;
  for (const [atom, exponent] of powers) {
    if (atom.argument) exponents.push(S.scale(atom.argument, exponent));
    else if (atom.kind === "turn")
      exponents.push(S.multiply(S.i, S.pi, S.number(exponent.n, 12n * exponent.d)));
    else if (atom.text === "-1") above.push("i");
    else if (atom.kind === "surd" && exponent.d === 2n) radicand *= BigInt(atom.text);
    else if (exponent.n > 0n) above.push(raised(atom.text, exponent));
    else below.push(raised(atom.text, Q.opposite(exponent)));
  }
  if (radicand > 1n) above.unshift(`sqrt(${radicand})`);
  if (exponents.length > 0) above.push(`exp(${showScalar(S.sum(exponents))})`);
  above.push(...operators);
  if (Q.magnitude(factor.n) !== 1n || above.length === 0) above.unshift(`${Q.magnitude(factor.n)}`);
  if (factor.d !== 1n) below.unshift(`${factor.d}`);
  const divisor = below.length > 1 ? `/(${below.join("*")})` : below.map((text) => `/${text}`).join("");
  return `${factor.n < 0n ? "-" : ""}${above.join("*")}${divisor}`;
}

export const showSum = (terms: string[]): string =>
  terms.length === 0
    ? "0"
    : terms.reduce((text, term) =>
        term.startsWith("-") ? `${text} - ${term.slice(1)}` : `${text} + ${term}`,
      );

const degree = ({ powers }: S.Term) =>
  powers
    .filter(([atom]) => !atom.inverse)
    .reduce((total, [, exponent]) => Q.plus(total, exponent), Q.ratio(0));

/** `value` times `operators`, which keep their order. */
export function showScalar(value: S.Scalar, operators: string[] = []): string {
  if (value.size > 1 && operators.length > 0) return [`(${showScalar(value)})`, ...operators].join("*");
  const sorted = [...value].sort(([a, s], [b, t]) => {
    const { n } = Q.plus(degree(t), Q.opposite(degree(s)));
    return Number(n) || (a < b ? -1 : 1);
  });
  return showSum(sorted.map(([, term]) => showTerm(term, operators)));
}

export const shortest = (texts: string[]): string => texts.reduce((a, b) => (b.length < a.length ? b : a));
