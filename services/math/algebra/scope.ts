/** What each name of a question stands for. */
import type { operatorTools } from "../tools/operators.ts";
import type { InputOf, Tree } from "../tree.ts";
import { angular } from "./angular.ts";
import { invalid } from "./errors.ts";
import * as O from "./operator.ts";
import * as S from "./scalar.ts";
import { boson, fermion, pair, type Site, type Word } from "./sites.ts";

export type Question = InputOf<typeof operatorTools.operator>;

export interface Scope {
  readonly sites: Site[];
  readonly known: Map<string, O.Operator>;
  readonly definitions: Map<string, Tree>;
  /** What the answer takes for granted. */
  readonly assumed: { positive: Set<string>; real: Set<string> };
  readonly notes: Set<string>;
}

/** Names that are numbers by custom. Any other may be an operator, or complex, and must be declared. */
const customary = {
  positive: /^(m|omega|Omega)(_?\d+)?$/,
  real: /^(t|g|k|theta|lambda|mu|kappa|epsilon|delta|Delta)(_?\d+)?$/,
};

export const isCustomary = (name: string) => Object.values(customary).some((pattern) => pattern.test(name));

const maxTwiceSpin = 40;

export const isDeclared = (scope: Scope, name: string) =>
  scope.known.has(name) || scope.definitions.has(name);

function checkIsFree(scope: Scope, name: string): void {
  if (!/^[A-Za-z][A-Za-z0-9_]*$/.test(name)) {
    throw invalid(
      `cannot declare "${name}". Use a plain name, such as a, c_1 or omega, and dag(a) for an adjoint.`,
    );
  }
  if (["i", "pi", "oo"].includes(name)) throw invalid(`${name} is a constant. Choose another name.`);
  if (isDeclared(scope, name) || scope.sites.some((site) => site.name === name)) {
    throw invalid(`${name} is declared twice. Declare or define it once.`);
  }
}

export function declare(scope: Scope, name: string, meaning: O.Operator): void {
  checkIsFree(scope, name);
  scope.known.set(name, meaning);
}

export const assume = (scope: Scope, text: string, domain: "positive" | "real") =>
  void scope.assumed[domain].add(text);

export const notesOf = ({ assumed, notes }: Scope): string[] => [
  ...Object.entries(assumed).flatMap(([domain, texts]) =>
    texts.size ? `taken as ${domain} numbers: ${[...texts].join(", ")}` : [],
  ),
  ...notes,
];

/** A name that nothing declared, as a number. */
export function assumeNumber(scope: Scope, text: string): S.Scalar {
  const domain = (["positive", "real"] as const).find((each) => customary[each].test(text));
  if (!domain) throw undeclared(text);
  assume(scope, text, domain);
  return S.fromAtom({ text, kind: "symbol", domain });
}

export const undeclared = (name: string) =>
  invalid(
    `${name} is not declared. If it is an operator, list it in bosons, fermions or pairs ([["x","p"]]), or its ` +
      'vector in angular or pauli (["L"] gives L_x, L_y, L_z, L_plus, L_minus and L^2), or give it in define. ' +
      "If it is a number, list it in positive, real or complex.",
  );

/** The numbers and definitions. Operators come next, since hbar may be defined. */
export function scopeOf(question: Question): Scope {
  const scope: Scope = {
    sites: [],
    known: new Map(),
    definitions: new Map(),
    assumed: { positive: new Set(), real: new Set() },
    notes: new Set(),
  };
  for (const domain of ["positive", "real", "complex"] as const) {
    for (const text of question[domain] ?? []) {
      if (text !== "hbar") declare(scope, text, O.constant(S.fromAtom({ text, kind: "symbol", domain })));
    }
  }
  for (const [name, tree] of Object.entries(question.define ?? {})) {
    checkIsFree(scope, name);
    scope.definitions.set(name, tree);
  }
  if (!isDeclared(scope, "hbar")) {
    declare(scope, "hbar", O.constant(S.fromAtom({ text: "hbar", kind: "symbol", domain: "positive" })));
  }
  return scope;
}

export function declareOperators(scope: Scope, question: Question, numberOf: (tree: Tree) => S.Scalar): void {
  const hbar = numberOf({ symbol: "hbar" });
  const term = S.onlyTerm(hbar);
  if (!term || term.factor.n < 0n || term.powers.some(([atom]) => atom.domain !== "positive")) {
    throw invalid("hbar must be positive. Define it as 1, or leave it out.");
  }
  const add = (site: Site, words: Record<string, Word> = {}) => {
    checkIsFree(scope, site.name);
    // Each of these would become a further, independent operator.
    if (/dag(ger)?$/i.test(site.name))
      throw invalid(`do not declare ${site.name}. Declare a alone, and write dag(a).`);
    if (site.unit && /_[xyz]$/.test(site.name)) {
      throw invalid(`declare the vector ${site.name.slice(0, -2)}, not its component ${site.name}.`);
    }
    const place = scope.sites.length;
    const at = (word: Word) => O.single({ place, site, word });
    for (const [name, word] of Object.entries(words)) declare(scope, name, at(word));
    scope.sites.push(site);
    return at;
  };
  const addVector = (site: Site) => {
    const at = add(site, { [`${site.name}_z`]: [0, 1, 0] });
    const [up, down, half] = [at([1, 0, 0]), at([-1, 0, 0]), S.number(1, 2)];
    declare(scope, `${site.name}_x`, O.scale(O.add(up, down), half));
    declare(scope, `${site.name}_y`, O.scale(O.subtract(down, up), S.multiply(half, S.i)));
  };

  for (const name of question.bosons ?? []) add(boson(name), { [name]: [0, 1, 0] });
  for (const name of question.fermions ?? []) add(fermion(name), { [name]: [0, 1, 0] });
  for (const [x = "", p = ""] of question.pairs ?? []) {
    if (x === p)
      throw invalid(`${x} is declared twice. A pair is a position and its momentum, as ["x","p"].`);
    add(pair(x, p, hbar), { [x]: [1, 0, 0], [p]: [0, 1, 0] });
  }
  for (const name of question.angular ?? []) {
    if (!Object.hasOwn(question.spins ?? {}, name)) addVector(angular(name, hbar));
  }
  for (const [name, tree] of Object.entries(question.spins ?? {})) {
    const twice = S.asRational(S.multiply(numberOf(tree), S.number(2)));
    if (twice?.d !== 1n || twice.n < 1n || twice.n > maxTwiceSpin) {
      throw invalid(
        `the spin of ${name} must be one of 1/2, 1, 3/2 … ${maxTwiceSpin / 2}. For any spin, list it in angular.`,
      );
    }
    addVector(angular(name, hbar, Number(twice.n)));
  }
  for (const name of question.pauli ?? []) addVector({ ...angular(name, S.number(2), 1), isPauli: true });
}
