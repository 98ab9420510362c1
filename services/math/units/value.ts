import { refuse } from "../tokens.ts";
import type { unitTools } from "../tools/units.ts";
import type { InputOf, MathResult, Tree } from "../tree.ts";
import { constantNamed, unitNamed } from "./names.ts";
import {
  agree,
  baseUnits,
  divide,
  evaluate,
  isPure,
  measured,
  multiply,
  powersText,
  type Quantity,
} from "./quantity.ts";
import { bySymbol, readAs } from "./reading.ts";
import { byRatio, byRounding, statedIn } from "./rounding.ts";

const unknownName = (name: string) =>
  refuse(`"${name}" is no constant or unit. Give it in "values", or write um for μm`);

const plainly = (tree: Tree) =>
  evaluate(tree, (name) => constantNamed(name) ?? unitNamed(name) ?? unknownName(name));

/** Only the digits that the error leaves. */
function digitsOf({ value, error }: Quantity): string {
  const sure = Math.floor(Math.log10(Math.abs(value) / error)) || 1;
  const rounded = Number(value.toPrecision(Math.max(1, Math.min(12, sure))));
  return Math.abs(rounded) >= 1e6 ? rounded.toExponential() : String(rounded);
}

export function quantity({
  expression,
  values,
  unit,
  claim,
}: InputOf<typeof unitTools.quantity>): MathResult {
  const given = bySymbol(values, plainly);
  const [constants, units] = [new Set<string>(), new Set<string>()];
  const found = evaluate(expression, (name) => {
    if (!given.has(name)) (constantNamed(name) ? constants : units).add(name);
    return given.get(name) ?? plainly({ symbol: name });
  });
  const result = (note: string, value?: string, verdict: MathResult["verdict"] = "unknown"): MathResult => ({
    ...{ kind: "numerical", value, verdict: claim && verdict },
    note: note + readAs("constants", constants) + readAs("units", units),
  });
  if (!Number.isFinite(found.value + found.error))
    return result("It is not a real number that a double can hold.");

  const inSI = isPure(found) ? digitsOf(found) : `${digitsOf(found)}*${powersText(found, baseUnits)}`;
  // A mass that was left out of the values has been read as the metre.
  const mismatch = (other: Quantity) =>
    result(
      `Its dimension is ${powersText(found)}, not ${powersText(other)}.`,
      inSI,
      units.size > 0 ? "unknown" : "fails",
    );
  const wanted = unit ? plainly(unit) : { ...measured(1), powers: found.powers };
  if (!agree(found, wanted)) return mismatch(wanted);
  const converted = divide(found, wanted);
  if (!Number.isFinite(converted.value)) refuse("the unit must be a number other than zero");
  const [value, where] = unit ? [digitsOf(converted), "In the unit given."] : [inSI, "In SI units."];
  if (!claim) return result(where, value);

  const stated = statedIn(claim);
  const written = plainly(stated?.scale ?? claim);
  const scale = isPure(written) ? multiply(written, wanted) : written;
  if (!agree(found, scale)) return mismatch(scale);
  const verdict = stated ? byRounding(divide(found, scale), stated) : byRatio(divide(found, scale));
  const how = stated ? "Compared to the digits of the claim." : "Compared to 12 digits.";
  const doubt =
    "It is too close to tell. Claim a decimal, such as 2.0 or 1.36e4, with no more digits than the value has.";
  return result(`${where} ${verdict === "unknown" ? doubt : how}`, value, verdict);
}
