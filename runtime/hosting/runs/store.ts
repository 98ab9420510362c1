/** The rows of runs, of their attempts and of their records. */
import type { Caller } from "../shapes.ts";
import type { Kind, Run, RunRequest, RunResult, RunStatus, RunView } from "./shapes.ts";
import { inReach, reachOf, type Sql } from "./sql.ts";

export interface RunRow {
  seq: number;
  id: string;
  project: string;
  kind: Kind;
  title: string;
  status: RunStatus;
  ok: number | null;
  error: string | null;
  person: string;
  created: string;
  updated: string;
  /** It ran for `ms` before `since`, and has been running from then, if that is set. */
  ms: number;
  since: number | null;
  /** Attempts in a row that were cut off before they got anywhere. */
  crashes: number;
  /** Nobody meant it to end, so the server goes on with it. */
  resumes: number;
}

export interface AttemptRow {
  run: string;
  number: number;
  token: string;
  person: string;
  status: RunStatus;
  began: string;
  ended: string | null;
  allowance: number;
  spent: number;
  /** The `identityOf` its runner. */
  process: string | null;
}

interface Parts {
  request: RunRequest;
  /** Only if the request holds a secret. */
  shownRequest: RunRequest;
  /** A message as it was typed, only if it holds a secret. */
  [typed: `message ${number}`]: string;
  /** Why that message's turn failed or was stopped. */
  [error: `error ${number}`]: string;
  /** The number of an attempt whose allowance was too small for its first request. */
  starved: number;
  /** What its events, messages and approvals take, which counts in its project's quota. */
  bytes: number;
  view: RunView;
  result: RunResult;
  bookmark: unknown;
}

export interface RunFilter {
  project?: string;
  kind?: Kind;
  /** A run's `seq`. */
  before?: number;
  limit: number;
}

export const msOf = ({ ms, since }: RunRow, now: number): number =>
  ms + (since === null ? 0 : Math.max(0, now - since));
export const spentBy = (attempts: AttemptRow[]): number =>
  attempts.reduce((sum, { spent }) => sum + spent, 0);

/** SQLite would use no index for `:project IS NULL OR …`. */
const inProject = (project?: string) => (project === undefined ? "" : "AND project = :project");
const assignments = (changes: object) => Object.keys(changes).map((column) => `${column} = :${column}`);

export type Store = ReturnType<typeof openStore>;

