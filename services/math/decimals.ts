/** A number as it was written: its exact value, and how finely it is stated. */
import Fraction from "fraction.js";
import type { Tree } from "./tree.ts";

export function decimalOf(written: string): { value: Fraction; lastDigit: Fraction } {
  const [digits = "", exponent = "0"] = written.split("e");
  const [whole, part = ""] = digits.split(".");
  const lastDigit = new Fraction(10).pow(Number(exponent) - part.length);
  return { value: lastDigit.mul(BigInt(whole + part)), lastDigit };
}

export const isDecimal = (tree: Tree): tree is { number: string } =>
  "number" in tree && /[.e]/.test(tree.number);

export const hasDecimal = (tree: Tree): boolean =>
  "call" in tree ? tree.args.some(hasDecimal) : isDecimal(tree);

/** Without the minus sign that it may begin with. */
export const unsigned = (tree: Tree): Tree => ("call" in tree && tree.call === "neg" && tree.args[0]) || tree;
