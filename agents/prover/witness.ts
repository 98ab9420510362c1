/** Looks for the witnesses of an existential. */
import type { Desk, Found } from "./desk.ts";
import { wholeName } from "./interface.ts";
import { canonical, forAll, isNumber, sampled } from "./samples.ts";
import { closers } from "./tactics.ts";

interface Existential {
  names: string[];
  type: string;
  body: string;
}

const range = (length: number) => Array.from({ length }, (_, index) => index);

/** Lean does not print the binders' type, so it is read from the hole that a witness would fill. */
async function existentialOf(desk: Desk): Promise<Existential | undefined> {
  const [, binders, body] = /^∃ ([^,]+), (.+)$/.exec(desk.target) ?? [];
  if (!binders || !body) return undefined;
  const [tried] = await desk.attempt(["by\n  refine ⟨?_, ?_⟩\n  all_goals sorry"]);
  const type = canonical(tried?.goals[0]?.target ?? "");
  return { names: binders.replace(/ : [^)]*|[()]/g, "").split(" "), type, body };
}

function linearTerm(coefficients: number[], variables: string[]): string {
  const parts = coefficients.flatMap((factor, index) => {
    const [size, variable] = [Math.abs(factor), variables[index]];
    const term = variable === undefined ? size : size === 1 ? variable : `${size} * ${variable}`;
    return factor === 0 ? [] : `${factor < 0 ? "-" : "+"} ${term}`;
  });
  return parts.join(" ").replace(/^\+ /, "").replace(/^- /, "-") || "0";
}

/** Witnesses that are linear in the variables, with the first coefficients that pass every test. */
async function linear(
  desk: Desk,
  { names, type, body }: Existential,
  withConstant: boolean,
): Promise<string[][]> {
  const variables = await sampled(desk, 50);
  if (!variables || !isNumber(type)) return [];
  const numbers = variables.filter((one) => canonical(one.type) === type).map(({ name }) => name);
  const width = numbers.length + Number(withConstant);
  if (width === 0) return [];
  const base = Math.min(100_000, Math.floor(200_000 ** (1 / (width * names.length))));
  // For Int the digits count 0, 1, -1, 2, -2, so that small coefficients come first.
  const signed = (digit: number) => (type === "Nat" ? digit : digit % 2 ? (digit + 1) / 2 : -digit / 2);
  const digit = type === "Nat" ? "d" : "if d % 2 = 1 then ((d : Int) + 1) / 2 else -((d : Int) / 2)";
  const lets = names.map((name, row) => {
    const terms = range(width).map(
      (column) => `digit' (code' / ${base ** (row * width + column)} % ${base}) * ${numbers[column] ?? 1}`,
    );
    return `let ${name} : ${type} := ${terms.join(" + ")}; `;
  });
  const given = desk.hypotheses
    .filter((hypothesis) => !/[∀∃]/.test(hypothesis.type))
    .map((hypothesis) => `(${hypothesis.type}) → `)
    .join("");
  const test = forAll(variables, `${lets.join("")}decide (${given}(${body}))`);
  const code = await desk.evaluate(
    `let digit' (d : Nat) : ${type} := ${digit}; ((List.range ${base ** (width * names.length)}).find? fun code' => ${test}).elim "" toString`,
  );
  if (!code) return [];
  const at = (place: number) => signed(Math.floor(Number(code) / base ** place) % base);
  return [
    names.map((_, row) =>
      linearTerm(
        range(width).map((column) => at(row * width + column)),
        numbers,
      ),
    ),
  ];
}

/** For an equation with a term `c * x`: solves for `x`, and lets the other unknown take each remainder of `c`. */
function byDivision({ names, body }: Existential): string[] {
  const sides = body.split(" = ");
  if (sides.length !== 2 || names.length > 2) return [];
  const put = (text: string, values: string[]) =>
    names.reduce((done, name, index) => done.replace(wholeName(name), `(${values[index]})`), text);
  return names.flatMap((name) => {
    const term = new RegExp(`(\\d+) \\* ${RegExp.escape(name)}(?![\\w'])`);
    const [own = "", other = ""] = term.test(sides[0] ?? "") ? sides : sides.toReversed();
    const factor = Number(term.exec(own)?.[1]);
    if (!(factor <= 12)) return [];
    const choices = range(names.length > 1 ? factor : 1).map((rest) => {
      const values = (solved: string) => names.map((one) => (one === name ? solved : String(rest)));
      return put(body, values(`(${put(other, values("0"))} - (${put(own, values("0"))})) / ${factor}`));
    });
    const split = `rcases (by omega : ${choices.join(" ∨\n    ")}) with ${choices.map(() => "solved").join(" | ")}`;
    return `${split}\nall_goals exact ⟨${names.map(() => "_").join(", ")}, solved⟩`;
  });
}

export async function witness(desk: Desk): Promise<Found> {
  const existential = await existentialOf(desk);
  if (!existential) return undefined;
  const { names, type } = existential;
  const refine = (terms: string[]) => `refine ⟨${terms.join(", ")}, ?_⟩`;
  const finishers = ["decide", "omega", ...closers(desk).slice(0, 2)];
  const closing = (all: string[][]) =>
    all.flatMap((terms) => finishers.map((tactic) => `${refine(terms)}\n${tactic}`));
  const tested: string[][] = [];
  for (const withConstant of [true, false]) {
    const guesses = await linear(desk, existential, withConstant);
    const found = await desk.firstProof(closing(guesses));
    if (found) return found;
    tested.push(...guesses);
  }
  // Where tests cannot be run, the terms at hand are tried.
  const own = desk.variables.filter((one) => canonical(one.type) === type).map(({ name }) => name);
  const atHand = isNumber(type)
    ? ["0", "1", ...own, ...own.map((name) => `${name} + 1`), own.join(" + "), own.join(" * ")]
    : [...own, "default"];
  const guesses =
    names.length === 1
      ? [...new Set(atHand)]
          .filter(Boolean)
          .slice(0, 8)
          .map((term) => [term])
      : [];
  return (
    (await desk.firstProof([...byDivision(existential), ...closing(guesses)])) ??
    desk.sketches(tested.map((terms) => `${refine(terms)}\nsorry`))
  );
}
