/** Random operator expressions, as text. */
import * as fc from "fast-check";

export const seed = Number(process.env.SEED ?? 1);

export interface Sample {
  text: string;
  /** The same with each product reversed, which is sometimes equal and sometimes not. */
  mirrored: string;
  degree: number;
}

export const modes = (...names: string[]) => names.flatMap((name) => [name, `dag(${name})`]);
export const components = (name: string) => ["x", "y", "z", "plus", "minus"].map((axis) => `${name}_${axis}`);

/** Of degree 2 to `maxDegree` in `letters`. The default numbers are exact in floating point too. */
export function expressions(
  letters: string[],
  maxDegree: number,
  numbers = ["2", "3", "i", "(1/2)", "(1 - i)"],
) {
  const wrap = (inner: Sample, write: (text: string) => string, degree = inner.degree): Sample => ({
    text: write(inner.text),
    mirrored: write(inner.mirrored),
    degree,
  });
  const join = (
    a: Sample,
    b: Sample,
    write: (a: string, b: string) => string,
    isProduct: boolean,
  ): Sample => ({
    text: write(a.text, b.text),
    mirrored: isProduct ? write(b.mirrored, a.mirrored) : write(a.mirrored, b.mirrored),
    degree: isProduct ? a.degree + b.degree : Math.max(a.degree, b.degree),
  });
  const leaf = fc.constantFrom(...letters).map((text): Sample => ({ text, mirrored: text, degree: 1 }));
  const number = fc.constantFrom(...numbers);
  const upTo = (depth: number): fc.Arbitrary<Sample> => {
    if (depth === 0) return leaf;
    const inner = upTo(depth - 1);
    const two = fc.tuple(inner, inner, number);
    return fc.oneof(
      { weight: 4, arbitrary: two.map(([a, b, c]) => join(a, b, (s, t) => `(${s} + ${c}*${t})`, false)) },
      { weight: 3, arbitrary: two.map(([a, b]) => join(a, b, (s, t) => `${s}*${t}`, true)) },
      two.map(([a, b]) => join(a, b, (s, t) => `comm(${s}, ${t})`, true)),
      two.map(([a, b]) => join(a, b, (s, t) => `acomm(${s}, ${t})`, true)),
      fc.tuple(inner, number).map(([a, c]) => wrap(a, (s) => `dag(${c} - ${s})`)),
      inner.map((a) => wrap(a, (s) => `(${s})^2`, 2 * a.degree)),
    );
  };
  return upTo(3).filter(({ degree }) => degree >= 2 && degree <= maxDegree);
}

export const draw = <T>(arbitrary: fc.Arbitrary<T>, count: number): Promise<T[]> =>
  fc.sample(arbitrary, { seed, numRuns: count, unbiased: true });
