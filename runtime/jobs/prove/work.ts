/** A search on a worker: it leads one with `openProver`, or makes moves for one that another worker leads. */
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { assignmentSchema } from "../../../agents/prover/interface.ts";
import { SetupError } from "../../errors.ts";
import { builtinPolicies } from "../../prove/policy.ts";
import { openProver, searchId } from "../../prove/prover.ts";
import { openStore } from "../../prove/store.ts";
import { type Snapshot, snapshotSchema } from "../../prove/tree.ts";
import type { ProveOptions } from "../../prove/types.ts";
import type { Attempt } from "../attempt.ts";
import { describeFault, type JobFolder, places } from "../folder.ts";
import type { ProveTerms } from "../format.ts";
import type { Helper, Take } from "../transport.ts";
import { spreadCrew } from "./crew.ts";
import { paced } from "./paced.ts";
import { type SearchOutput, searchInputSchema } from "./shapes.ts";

const lookEveryMs = 250;

export function savedSearch(folder: JobFolder, task: number): Snapshot | undefined {
  try {
    return folder.read(places.progress(task), snapshotSchema);
  } catch {
    return undefined; // There is none yet, and a search can do without.
  }
}

function policyOf({ policy }: ProveTerms, { work }: Attempt): Pick<ProveOptions, "policy" | "policyCode"> {
  if (typeof policy === "object") {
    const file = join(work, "policy.mjs");
    writeFileSync(file, "");
    return { policy: file, policyCode: policy.code };
  }
  // Any other name would be read as a path of this host.
  if (policy !== undefined && !builtinPolicies.has(policy))
    throw new SetupError(`it has no policy "${policy}".`);
  return { policy };
}

export async function leadSearch(
  attempt: Attempt,
  terms: ProveTerms,
  hire: () => Helper,
): Promise<SearchOutput> {
  const { job, task, settings, state, signal, host } = attempt;
  const { folder } = job;
  const { earlier, ...posed } = folder.get(job.entry(task).input, searchInputSchema);
  const id = searchId(posed);
  using store = openStore(state);
  // What a lost worker had found is checked again, as after any kill.
  const start = savedSearch(folder, task) ?? earlier;
  if (start) store.adopt(id, posed.text, start);

  const notices = new Set<string>();
  await using prover = await openProver(
    {
      ...{ ...terms.options, ...policyOf(terms, attempt), leanProject: terms.needs.leanProject },
      // One for its own moves, and one for the verifier and the model's proofs.
      workers: Math.min(terms.workers, 2),
      ...{ stateDir: state, resume: start !== undefined, onWarning: (text) => notices.add(text) },
    },
    [posed],
    settings,
  );

  let saved: number | undefined;
  function save(): void {
    try {
      const version = store.version();
      if (version !== saved) folder.write(places.progress(task), JSON.stringify(store.snapshot(id)));
      saved = version;
    } catch (error) {
      host.warn(`a search's progress cannot be saved: ${describeFault(error)}`);
    }
  }
  using _ = setInterval(paced(save), lookEveryMs);
  const result = await prover.prove(
    posed,
    (event) => event.type === "notice" && notices.add(event.text),
    signal,
    { slots: terms.workers, crew: (own) => spreadCrew(own, { folder, hire, most: terms.workers - 1 }) },
  );
  save();
  const { stop, reason, theorem, others, seconds } = result;
  const snapshot = store.snapshot(id);
  const tokens = snapshot.tokens - (earlier?.tokens ?? 0);
  return { stop, reason, theorem, others, seconds, tokens, snapshot, notices: [...notices].slice(0, 20) };
}

/** Gives how many moves it has made. */
export async function helpSearch(
  attempt: Attempt,
  { needs }: ProveTerms,
  take: Take,
): Promise<{ moves: number }> {
  const { job, task, settings, state, signal } = attempt;
  const { text, theorem } = job.folder.get(job.entry(task).input, searchInputSchema);
  const options = { stateDir: state, noModel: true, workers: 1, leanProject: needs.leanProject };
  const stopped = signal.aborted ? Promise.resolve() : once(signal, "abort").then(() => {});
  let moves = 0;
  await using prover = await openProver(options, [], settings);
  try {
    const { problem, crew, lost } = await prover.assist({ text, theorem }, signal);
    await using _ = crew;
    for (let message = await take(); message !== undefined; moves++) {
      const assignment = { ...job.folder.get(message, assignmentSchema), problem };
      const making = crew.run(assignment, { plans: () => [], announce() {} });
      const outcome = await Promise.race([making, stopped, lost]);
      if (!outcome) break;
      message = await take(job.folder.put(outcome));
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return { moves };
}
