/** What every move works with: its goal, and ways to try things in Lean. */
import type { Attempt, Goal } from "../../services/lean/interface.ts";
import type { ModelRequest } from "../../services/model/interface.ts";
import { type Assignment, type Candidate, mentions, type Outcome, signature } from "./interface.ts";

interface Exploration {
  lemmas?: string;
  statement?: string;
  proofs: string[];
  timeMs: number;
  untilProved?: boolean;
}

/** All that a move can do beyond computing. */
export interface Reach {
  explore(input: Exploration): Promise<Attempt[]>;
  complete(request: ModelRequest): Promise<string>;
  plans(): Promise<string[]>;
  announce(plan: string): Promise<void>;
}

export type Found = Partial<Outcome> | undefined;
export type Desk = Awaited<ReturnType<typeof openDesk>>;
export type Variable = Goal["context"][number];

const pieceLength = 3500;

export const isProof = (attempt?: Attempt): boolean =>
  attempt !== undefined && !attempt.timedOut && attempt.errors.length + attempt.goals.length === 0;

export const block = (tactics: string): string => `by\n  ${tactics.replaceAll("\n", "\n  ")}`;
const oneLine = (text: string): string => text.replace(/\s*\n\s*/g, " ");
export const proved = (proof: string) => ({ candidates: [{ proof, holes: [], errors: [] }] });

/** Nothing unless the proof is sound but for holes that can each be stated alone. */
export function candidateOf(proof: string, attempt?: Attempt): Candidate | undefined {
  if (!attempt || attempt.timedOut || attempt.errors.length > 0 || attempt.goals.length > 32)
    return undefined;
  const holes = attempt.goals.flatMap(({ line, column, statement, context }) =>
    statement ? { line, column, statement, args: context.map(({ name }) => name) } : [],
  );
  return holes.length === attempt.goals.length ? { proof, holes, errors: [] } : undefined;
}

export async function openDesk(assignment: Assignment, reach: Reach) {
  const { problem, isRoot, timeMs } = assignment;
  const statement = isRoot ? undefined : signature("", assignment.statement);
  let timedOut = false;

  /** The store's lemmas go in as axioms, so that trying a proof does not cost their proofs again. */
  async function attempt(proofs: string[], options: Partial<Exploration> = {}): Promise<Attempt[]> {
    if (proofs.length === 0) return [];
    const used = assignment.lemmas.filter(({ name }) => proofs.some((proof) => mentions(proof, name)));
    const lemmas = used.map((lemma) => `axiom ${signature(lemma.name, lemma.statement)}\n`).join("");
    const attempts = await reach.explore({
      lemmas,
      statement,
      proofs: proofs.slice(0, 256),
      timeMs,
      ...options,
    });
    timedOut ||= attempts.some((one) => one.timedOut);
    return attempts;
  }

  async function firstProof(tactics: string[]) {
    const proofs = [...new Set(tactics)].map(block);
    const proof = proofs[(await attempt(proofs, { untilProved: true })).findIndex(isProof)];
    return proof === undefined ? undefined : proved(proof);
  }

  /** Each of `tactics` may leave holes. */
  async function sketches(tactics: string[]): Promise<Found> {
    const proofs = [...new Set(tactics)].slice(0, 16).map(block);
    const attempts = await attempt(proofs, { untilProved: true });
    return { candidates: proofs.flatMap((proof, index) => candidateOf(proof, attempts[index]) ?? []) };
  }

  /** Runs a Lean expression of type String. `explore` gives only errors, and short ones, so it is thrown in pieces. */
  async function evaluate(expression: string, commands = "", pieces = 1): Promise<string | undefined> {
    const throws = Array.from(
      { length: pieces },
      (_, index) =>
        `#eval (throw (IO.userError (((value'.toList.drop ${index * pieceLength}).take ${pieceLength}).foldl String.push "value:")) : IO Unit)`,
    );
    const proof = ["trivial", commands, `def value' : String := ${expression}`, ...throws].join("\n");
    const [tried] = await attempt([proof], { statement: ": True", timeMs: timeMs * 4 });
    const thrown = tried?.errors.filter(({ text }) => text.startsWith("value:")) ?? [];
    return thrown.length === pieces
      ? thrown.map(({ text }) => text.slice("value:".length).trim()).join("")
      : undefined;
  }

  const [opened] = await attempt(["by sorry"], { timeMs: timeMs * 4 });
  const { context = [], target = "" } = opened?.goals[0] ?? {};
  const goal = {
    target: oneLine(target),
    context: context.map((entry) => ({ ...entry, type: oneLine(entry.type) })),
  };
  const hypotheses = goal.context.filter((entry) => entry.isProof);
  return {
    ...{ ...assignment, ...goal, reach, hypotheses, attempt, firstProof, sketches, evaluate },
    variables: goal.context.filter((entry) => !entry.isProof),
    /** The hypotheses and the target, as one text. */
    claims: [...hypotheses.map(({ type }) => type), goal.target].join(" → "),
    definitions: problem.definitions.filter(({ kind }) => kind === "def"),
    has: (tactic: string) => problem.tactics.includes(tactic),
    timedOut: () => timedOut,
  };
}
