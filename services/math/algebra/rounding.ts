/** A decimal in a claim may be rounded, so the claim fails only by more than that explains. */
import { decimalOf, isDecimal, unsigned } from "../decimals.ts";
import type { MathResult, Tree } from "../tree.ts";
import { Unknown } from "./errors.ts";
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";
import type * as V from "./value.ts";

type Complex = readonly [re: number, im: number];

/** By what they multiply. `size` is that of the terms before they cancel, which bounds the error of doubles. */
type Coefficients = Map<string, { sum: Complex; size: number }>;

const mayBeRounded = () =>
  new Unknown("a decimal in the claim may be rounded. Write a fraction, or claim one decimal alone");

const ratio = ({ n, d }: Q.Rational) => Number(n) / Number(d);
const plus = (a: Complex, b: Complex): Complex => [a[0] + b[0], a[1] + b[1]];

/** Undefined for an atom that is no constant. */
function logOf({ kind, base, argument }: S.Atom): Complex | undefined {
  if (kind === "pi") return [Math.log(Math.PI), 0];
  const inner = argument ?? base;
  if (!inner || !S.atomsOf(inner).every(logOf)) return undefined;
  const [re, im] = inner.values().map(constantOf).reduce(plus, [0, 0]);
  // On a branch cut, the error of doubles would choose the sign of a root.
  if (kind === "group" && re < 0 && Math.abs(im) < -1e-9 * re) throw mayBeRounded();
  return argument ? [re, im] : [Math.log(Math.hypot(re, im)), Math.atan2(im, re)];
}

function constantOf({ factor, powers }: S.Term): Complex {
  const [re, im] = powers.reduce<Complex>(
    (total, [atom, exponent]) => {
      const [size, angle] = logOf(atom) ?? [0, 0];
      return plus(total, [size * ratio(exponent), angle * ratio(exponent)]);
    },
    [0, 0],
  );
  const size = ratio(factor) * Math.exp(re);
  return [size * Math.cos(im), im === 0 ? 0 : size * Math.sin(im)];
}

/** Only of products of operators and plain symbols, since those are linearly independent. */
function coefficientsOf(value: V.Value): Coefficients {
  const found: Coefficients = new Map();
  for (const { polynomial, exponents } of value) {
    if (exponents.length > 0) throw mayBeRounded();
    for (const [word, { coefficient }] of polynomial)
      for (const term of coefficient.values()) {
        const symbols = term.powers.filter(([atom]) => !logOf(atom));
        if (symbols.some(([{ kind }]) => kind !== "symbol" && kind !== "level")) throw mayBeRounded();
        const key = word + symbols.map(([{ text }, exponent]) => ` ${text}^${Q.show(exponent)}`).join("");
        const [{ sum, size }, own] = [found.get(key) ?? { sum: [0, 0] as const, size: 0 }, constantOf(term)];
        found.set(key, { sum: plus(sum, own), size: size + Math.hypot(...own) });
      }
  }
  return found;
}

/** The tree with each decimal in turn moved up, and down, by half of its last digit. */
function nudged(tree: Tree): Tree[] {
  if ("call" in tree)
    return tree.args.flatMap((arg, at) =>
      nudged(arg).map((moved) => ({ call: tree.call, args: tree.args.with(at, moved) })),
    );
  if (!isDecimal(tree)) return [];
  const { n, d } = decimalOf(tree.number).lastDigit;
  const half: Tree = { call: "div", args: [{ number: `${n}` }, { number: `${2n * d}` }] };
  return [half, { call: "neg", args: [half] }].map((step) => ({ call: "add", args: [tree, step] }));
}

/** For a claim with a decimal, which is not exactly the value. Throws `Unknown` if rounding may explain that. */
export function byRounding(value: V.Value, claim: Tree, read: (claim: Tree) => V.Value) {
  const [ours, theirs] = [coefficientsOf(value), coefficientsOf(read(claim))];
  const moved = nudged(claim).map((tree) => coefficientsOf(read(tree)));
  // A decimal in an exponent changes which terms there are.
  if (moved.some((each) => each.keys().some((key) => key !== "" && !theirs.has(key)))) throw mayBeRounded();
  const isAlone = isDecimal(unsigned(claim));
  const verdicts = [...new Set([...ours.keys(), ...theirs.keys()])].map((key): MathResult["verdict"] => {
    const distance = (from: Coefficients) => {
      const [[a, b], [c, d]] = [from.get(key)?.sum ?? [0, 0], theirs.get(key)?.sum ?? [0, 0]];
      return Math.hypot(a - c, b - d);
    };
    // Both directions are added, which leaves room for a claim that is not linear in its decimals.
    const slack = moved.reduce((sum, each) => sum + distance(each), 0) / (isAlone ? 2 : 1);
    const error = 1e-12 * ((ours.get(key)?.size ?? 0) + (theirs.get(key)?.size ?? 0));
    if (distance(ours) - error > slack) return "fails";
    return isAlone && distance(ours) + error < slack ? "holds" : "unknown";
  });
  if (verdicts.includes("fails")) return "fails";
  if (verdicts.includes("unknown")) throw mayBeRounded();
  return "holds";
}
