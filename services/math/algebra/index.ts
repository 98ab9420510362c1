/** Exact operator algebra. Nothing is sampled or truncated, and only a decimal claim is rounded. */
import { isDeepStrictEqual } from "node:util";
import { hasDecimal } from "../decimals.ts";
import type { operatorTools } from "../tools/operators.ts";
import type { InputOf, MathResult, Tree } from "../tree.ts";
import { matrixElement } from "./elements.ts";
import { Unknown } from "./errors.ts";
import { numberOf, valueIn } from "./evaluate.ts";
import { type NumberNames, showValue } from "./print.ts";
import { byRounding } from "./rounding.ts";
import * as S from "./scalar.ts";
import { declareOperators, notesOf, type Scope, scopeOf } from "./scope.ts";
import type { Site } from "./sites.ts";
import { statesOf } from "./states.ts";
import * as V from "./value.ts";

type Tools = typeof operatorTools;
type Input = InputOf<Tools[keyof Tools]>;

const maxText = 20_000;
const maxNote = 500;

function elementOf({ expression, ket, bra = ket }: InputOf<Tools["fock"]>, scope: Scope): V.Value {
  const [from = new Map(), to = from] = statesOf([ket, bra], scope);
  return V.constant(S.sum(valueIn(expression, scope).map((part) => matrixElement(to, part, from))));
}

/** Only definitions that are plainly dag(a)*a, so that one which the question does not use cannot fail it. */
function numberNames({ definitions, sites }: Scope): NumberNames {
  const numberOperator = ({ name: symbol }: Site): Tree => ({
    call: "mul",
    args: [{ call: "dag", args: [{ symbol }] }, { symbol }],
  });
  const named = [...definitions].flatMap(([name, tree]) => {
    const site = sites.find((each) => each.kind !== "pair" && isDeepStrictEqual(tree, numberOperator(each)));
    return site ? [[site, name] as const] : [];
  });
  return new Map(named);
}

function compare(value: V.Value, claimed: V.Value, notes: string[]): MathResult["verdict"] {
  const difference = V.subtract(value, claimed);
  if (difference.length === 0) return "holds";
  const text = showValue(difference);
  if (text.length <= maxNote) notes.push(`the expression minus the claim is ${text}`);
  if (V.isProvablyNonZero(difference)) return "fails";
  throw new Unknown("cannot tell whether the difference is zero");
}

/** `input` is what the tool's schema gave. Throws `invalid`, with advice, if it makes no sense. */
export function runOperatorTool(name: keyof Tools, input: Input): MathResult {
  const scope = scopeOf(input);
  const result: MathResult = { kind: "exact" };
  const notes: string[] = [];
  const isElement = name === "fock" && "ket" in input;
  const claimed = (claim: Tree) => (isElement ? V.constant(numberOf(claim, scope)) : valueIn(claim, scope));
  try {
    declareOperators(scope, input, (tree) => numberOf(tree, scope));
    const value = isElement ? elementOf(input, scope) : valueIn(input.expression, scope);
    const text = showValue(value);
    if (text.length <= maxText) result.value = text;
    else notes.push(`the value is left out, as it has over ${maxText} characters`);
    const counted = showValue(value, numberNames(scope));
    if (counted !== text && counted.length <= maxNote) notes.push(`the value is also ${counted}`);
    const { claim } = input;
    if (claim && hasDecimal(claim) && V.subtract(value, claimed(claim)).length > 0) {
      result.verdict = byRounding(value, claim, claimed);
      result.kind = "numerical";
      notes.push("compared to the digits of the claim");
    } else if (claim) result.verdict = compare(value, claimed(claim), notes);
  } catch (error) {
    if (!(error instanceof Unknown)) throw error;
    notes.push(error.message);
    if (input.claim) result.verdict = "unknown";
  }
  notes.push(...notesOf(scope));
  return notes.length > 0 ? { ...result, note: notes.join("; ") } : result;
}