export function openStore(sql: Sql) {
  const find = (id: string) => sql<RunRow>("SELECT * FROM runs WHERE id = ?").get(id);
  const attempts = (run: string) =>
    sql<AttemptRow>("SELECT * FROM attempts WHERE run = ? ORDER BY number").all(run);
  const records = (run: string) =>
    sql<{ id: string; attempt: number; open: number }>(
      "SELECT * FROM run_records WHERE run = ? ORDER BY rowid",
    ).all(run);

  function describe(row: RunRow): Run {
    const { id, project, kind, title, status, created, updated } = row;
    const [all, byAttempt] = [attempts(id), Map.groupBy(records(id), ({ attempt }) => attempt)];
    const funded = all.filter(({ allowance }) => allowance > 0);
    return {
      ...{ id, project, kind, title, status, created, updated, startedBy: row.person },
      ok: row.ok === null ? undefined : row.ok === 1,
      error: row.error ?? undefined,
      seconds: msOf(row, Date.now()) / 1000,
      spent: spentBy(all),
      budget: spentBy(funded.slice(0, -1)) + (funded.at(-1)?.allowance ?? 0),
      attempts: all.map(({ number, person, status, began, ended }) => ({
        ...{ by: person, status: ended ? status : row.status, began, ended: ended ?? undefined },
        records: (byAttempt.get(number) ?? []).map(({ id, open }) => ({ id, open: open === 1 })),
      })),
    };
  }

  return {
    find,
    attempts,
    records,
    describe,
    /** Of a run that is known to exist. */
    row(id: string): RunRow {
      const found = find(id);
      if (!found) throw new Error(`the run ${id} has no row`);
      return found;
    },
    list: (caller: Caller, { project, kind, before, limit }: RunFilter) =>
      sql<RunRow>(
        `SELECT * FROM runs WHERE ${inReach} AND seq < :before ${inProject(project)}
         AND (:kind IS NULL OR kind = :kind) ORDER BY seq DESC LIMIT :limit`,
      ).all({
        ...{ reach: reachOf(caller), project, limit },
        ...{ kind: kind ?? null, before: before ?? Number.MAX_SAFE_INTEGER },
      }),
    oldestEnded: ({ project, updatedBefore }: { project?: string; updatedBefore?: string }) =>
      sql<RunRow>(
        `SELECT * FROM runs WHERE status NOT IN ('running', 'idle') ${inProject(project)}
         AND (:before IS NULL OR updated < :before) ORDER BY seq LIMIT 1`,
      ).get({ project, before: updatedBefore ?? null }),
    toResume: () => sql<RunRow>("SELECT * FROM runs WHERE resumes ORDER BY seq").all(),
    openAttempts: () => sql<AttemptRow>("SELECT * FROM attempts WHERE ended IS NULL").all(),

    add: (run: Pick<RunRow, "id" | "project" | "kind" | "person">): void =>
      void sql(
        `INSERT INTO runs (id, project, kind, person, status, created, updated)
         VALUES (:id, :project, :kind, :person, 'running', :at, :at)`,
      ).run({ ...run, at: new Date().toISOString() }),
    change: (id: string, changes: Partial<RunRow>): void =>
      void sql(`UPDATE runs SET ${assignments(changes)} WHERE id = :id`).run({ ...changes, id }),
    remove: (id: string): void => void sql("DELETE FROM runs WHERE id = ?").run(id),

    /** False once it has none left. */
    removeSomeEvents: (run: string): boolean =>
      sql("DELETE FROM events WHERE rowid IN (SELECT rowid FROM events WHERE run = ? LIMIT 256)").run(run)
        .changes > 0,
    isBookmarked: (project: string, bookmark: unknown): boolean =>
      sql(
        "SELECT 1 FROM runs JOIN run_parts ON run = id WHERE project = ? AND name = 'bookmark' AND json = ?",
      ).get(project, JSON.stringify(bookmark)) !== undefined,

    addAttempt: (attempt: AttemptRow): void =>
      void sql(
        `INSERT INTO attempts
         VALUES (:run, :number, :token, :person, :status, :began, :ended, :allowance, :spent, :process)`,
      ).run(attempt),
    changeAttempt: ({ run, number }: AttemptRow, changes: Partial<AttemptRow>): void =>
      void sql(`UPDATE attempts SET ${assignments(changes)} WHERE run = :run AND number = :number`).run({
        ...changes,
        ...{ run, number },
      }),

    addRecords: ({ run, number }: AttemptRow, id: string): void =>
      void sql("INSERT INTO run_records (run, id, attempt) VALUES (?, ?, ?)").run(run, id, number),
    /** False if they were not open. */
    closeRecords: (run: string, id: string): boolean =>
      sql("UPDATE run_records SET open = 0 WHERE run = ? AND id = ? AND open").run(run, id).changes > 0,

    grow: (run: string, bytes: number): void =>
      void sql(
        `INSERT INTO run_parts SELECT id, 'bytes', :bytes FROM runs WHERE id = :run
         ON CONFLICT DO UPDATE SET json = json + excluded.json`,
      ).run({ run, bytes: BigInt(bytes) }),

    part<Name extends keyof Parts>(run: string, name: Name): Parts[Name] | undefined {
      const row = sql<{ json: string }>("SELECT json FROM run_parts WHERE run = ? AND name = ?").get(
        run,
        name,
      );
      return row && JSON.parse(row.json);
    },
    setPart: <Name extends keyof Parts>(run: string, name: Name, value: Parts[Name]): void =>
      void sql("INSERT OR REPLACE INTO run_parts VALUES (?, ?, ?)").run(
        run,
        name,
        JSON.stringify(value ?? null),
      ),
  };
}
