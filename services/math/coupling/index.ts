/** The tools for coupling angular momenta. */
import { decimalOf, hasDecimal, isDecimal, unsigned } from "../decimals.ts";
import { evaluateRational, evaluateSurd, type Surd, surdOf, surdText } from "../surds.ts";
import { refuse } from "../tokens.ts";
import type { MathResult, Tree } from "../tree.ts";
import { clebschGordan, type Six, sixJ, threeJ } from "./racah.ts";

const largest = 200;

/** The last three names are the projections of the first three, but for the 6j symbol. */
const symbols = new Map([
  ["clebsch_gordan", { names: ["j1", "j2", "J", "m1", "m2", "M"], compute: clebschGordan }],
  ["wigner_3j", { names: ["j1", "j2", "j3", "m1", "m2", "m3"], compute: threeJ }],
  ["wigner_6j", { names: ["j1", "j2", "j3", "j4", "j5", "j6"], compute: sixJ }],
]);

function quantumNumber(name: string, tree?: Tree): number {
  const value = tree && evaluateRational(tree);
  if (!value || value.d > 2n) refuse(`${name} must be a whole or half number, such as 1 or 3/2`);
  if (value.abs().gt(largest)) refuse(`${name} may be at most ${largest} in size`);
  if (/^j/i.test(name) && value.lt(0)) refuse(`${name} may not be negative`);
  return value.valueOf();
}

function judge(value: Surd, claim: Tree): Omit<MathResult, "value"> {
  const claimed = evaluateSurd(claim);
  if (claimed?.equals(value)) return { kind: "exact", verdict: "holds" };
  const size = unsigned(claim);
  if (isDecimal(size)) {
    const { value: middle, lastDigit } = decimalOf(size.number);
    const [signed, half] = [size === claim ? value : value.neg(), lastDigit.div(2)];
    const rounds = signed.gte(surdOf(middle.sub(half))) && signed.lte(surdOf(middle.add(half)));
    return {
      kind: "numerical",
      verdict: rounds ? "holds" : "fails",
      note: "Compared to the digits of the claim.",
    };
  }
  if (claimed && !hasDecimal(claim)) return { kind: "exact", verdict: "fails" };
  return {
    kind: "exact",
    verdict: "unknown",
    note: "Write the claim as one decimal, or in a form such as -sqrt(2/3).",
  };
}

export function runCouplingTool(tool: string, input: Record<string, Tree | undefined>): MathResult {
  const { names, compute } = symbols.get(tool) ?? refuse(`there is no tool "${tool}"`);
  const numbers = names.map((name) => quantumNumber(name, input[name])) as Six;
  for (const [at, name] of names.entries())
    if (/^m/i.test(name) && !Number.isInteger(Number(numbers[at]) + Number(numbers[at - 3])))
      refuse(`${names[at - 3]} and ${name} must both be whole numbers, or both halves`);
  const value = compute(numbers);
  return {
    kind: "exact",
    value: surdText(value, 4 * largest + 1),
    ...(input.claim && judge(value, input.claim)),
  };
}
