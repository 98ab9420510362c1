/** Reads number states and |j, m> states. */
import type { operatorTools } from "../tools/operators.ts";
import { type InputOf, namesIn, type Tree } from "../tree.ts";
import { invalid } from "./errors.ts";
import { numberOf } from "./evaluate.ts";
import * as O from "./operator.ts";
import * as S from "./scalar.ts";
import { declare, type Scope } from "./scope.ts";
import type { Site } from "./sites.ts";
import { showScalar } from "./text.ts";

type Given = InputOf<typeof operatorTools.fock>["ket"];

/** `level` is an occupation, or m. `j` is zero for a mode. */
export interface Label {
  level: S.Scalar;
  j: S.Scalar;
}

export type State = ReadonlyMap<Site, Label>;

function treesOf(given: Given, site: Site): { level: Tree; j?: Tree | undefined } {
  const entry = Object.hasOwn(given, site.name) ? given[site.name] : undefined;
  const [first, second] = [entry]
    .flat()
    .flatMap((tree) => (tree && "call" in tree && tree.call === "list" ? tree.args : tree));
  if (first && second && site.unit) return { j: first, level: second };
  if (first && !second && (!site.unit || site.twiceSpin)) return { level: first };
  const form = site.unit ? '["j","m"]' : "0";
  throw invalid(`a state must give ${site.name} as in {"${site.name}":${form}}, with numbers or symbols.`);
}

/** Whether `value` is a whole number that is not negative, for all large enough values of its symbols. */
function isCount(value: S.Scalar, allowHalves = false): boolean {
  const rational = S.asRational(value);
  if (rational) return rational.d === 1n && rational.n >= 0n;
  const terms = [...value.values()];
  const isLinear = terms.every(
    ({ factor, powers }) =>
      (allowHalves || factor.d === 1n) &&
      powers.length <= 1 &&
      powers.every(([{ kind }, { n, d }]) => kind === "level" && n === d),
  );
  return isLinear && terms.every(({ factor, powers }) => factor.n > 0n || powers[0]?.[0].least === undefined);
}

function labelOf(given: Given, site: Site, scope: Scope): Label {
  const trees = treesOf(given, site);
  const level = numberOf(trees.level, scope);
  if (!site.unit) {
    const fits = site.kind === "boson" ? isCount(level) : ["0", "1"].includes(showScalar(level));
    if (fits) return { level, j: S.zero };
    const allowed =
      site.kind === "boson" ? "a whole number from 0, or a symbol such as n or n + 1" : "0 or 1";
    throw invalid(`the occupation of ${site.name} must be ${allowed}.`);
  }
  const fixed = site.twiceSpin === undefined ? undefined : S.number(site.twiceSpin, 2);
  const j = trees.j ? numberOf(trees.j, scope) : (fixed ?? S.zero);
  // With j a number, m has few values, and a polynomial in it could vanish at them all.
  const isFixed = S.isConstant(j);
  const fits = [S.add(j, level), S.subtract(j, level)].every((room) => isCount(room, true));
  if (!fits || (isFixed && !S.isConstant(level)) || (fixed && S.subtract(j, fixed).size > 0)) {
    throw invalid(
      `${site.name} has no state j = ${showScalar(j)}, m = ${showScalar(level)}. m runs from -j to j in whole steps, and is a number if j is.`,
    );
  }
  return { level, j };
}

/** Declares the symbols in the states as quantum numbers, and reads the states. */
export function statesOf(givens: Given[], scope: Scope): State[] {
  const sites = scope.sites.filter(({ kind }) => kind !== "pair");
  for (const name of givens.flatMap(Object.keys)) {
    if (sites.some((site) => site.name === name)) continue;
    throw invalid(`a state names ${name}, which is not listed in bosons, fermions, angular, spins or pauli.`);
  }
  const labels = givens.flatMap((given) => sites.map((site) => ({ site, ...treesOf(given, site) })));
  const counts = new Set(
    labels.flatMap(({ site, level, j }) => (site.unit ? (j ? namesIn(j) : []) : namesIn(level))),
  );
  const names = new Set([...counts, ...labels.flatMap(({ level }) => namesIn(level))]);
  const declareLevels = (leastOf: (name: string) => number) => {
    for (const text of names) {
      if (scope.definitions.has(text)) continue;
      if (S.onlyTerm(O.asScalar(scope.known.get(text) ?? new Map()) ?? S.zero)) scope.known.delete(text);
      const sign = counts.has(text)
        ? ({ domain: "positive", least: leastOf(text) } as const)
        : ({ domain: "real" } as const);
      declare(scope, text, O.constant(S.fromAtom({ text, kind: "level", ...sign })));
    }
    return givens.map((given) => new Map(sites.map((site) => [site, labelOf(given, site, scope)])));
  };
  // A state n - 2 exists only from n = 2, which is known once the states have been read.
  const levels = declareLevels(() => 0).flatMap((state) => [...state].filter(([site]) => !site.unit));
  return declareLevels((text) => {
    const symbol = S.fromAtom({ text, kind: "level", domain: "positive" });
    return Math.max(
      0,
      ...levels.map(([, { level }]) => Number(S.asRational(S.subtract(symbol, level))?.n ?? 0)),
    );
  });
}
