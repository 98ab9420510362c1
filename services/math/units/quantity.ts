/** Evaluates a tree to a number in SI units, with its dimension and an estimate of its error. */
import Fraction from "fraction.js";
import { evaluateRational } from "../surds.ts";
import { refuse } from "../tokens.ts";
import type { Tree } from "../tree.ts";

export interface Quantity {
  /** NaN if only the dimension is known, or if a double cannot hold it. */
  value: number;
  error: number;
  /** Of each of `baseUnits`. */
  powers: Fraction[];
}

export const baseUnits = ["kg", "m", "s", "A", "K", "cd", "mol"];
const baseDimensions = ["M", "L", "T", "I", "Theta", "luminous_intensity", "amount"];

/** The expression has no dimension at all. */
export class Inconsistent extends Error {}

const rounding = 2 * Number.EPSILON;

export const measured = (value: number, powers: number[] = [], uncertainty = 0): Quantity => ({
  value,
  error: Math.abs(value) * (uncertainty + rounding),
  powers: baseUnits.map((_, at) => new Fraction(powers[at] ?? 0)),
});

export const isPure = ({ powers }: Quantity): boolean => powers.every(({ n }) => n === 0n);
export const agree = (a: Quantity, b: Quantity): boolean => isPure(divide(a, b));

export function powersText({ powers }: Quantity, names = baseDimensions): string {
  const raised = (power: Fraction) => (power.d > 1n ? `(${power.toFraction()})` : power.toFraction());
  const factors = powers.flatMap((power, at) =>
    power.n === 0n ? [] : power.equals(1) ? names[at] : `${names[at]}^${raised(power)}`,
  );
  return factors.join("*") || "1";
}

/** The error is how far the result moves when each argument moves by its own. */
function apply(f: (...values: number[]) => number, args: Quantity[], powers = measured(1).powers): Quantity {
  const values = args.map(({ value }) => value);
  const value = f(...values);
  const moves = args.map(({ value: middle, error }, at) =>
    Math.max(...[-error, error].map((by) => Math.abs(f(...values.with(at, middle + by)) - value))),
  );
  return { value, error: moves.reduce((a, b) => a + b, Math.abs(value) * rounding), powers };
}

/** For a function that is zero only where an argument is. */
function unlessTiny(result: Quantity, ...args: Quantity[]): Quantity {
  const hasUnderflowed = Math.abs(result.value) < 1e-300 && args.every(({ value }) => value !== 0);
  return hasUnderflowed ? { ...result, value: Number.NaN } : result;
}

function combine(a: Quantity, b: Quantity, sign: 1 | -1): Quantity {
  const powers = a.powers.map((power, at) => power.add(b.powers[at]?.mul(sign) ?? 0));
  return unlessTiny(
    apply((x, y) => (sign > 0 ? x * y : x / y), [a, b], powers),
    a,
    b,
  );
}

export const multiply = (a: Quantity, b: Quantity): Quantity => combine(a, b, 1);
export const divide = (a: Quantity, b: Quantity): Quantity => combine(a, b, -1);

function add(a: Quantity, b: Quantity): Quantity {
  if (!agree(a, b)) throw new Inconsistent(`It adds ${powersText(a)} to ${powersText(b)}.`);
  return apply((x, y) => x + y, [a, b], a.powers);
}

function requirePure(what: string, quantity: Quantity): void {
  if (!isPure(quantity))
    throw new Inconsistent(`${what} must be a pure number, and is ${powersText(quantity)}.`);
}

function raise(base: Quantity, by: Fraction): Quantity {
  const powers = base.powers.map((power) => power.mul(by));
  return unlessTiny(
    apply((x) => x ** by.valueOf(), [base], powers),
    base,
  );
}

const { exp, log, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh } = Math;
const functions = new Map(
  Object.entries({ exp, log, ln: log, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh }),
);

export function evaluate(tree: Tree, lookUp: (name: string) => Quantity): Quantity {
  if ("symbol" in tree) return lookUp(tree.symbol);
  if ("number" in tree) {
    const number = measured(Number(tree.number));
    return /^[0.]+(e|$)/.test(tree.number) ? number : unlessTiny(number);
  }
  const { call } = tree;
  const args = tree.args.map((arg) => evaluate(arg, lookUp));
  const [first, second] = args as [Quantity, Quantity];
  // A plain zero has every dimension.
  if (call === "add") return args.reduce((a, b) => (isZero(a) ? b : isZero(b) ? a : add(a, b)));
  if (call === "mul") return args.reduce(multiply);
  if (call === "div") return divide(first, second);
  if (call === "pow") {
    requirePure("An exponent", second);
    const by = tree.args[1] && evaluateRational(tree.args[1]);
    if (by) return raise(first, by);
    if (isPure(first)) return unlessTiny(apply(Math.pow, args), first);
    refuse(
      "what has a dimension needs a fraction as its exponent. Here e is a charge, so write exp(x) for e^x",
    );
  }
  const f = functions.get(call);
  if (!f && !["neg", "abs", "sqrt"].includes(call))
    refuse(
      `"${call}" is not known here. Write a*(b) for a product, or use sqrt, abs, ${[...functions.keys()].join(", ")}`,
    );
  if (args.length > 1) refuse(`${call} takes one argument here`);
  if (call === "sqrt") return raise(first, new Fraction(1, 2));
  if (!f) return { ...first, value: call === "neg" ? -first.value : Math.abs(first.value) };
  requirePure(`The argument of ${call}`, first);
  return call === "exp" ? unlessTiny(apply(f, args)) : apply(f, args);
}

function isZero(quantity: Quantity): boolean {
  return quantity.value === 0 && quantity.error === 0 && isPure(quantity);
}
