/** Induction and case splits. Each is first tried whole, and then leaves its hard cases as goals. */
import type { Desk, Found, Variable } from "./desk.ts";
import { mentions } from "./interface.ts";
import { closers, definitionNames, listed } from "./tactics.ts";
import { callsIn } from "./terms.ts";

const isNat = (type: string) => type === "Nat" || type === "ℕ";
const isFlat = (type: string) => /^(Bool|Option |Prod |Sum )| × /.test(type);
const isNumeric = (type: string) => /^(Int|ℤ|ℚ|ℝ|BitVec|Fin |UInt|String|Char)/.test(type);

const dataOf = ({ variables, claims }: Desk) =>
  variables.filter(({ name, constructors }) => constructors && mentions(claims, name));

/** A number that stands only as an item of a list or a tree is no subject for induction. */
function subjectsOf(desk: Desk): Variable[] {
  const all = dataOf(desk).filter(
    ({ name, type }) => !isFlat(type) && !isNumeric(type) && mentions(desk.target, name),
  );
  const structures = all.filter(({ type }) => !isNat(type));
  const isItem = (name: string) =>
    structures.length > 0 && new RegExp(`${RegExp.escape(name)}(?: ::|\\]| ∈)`).test(desk.target);
  return [...structures, ...all.filter(({ name, type }) => isNat(type) && !isItem(name))].slice(0, 3);
}

/** The ways to start an induction, the likeliest first. */
export function inductions(desk: Desk): string[] {
  const [data, subjects] = [dataOf(desk), subjectsOf(desk)];
  const structural = subjects.map(({ name }) => {
    const others = data.flatMap((other) => (other.name === name ? [] : other.name));
    return `induction ${name}${others.length > 0 ? ` generalizing ${others.join(" ")}` : ""}`;
  });
  const functional = callsIn(desk, desk.target).flatMap(({ call, recursive }) =>
    recursive ? `fun_induction ${call}` : [],
  );
  const onEvidence = desk.hypotheses
    .filter(({ type }) =>
      desk.problem.definitions.some(({ kind, name }) => kind === "inductive" && type.startsWith(`${name} `)),
    )
    .map(({ name }) => `induction ${name}`);
  return [...onEvidence, ...structural, ...functional.slice(0, 2)];
}

export const thenEach = (splits: string[], tactics: string[]): string[] =>
  splits.flatMap((split) => tactics.map((tactic) => `${split} <;> ${tactic}`));

/** Unfolds each case, closes the easy ones, and leaves a hole for each of the rest. */
function leavingHoles(desk: Desk, split: string): string {
  const facts = listed([...definitionNames(desk), ...(desk.claims.includes("^") ? ["Nat.pow_add_one"] : [])]);
  const unfold = facts ? `\nall_goals try simp only${facts}` : "";
  return `${split}${unfold}\nall_goals first | omega | (simp_all; done) | sorry`;
}

export async function induction(desk: Desk): Promise<Found> {
  const splits = inductions(desk);
  const whole = await desk.firstProof(thenEach(splits, closers(desk)));
  if (whole) return whole;
  const [number] = subjectsOf(desk).filter(({ type }) => isNat(type));
  const strong = number ? [`induction ${number.name} using Nat.strongRecOn`] : [];
  // A hypothesis about a variable often holds of its cases, and then the others are best left fixed.
  const fixed = splits
    .filter((split) => split.includes(" generalizing "))
    .map((split) => split.replace(/ generalizing .*/, ""));
  return (
    (await desk.firstProof(thenEach([...fixed, ...strong], closers(desk).slice(0, 1)))) ??
    desk.sketches(
      [...splits.slice(0, 3), ...(splits.length < 2 ? strong : [])].map((split) => leavingHoles(desk, split)),
    )
  );
}

/** A claim about remainders is settled by trying each remainder. */
function residues({ claims, variables }: Desk): string[] {
  const moduli = [...claims.matchAll(/% (\d+)|(\d+) ∣/g)].map((match) => Number(match[1] ?? match[2]));
  const modulus = Math.max(0, ...moduli);
  const numbers = variables.filter(
    ({ name, type }) => /^(Nat|ℕ|Int|ℤ)$/.test(type) && mentions(claims, name),
  );
  if (modulus < 2 || numbers.length === 0 || modulus ** numbers.length > 64) return [];
  const all = Array.from({ length: modulus }, (_, index) => index);
  const split = numbers.map(
    ({ name }) =>
      `rcases (by omega : ${all.map((rest) => `${name} % ${modulus} = ${rest}`).join(" ∨ ")}) with ${all.map(() => `${name}_mod`).join(" | ")}`,
  );
  const rules = numbers.some(({ type }) => isNat(type))
    ? "Nat.dvd_iff_mod_eq_zero, Nat.add_mod, Nat.mul_mod, Nat.pow_mod"
    : "Int.dvd_iff_emod_eq_zero, Int.add_emod, Int.sub_emod, Int.mul_emod, Int.pow_succ";
  return [`${split.join(" <;>\n")} <;>\nsimp [${rules}, *]`];
}

export async function cases(desk: Desk): Promise<Found> {
  const data = desk.variables.filter(
    ({ name, type, constructors }) => constructors && !isNumeric(type) && mentions(desk.claims, name),
  );
  const each = data.slice(0, 3).map(({ name }) => `cases ${name}`);
  const tables = desk.variables
    .filter(({ type }) => type === "Bool → Bool")
    .flatMap(({ name }) => ["true", "false"].map((value) => `cases ${name}_${value} : ${name} ${value}`));
  const all = [...each, ...tables].join(" <;> ");
  const names = definitionNames(desk);
  const unfolded = desk.definitions
    .filter(({ name }) => mentions(desk.target, name))
    .map(({ name }) => `unfold ${name} <;> repeat' split`);
  const splits = [
    ...(all ? [all] : []),
    ...each,
    ...unfolded.slice(0, 2).map((split) => `(${split})`),
    "funext _",
  ];
  const whole = await desk.firstProof([...residues(desk), ...thenEach(splits, closers(desk).slice(0, 2))]);
  const logical = [
    ...(/^∀|→|^¬|≠/.test(desk.target) ? ["intro _\nintros\nsorry"] : []),
    ...(/∧|↔/.test(desk.target) && !/^[∃∀]/.test(desk.target) ? [leavingHoles(desk, "constructor")] : []),
    ...(/\b(if|match) /.test(desk.target) ? [leavingHoles(desk, "split")] : []),
    ...desk.hypotheses
      .filter(({ type }) => /^∃|^[^∀→]*∨/.test(type))
      .slice(0, 2)
      .map(({ name }) => leavingHoles(desk, `cases ${name}`)),
    ...desk.definitions
      .filter(({ name, recursive, result }) => !recursive && result === "Prop" && mentions(desk.claims, name))
      .slice(0, 1)
      .map(() => `simp only${listed(names)} at *\nall_goals sorry`),
  ];
  return whole ?? desk.sketches(logical);
}
