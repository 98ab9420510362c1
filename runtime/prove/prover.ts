/** One run in which problems are searched, one after another. `nucleus prove` and chat's tool both drive it. */
import { sha256 } from "../../kernel/audit/payload.ts";
import { failureOf, messageOf } from "../../sdk/errors.ts";
import type { Problem } from "../../services/lean/interface.ts";
import { startAttended } from "../attended.ts";
import { meter, noUsage } from "../chat/meter.ts";
import { SetupError } from "../errors.ts";
import { lock } from "../lock.ts";
import { stateFolderOf } from "../places.ts";
import type { Settings } from "../settings/schema.ts";
import { serveBoard } from "./board.ts";
import { type Crew, createCrew } from "./crew.ts";
import { usualGoals } from "./frontier.ts";
import { outlineOf } from "./outline.ts";
import { planProve, programs } from "./plan.ts";
import { builtinPolicies, confinedPolicy } from "./policy.ts";
import { runSearch } from "./search.ts";
import { openStore } from "./store.ts";
import type { Outline, Posed, ProofResult, ProveOptions, SearchEvent } from "./types.ts";

/** A tree belongs to a text, wherever its file lies. */
export const searchId = ({ text, theorem }: Posed) => sha256(JSON.stringify([text, theorem ?? null]));

const nameOf = (posed: Posed) => `problem-${searchId(posed).slice(0, 16)}`;

/** For a search whose moves this run does not make alone. With no slot, it only verifies the stored tree. */
export interface Staffing {
  slots: number;
  crew?(own: Crew): Crew;
}

type Ending = Pick<ProofResult, "stop" | "reason">;

function unsolved(counterexample: string | undefined, stopped: boolean, late: boolean): Ending {
  if (counterexample !== undefined)
    return {
      stop: "counterexample",
      reason: `it tests as false${counterexample && ` for ${counterexample}`}`,
    };
  if (stopped) return { stop: "stopped", reason: "the search was stopped" };
  return late
    ? { stop: "timeout", reason: "the time ran out" }
    : { stop: "exhausted", reason: "no move is left" };
}

/** Throws a `SetupError` for bad options or settings, or an unfit host. */
export async function openProver(options: ProveOptions, problems: Posed[], settings?: Settings) {
  const {
    resume = false,
    timeout = 600,
    tacticTimeout = 3,
    attempts = 4,
    maxGoals = usualGoals,
    relay,
  } = options;
  await using undo = new AsyncDisposableStack();
  const store = undo.use(openStore(stateFolderOf(options)));
  const earlier = resume ? problems.reduce((sum, posed) => sum + store.tokens(searchId(posed)), 0) : 0;
  const plan = await planProve(options, earlier, settings);

  const totals = { usage: noUsage, spent: 0 };
  const charged = { search: "", spent: 0 };
  const { onRecord } = meter(totals, () => {
    store.spend(charged.search, totals.spent - charged.spent);
    charged.spent = totals.spent;
  });
  const { context, out, lost, close } = await startAttended(
    plan,
    plan.stateFolder,
    { onRecord },
    options.onWarning,
  );
  undo.defer(close);
  const board = await serveBoard(context);
  if (relay)
    await context.serve("model", {
      targets: "name",
      ops: { complete: { run: (request, { signal }) => relay.complete(request, signal) } },
    });
  const lean = context.handle("lean");
  const policy = builtinPolicies.get(plan.policy) ?? confinedPolicy(context, programs.policy);
  let searches = 0;

  let latestTree = (): Outline[] => [];

  const crewFor = (problem: string) =>
    createCrew(context, board, { problem, model: plan.model }, `search-${++searches}`);

  async function search(
    posed: Posed,
    emit: (event: SearchEvent) => void,
    stop: AbortSignal,
    staffing?: Staffing,
  ) {
    const [id, name] = [searchId(posed), nameOf(posed)];
    let problem: Problem;
    try {
      problem = await lean.call<Problem>("pose", name, posed, { signal: stop });
    } catch (error) {
      if (stop.aborted) return unsolved(undefined, true, false);
      if (failureOf(error).code === "unavailable") throw new SetupError(messageOf(error));
      return {
        stop: failureOf(error).code === "invalid" ? "invalid" : "failed",
        reason: messageOf(error),
      } as const;
    }

    await using held = new AsyncDisposableStack();
    held.defer(
      await lock(`${plan.stateFolder}/${id}`, "another run is searching for this proof. End that one first."),
    );
    const tree = store.open(id, posed.text, resume);
    charged.search = id;
    latestTree = () => outlineOf(problem, tree);
    if (resume)
      emit({
        type: "notice",
        text:
          tree.goals.length > 0
            ? "resuming, and checking what is stored"
            : "nothing is stored, so the search begins",
      });
    const own = held.use(crewFor(name));
    const crew = held.use(staffing?.crew?.(own)) ?? own;
    const late = AbortSignal.timeout(Math.ceil(timeout * 1000));
    const ending = await runSearch({
      ...{
        lean,
        name,
        problem,
        tree,
        crew,
        policy,
        emit,
        maxGoals,
        workers: staffing?.slots ?? plan.workers,
        signal: AbortSignal.any([stop, late]),
      },
      attempts: plan.model === undefined ? 0 : attempts,
      tacticMs: Math.ceil(tacticTimeout * 1000),
    }).then(
      (confirmed): Ending & Partial<ProofResult> => {
        if (!confirmed) return unsolved(tree.goals[0]?.counterexample, stop.aborted, late.aborted);
        const { lean, axioms, warning } = confirmed.verdict;
        return { solved: true, proof: confirmed.text, stop: "proved", lean, axioms, warning };
      },
      (error): Ending => {
        if (error instanceof SetupError) throw error;
        return { stop: "failed", reason: messageOf(error) };
      },
    );
    return { ...ending, theorem: problem.theorem, others: problem.others, tree: outlineOf(problem, tree) };
  }

  const cleanUp = undo.move();
  return {
    /** The run's records. */
    out,
    /** Of the latest search, as it stands. */
    tree: () => latestTree(),
    async prove(
      posed: Posed,
      emit: (event: SearchEvent) => void,
      signal: AbortSignal,
      staffing?: Staffing,
    ): Promise<ProofResult> {
      const [began, before] = [performance.now(), totals.spent];
      const found = await Promise.race([search(posed, emit, signal, staffing), lost]);
      const seconds = Math.round((performance.now() - began) / 100) / 10;
      return { solved: false, proof: null, seconds, tokens: totals.spent - before, tree: [], ...found };
    },
    /** For making the moves of a search that another run leads. */
    async assist(posed: Posed, signal: AbortSignal) {
      const problem = await Promise.race([
        lean.call<Problem>("pose", nameOf(posed), posed, { signal }),
        lost,
      ]);
      return { problem, crew: crewFor(nameOf(posed)), lost };
    },
    [Symbol.asyncDispose]: () => cleanUp.disposeAsync(),
  };
}
