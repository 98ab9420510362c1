/** What follows from an exploration's state alone. */
import { NucleusError } from "../../sdk/errors.ts";
import { entryIn } from "./board.ts";
import { reportFile } from "./folder.ts";
import { acceptedIn, membersOf, proofOfProblem, type State } from "./state.ts";
import type { Exploration } from "./store.ts";
import type { Outcome } from "./types.ts";

export function outcomeOf(
  state: State,
  { stop, error, usage }: Pick<Outcome, "stop" | "error" | "usage">,
): Outcome {
  const { setup } = state;
  const accepted = acceptedIn(state);
  const proved = proofOfProblem(state) !== undefined;
  return {
    ...{
      ok: proved || accepted !== undefined,
      id: setup.id,
      stop: accepted ? "accepted" : stop,
      error,
      proved,
    },
    statement: setup.target?.statement.text,
    accepted: accepted && { report: accepted.id, from: accepted.from, conclusion: accepted.conclusion },
    verified: state.entries.flatMap(({ id, from, statement, verified }) =>
      verified && statement ? { entry: id, from, theorem: statement.theorem, statement: statement.text } : [],
    ),
    warning: state.entries.find(({ verified }) => verified?.warning)?.verified?.warning,
    members: membersOf(state).map(({ name, direction, spent, fault }) => ({ name, direction, spent, fault })),
    ...{ report: reportFile(setup), usage, out: setup.runs.at(-1)?.out },
  };
}

/** No tool leads here. A later confirmation replaces an earlier one, but never a statement that was supplied. */
export function confirm({ state, saveSetup }: Exploration, entry: number, person: string): void {
  const { statement } = entryIn(state, entry);
  if (!statement) throw new NucleusError("invalid", `entry ${entry} has no Lean statement`);
  const { target } = state.setup;
  if (target && target.entry === undefined)
    throw new NucleusError("exists", `the problem has the statement that ${target.by} supplied`);
  state.setup.target = { statement, by: person, entry };
  saveSetup();
}
