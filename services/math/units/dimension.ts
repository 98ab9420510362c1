import { refuse } from "../tokens.ts";
import type { unitTools } from "../tools/units.ts";
import { type InputOf, type MathResult, namesIn, type Tree } from "../tree.ts";
import { constantNamed, dimensionNamed, unitNamed } from "./names.ts";
import { agree, evaluate, Inconsistent, measured, powersText, type Quantity } from "./quantity.ts";
import { bySymbol, readAs } from "./reading.ts";

function dimensionIn(tree: Tree): Quantity {
  const lookUp = (name: string) =>
    dimensionNamed(name) ??
    unitNamed(name) ??
    refuse(`"${name}" is no dimension or unit. Write such as mass, length/time, energy, J*s or 1`);
  return { ...evaluate(tree, lookUp), value: Number.NaN };
}

/** T is time only beside M or L, since it is the tesla too. */
function requireClearT(trees: Tree[]): void {
  const names = trees.flatMap(namesIn);
  const isTime = (names.includes("M") || names.includes("L")) && names.every(dimensionNamed);
  if (names.includes("T") && !isTime) refuse("T could be time or the tesla. Write time or tesla");
}

export function dimension({ expression, symbols, claim }: InputOf<typeof unitTools.dimension>): MathResult {
  requireClearT([...Object.values(symbols), ...(claim ? [claim] : [])]);
  const declared = bySymbol(symbols, dimensionIn);
  const claimed = claim && dimensionIn(claim);
  const constants = new Set<string>();
  function lookUp(name: string): Quantity {
    const own = declared.get(name) ?? (name === "i" ? measured(Number.NaN) : undefined);
    if (own) return own;
    constants.add(name);
    return constantNamed(name) ?? refuse(`give the dimension of ${name} in "symbols"`);
  }
  try {
    const found = evaluate(expression, lookUp);
    const verdict = claimed && (agree(found, claimed) ? "holds" : "fails");
    return {
      kind: "exact",
      value: powersText(found),
      verdict,
      note: `In the SI.${readAs("constants", constants)}`,
    };
  } catch (error) {
    if (!(error instanceof Inconsistent)) throw error;
    const note = error.message + readAs("constants", constants);
    return { kind: "exact", value: "inconsistent", verdict: claimed && "fails", note };
  }
}
