/** A search for a proof. A later attempt goes on with its tree. */
import { SetupError } from "../../../errors.ts";
import { openProver, searchId } from "../../../prove/prover.ts";
import { openStore } from "../../../prove/store.ts";
import type { Posed } from "../../../prove/types.ts";
import { readLeanIn } from "../input.ts";
import { reworded } from "../wording.ts";
import type { Ending, Job, Work } from "../work.ts";

function spentOn(state: string, posed: Posed): number {
  using store = openStore(state);
  return store.tokens(searchId(posed));
}

export async function start(job: Job<"prove">): Promise<Work> {
  const { source, file, theorem, noModel, timeout } = job.request;
  if ((source === undefined) === (file === undefined))
    throw new SetupError('give either "source" or "file".');
  const posed = { text: source ?? readLeanIn(job, file ?? ""), theorem };
  const resume = job.attempt > 1;
  const maxTokens = job.allowance + (resume ? spentOn(job.places.state, posed) : 0);
  const prover = await openProver({ ...job.options, noModel, timeout, resume, maxTokens }, [posed]);

  job.setBookmark({ search: searchId(posed) });

  async function search(): Promise<Ending> {
    await using _ = prover;
    const found = await prover.prove(posed, job.emit, job.signal);
    const reason = found.reason && reworded(found.reason);
    const ending = { ok: found.solved, result: { kind: "prove", ...found, reason } } as const;
    if (found.stop === "stopped") return { ...ending, how: "stopped" };
    const hasFailed = found.stop === "invalid" || found.stop === "failed";
    return hasFailed ? { ...ending, how: "failed", error: reason } : ending;
  }

  const last = posed.text.slice(Math.max(0, posed.text.lastIndexOf("theorem "))).trimEnd();
  return {
    title: theorem ?? file ?? last.replace(/:=\s*(by\s+)?sorry$/, ""),
    view: () => ({ kind: "prove", tree: prover.tree() }),
    done: search(),
  };
}
