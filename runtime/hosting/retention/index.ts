/**
 * Deleting runs. One transaction lists the deletion in the ledger, removes the run's rows and notes what remains on
 * disk. So no request can resume a run that is half gone, and after a crash the note says what is left to do.
 */
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Hosting } from "../index.ts";
import { Refusal } from "../refusal.ts";
import type { Run } from "../runs/shapes.ts";
import { onDisk } from "../runs/sql.ts";
import type { Caller } from "../shapes.ts";
import type { Removal } from "./erase.ts";
import { holdOffRemovals } from "./lock.ts";

/** Calls `eraseRemains` in another process. */
type Erase = (what: { root: string; removals: Removal[] }, signal: AbortSignal) => Promise<void>;

const [dayMs, shortestPauseMs, longestPauseMs, batchRuns] = [86_400_000, 250, 600_000, 200];

export type Retention = ReturnType<typeof startRetention>;

export function startRetention(
  { root, config, database, ledger, projects, runs, log }: Hosting,
  erase: Erase,
) {
  const ending = new AbortController();
  const { signal } = ending;
  const keptMs = config.retentionDays === undefined ? undefined : config.retentionDays * dayMs;
  const noted = database.prepare<[], { run: string; project: string; remains: string }>(
    "SELECT * FROM removals",
  );
  const note = database.prepare("INSERT INTO removals VALUES (?, ?, ?)");
  const done = database.prepare("DELETE FROM removals WHERE run = ?");

  const strike = database.transaction(
    (run: Run & { bookmark?: unknown }, by: string, why: "retention" | "project") => {
      const { id, project, kind, attempts, bookmark } = run;
      const records = attempts.flatMap(({ records }) => records.map(({ id }) => id));
      ledger.append({ type: "deleted", project, run: id, by, why });
      runs.forget(id);
      // Runs on the same problem share one tree, which goes with the last of them.
      const search =
        kind === "prove" && !runs.isBookmarked(project, bookmark ?? null)
          ? Object(bookmark).search
          : undefined;
      note.run(id, project, JSON.stringify({ records, search }));
    },
  );

  async function removeEvents(removals: Pick<Removal, "run">[]): Promise<void> {
    for (const { run } of removals) while (runs.forgetSomeEvents(run)) await nextTurn(undefined, { signal });
  }

  async function finishRemovals(): Promise<void> {
    const removals = noted.all().map(({ remains, ...row }): Removal => ({ ...row, ...JSON.parse(remains) }));
    // A power cut must not leave a deletion that is not listed.
    await onDisk(database);
    await removeEvents(removals);
    // One project's fault must not keep another's runs.
    for (const [project, ofProject] of Map.groupBy(removals, ({ project }) => project)) {
      for (let from = 0; from < ofProject.length; from += batchRuns) {
        const batch = ofProject.slice(from, from + batchRuns);
        try {
          await erase({ root, removals: batch }, signal);
          database.transaction(() => batch.map(({ run }) => done.run(run)))();
          log.info({ project, runs: batch.map(({ run }) => run) }, "runs were deleted");
        } catch (err) {
          signal.throwIfAborted();
          log.error(
            { err, project },
            "what remains of deleted runs could not be removed, and will be tried again",
          );
        }
      }
      void projects.remeasure(project);
    }
  }

  async function sweep(): Promise<void> {
    const updatedBefore = new Date(Math.max(0, Date.now() - (keptMs ?? Date.now()))).toISOString();
    const next = () => (keptMs === undefined ? undefined : runs.oldestEnded({ updatedBefore }));
    if (!next() && !noted.get()) return;
    using held = await holdOffRemovals(root);
    if (!held) return;
    // Nothing is awaited between finding a run and striking it, so it cannot have been resumed.
    for (let run = next(); run; run = next()) {
      strike.immediate(run, "the server", "retention");
      await nextTurn(undefined, { signal });
    }
    await finishRemovals();
  }

  let latest: Promise<unknown> = Promise.resolve();
  function inTurn(work: () => Promise<void>): Promise<void> {
    const turn = latest.then(() => signal.throwIfAborted()).then(work);
    latest = turn.catch(() => {});
    return turn;
  }

  async function watch(): Promise<void> {
    const pauseMs = Math.min(Math.max((keptMs ?? dayMs) / 10, shortestPauseMs), longestPauseMs);
    do await inTurn(sweep).catch((err) => signal.aborted || log.error({ err }, "retention failed"));
    while (await sleep(pauseMs, true, { signal }).catch(() => false));
  }
  void watch();

  async function deleteProject(caller: Caller, name: string): Promise<void> {
    const project = projects.get(caller, name).name;
    using held = await holdOffRemovals(root);
    if (!held) throw new Refusal("conflict", "a backup is being made. Delete the project once it has ended.");
    using closed = await projects.close(project);
    const next = () => runs.oldestEnded({ project });
    for (let run = next(); run; run = next()) {
      strike.immediate(run, caller.person, "project");
      await nextTurn();
    }
    await onDisk(database);
    await removeEvents(noted.all().filter((removal) => removal.project === project));
    await closed.remove(() => void database.prepare("DELETE FROM removals WHERE project = ?").run(project));
    log.info({ project, person: caller.person }, "a project was deleted");
  }

  return {
    /** Stops its live runs, lists the deletion of each run, and removes all that it has. */
    deleteProject: (caller: Caller, name: string) => inTurn(() => deleteProject(caller, name)),
    async [Symbol.asyncDispose](): Promise<void> {
      ending.abort(new Refusal("unavailable", "the server is stopping."));
      await latest;
    },
  };
}
