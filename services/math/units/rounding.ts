/** Whether a computed number is what a claim states. */
import { decimalOf } from "../decimals.ts";
import type { MathResult, Tree } from "../tree.ts";
import { unitNamed } from "./names.ts";
import type { Quantity } from "./quantity.ts";

type Verdict = NonNullable<MathResult["verdict"]>;

interface Stated {
  sign: number;
  digits: string;
  /** The claim with 1 in place of its sign and digits. */
  scale: Tree;
}

const isPowerOfTen = (tree: Tree): boolean =>
  "call" in tree && tree.call === "pow" && Object(tree.args[0]).number === "10";

/** Units and powers of ten, which say nothing of precision. */
function isScale(tree: Tree): boolean {
  if (!("call" in tree))
    return "symbol" in tree && (tree.symbol === "c" || unitNamed(tree.symbol) !== undefined);
  if (tree.call === "pow") return isPowerOfTen(tree) || tree.args.slice(0, 1).every(isScale);
  return ["mul", "div"].includes(tree.call) && tree.args.every(isScale);
}

/** Undefined unless the claim is a number times a scale, as -13.6 eV is and 1/137 is not. */
export function statedIn(claim: Tree): Stated | undefined {
  if ("number" in claim) return { sign: 1, digits: claim.number, scale: { number: "1" } };
  if ("symbol" in claim) return undefined;
  const [first, ...rest] = claim.args;
  const inner = first && statedIn(first);
  if (!inner || !rest.every(isScale)) return undefined;
  if (claim.call === "neg") return { ...inner, sign: -inner.sign };
  if (claim.call !== "mul" && claim.call !== "div") return undefined;
  // 3*10^8 is as rounded as 3e8.
  const digits = rest.some(isPowerOfTen) && !inner.digits.includes("e") ? `${inner.digits}e0` : inner.digits;
  return { ...inner, digits, scale: { call: claim.call, args: [inner.scale, ...rest] } };
}

/** `found` is in units of the claim's scale. */
export function byRounding({ value, error }: Quantity, { sign, digits }: Stated): Verdict {
  const distance = Math.abs(value - sign * Number(digits));
  if (Number(digits) === 0) return distance > error ? "fails" : error === 0 ? "holds" : "unknown";
  const half = decimalOf(digits).lastDigit.valueOf() / 2;
  // A lone digit is more likely meant exactly, and the zeros of 13600 may only hold a place.
  const narrowest = /^\d$/.test(digits) ? 1e-12 : half;
  const widest = half * 10 ** (/^\d+?(0*)$/.exec(digits)?.[1]?.length ?? 0);
  return distance + error <= narrowest ? "holds" : distance - error > widest ? "fails" : "unknown";
}

/** `ratio` is the value over the claim. A near miss may be an approximation, as 1/137 is. */
export function byRatio({ value, error }: Quantity): Verdict {
  const distance = Math.abs(value - 1);
  return distance + error < 1e-12 ? "holds" : distance - error > 0.01 ? "fails" : "unknown";
}
