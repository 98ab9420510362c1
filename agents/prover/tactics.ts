/** The portfolio: tactics that may close a goal by themselves. */
import type { Desk } from "./desk.ts";

export const quickTactics = ["rfl", "omega", "decide"];

export const listed = (names: string[]): string => (names.length > 0 ? ` [${names.join(", ")}]` : "");
export const definitionNames = ({ definitions }: Desk): string[] => definitions.map(({ name }) => name);

const theoremNames = ({ problem }: Desk): string[] =>
  problem.definitions.flatMap(({ kind, name }) => (kind === "theorem" ? name : []));

/** The few that are worth trying on every case of a split at once. */
export function closers(desk: Desk, lemmas: string[] = []): string[] {
  const facts = listed([...definitionNames(desk), ...lemmas]);
  const simplified = `simp_all${facts}`;
  const finishers = ["omega", ...["grind", "ring", "nlinarith"].filter(desk.has)];
  return [
    ...(desk.has("grind") ? [`grind${facts}`] : []),
    ...finishers.map((finisher) => `${simplified} <;> ${finisher}`),
  ];
}

/** The usual first idea for a nonlinear inequality: squares of sums and differences are not negative. */
function squares(desk: Desk): string[] {
  if (!/[≤<≥>]/.test(desk.target) || !/[*^]/.test(desk.claims)) return [];
  const numbers = desk.variables.filter(({ type }) => /^(Int|ℤ|ℚ|ℝ)$/.test(type)).slice(0, 3);
  const pairs = numbers.flatMap((a, index) => numbers.slice(index + 1).map((b) => [a.name, b.name]));
  const families = [
    pairs.map((pair) => `(${pair.join(" - ")})`),
    pairs.map((pair) => `(${pair.join(" + ")})`),
    ...["", " - 1", " + 1"].map((shift) => numbers.map(({ name }) => `(${name}${shift})`)),
  ].filter((family) => family.length > 0);
  if (families.length === 0) return [];
  if (desk.has("nlinarith"))
    return [`nlinarith${listed(families.flat().map((term) => `sq_nonneg ${term}`))}`];
  const square = [
    "have square (x : Int) : 0 ≤ x * x :=",
    "  (Int.le_total 0 x).elim (fun h => Int.mul_nonneg h h) fun h => Int.mul_nonneg_of_nonpos_of_nonpos h h",
  ];
  return families.map((family) =>
    [...square, ...family.map((term) => `have := square ${term}`), "grind"].join("\n"),
  );
}

/** Powers of one base are ordered as their exponents are. */
function powers({ claims, has }: Desk): string[] {
  const found = [...claims.matchAll(/\b(\d+) \^ ((?:\([^()]*\)|[\p{L}\p{N}_.' ])+)/gu)];
  const all = [
    ...new Map(
      found.map(([, base, exponent = ""]) => [
        `${base}^${exponent.trim()}`,
        { base, exponent: exponent.trim() },
      ]),
    ).values(),
  ];
  const facts = all.flatMap((low) =>
    all
      .filter((high) => high !== low && high.base === low.base)
      .map(
        (high) =>
          `have : ${low.exponent} ≤ ${high.exponent} → ${low.base} ^ (${low.exponent}) ≤ ${low.base} ^ (${high.exponent}) := Nat.pow_le_pow_right (by decide)`,
      ),
  );
  return facts.length > 0 && facts.length <= 12
    ? [[...facts, has("grind") ? "grind" : "omega"].join("\n")]
    : [];
}

export function portfolio(desk: Desk): string[] {
  const names = definitionNames(desk);
  const unfolding = names.length > 0 ? `simp only${listed(names)} at *\n` : "";
  const imported = ["ring", "linarith", "norm_num", "positivity", "nlinarith", "aesop"].filter(desk.has);
  const theorems = theoremNames(desk);
  return [
    `simp${listed(names)}`,
    ...imported,
    ...closers(desk),
    ...(unfolding ? ["omega", ...imported].map((tactic) => unfolding + tactic) : []),
    ...(theorems.length > 0 ? closers(desk, theorems) : []),
    "decide +kernel",
    "decide +kernel +revert",
    ...(desk.claims.includes("*")
      ? [
          `simp_all${listed([...names, "Nat.mul_pos_iff_of_pos_left", "Nat.mul_add", "Nat.add_mul"])} <;> omega`,
          "ac_rfl",
        ]
      : []),
    ...(desk.variables.some(({ type }) => type.startsWith("BitVec"))
      ? ["bv_omega", "ext <;> simp <;> grind"]
      : []),
    ...squares(desk),
    ...powers(desk),
  ];
}
