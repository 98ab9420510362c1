/** The Lean text of lemmas and of the whole proof. */
import { signature, wholeMatch } from "../../agents/prover/interface.ts";
import type { Problem } from "../../services/lean/interface.ts";
import { type Goal, lemmasIn, type Step, type Tree } from "./tree.ts";

type Named = Pick<Problem, "theorem">;

function stemOf({ theorem }: Named): string {
  const stem = theorem
    .split(".")
    .at(-1)
    ?.replace(/[^A-Za-z0-9_]|^\d+/g, "");
  return `${stem || "goal"}_lemma`;
}

export const lemmaName = (problem: Named, goal: number): string => stemOf(problem) + goal;

/** The lemmas that a text names, in the order in which they were proved. */
export function lemmasNamedIn(problem: Named, tree: Tree, text: string): Goal[] {
  const names = text.matchAll(wholeMatch(String.raw`${stemOf(problem)}([1-9]\d*)`));
  const ids = new Set([...names].map(([, id]) => Number(id)));
  return lemmasIn({ goals: [...ids].flatMap((id) => tree.goals[id] ?? []) });
}

/** The lemmas stand just before the theorem, and so in the namespaces that are open there. */
export function fullLemmaName(problem: Problem, goal: number): string {
  const written = problem.head.trim().split(/\s+/).at(-1) ?? "";
  const namespace = problem.theorem.endsWith(`.${written}`) ? problem.theorem.slice(0, -written.length) : "";
  return namespace + lemmaName(problem, goal);
}

/** A step's proof with a lemma in each hole. After `=>` a hole may be a tactic or a term, so there can be two. */
export function closedProofs(problem: Problem, { proof, holes }: Step): string[] {
  const places = [...Map.groupBy(holes, ({ line, column }) => `${line} ${column}`).values()];
  const closed = (termAfterArrow: RegExp) => {
    const lines = proof.split("\n").map((line) => [...line]);
    for (const shared of places.toSorted(([a], [b]) => (b?.column ?? 0) - (a?.column ?? 0))) {
      const [{ line, column } = { line: 0, column: 0 }] = shared;
      const characters = lines[line - 1] ?? [];
      const before = [...lines.slice(0, line - 1), characters.slice(0, column - 1)]
        .map((part) => part.join(""))
        .join("\n")
        .trimEnd();
      const uses = [
        ...new Set(
          shared.map(({ goal, args }) => `exact ${[`@${lemmaName(problem, goal)}`, ...args].join(" ")}`),
        ),
      ];
      const tactic = `expose_names; ${uses.length > 1 ? `first | ${uses.join(" | ")}` : uses[0]}`;
      const isTerm = /(^|:=|[,(⟨↦]|\b(exact|from))$/.test(before) || termAfterArrow.test(before);
      characters.splice(column - 1, "sorry".length, isTerm ? `(by ${tactic})` : `(${tactic})`);
    }
    return lines.map((line) => line.join("")).join("\n");
  };
  return [...new Set([/\bfun\b[^\n]*=>$/, /=>$/, /(?<!\bby|·|<;>|\ball_goals)$/].map(closed))];
}

/** The stored lemmas that a proof needs, each after those that it uses. */
export function lemmasFor(problem: Problem, tree: Tree, proof: string): Goal[] {
  const needed = new Set(lemmasNamedIn(problem, tree, proof));
  for (const lemma of needed)
    for (const used of lemmasNamedIn(problem, tree, lemma.proof?.text ?? "")) needed.add(used);
  return lemmasIn({ goals: [...needed] });
}

/** For the first goal, the problem's file with its proof. For another, a file that ends with that lemma. */
export function fileFor(problem: Problem, tree: Tree, goal: Goal, proof: string): string {
  // A tactic block must lie to the right of its theorem, which may itself be indented.
  const margin = " ".repeat(
    [...problem.preamble.slice(problem.preamble.lastIndexOf("\n") + 1).replace(/^\ufeff/, "")].length,
  );
  const shifted = (text: string) => text.replaceAll("\n", `\n${margin}`);
  const stated = ({ id, statement }: Goal, text = "") =>
    `${shifted(`theorem ${signature(lemmaName(problem, id), statement)} := ${text}`)}\n\n${margin}`;
  const lemmas = lemmasFor(problem, tree, proof).map((lemma) => stated(lemma, lemma.proof?.text));
  const last =
    goal.id === 0
      ? `${problem.head}${problem.statement} := ${shifted(proof)}${problem.rest || "\n"}`
      : stated(goal, proof);
  return [problem.preamble, ...lemmas, last].join("");
}
