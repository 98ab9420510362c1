/** Checks the ledger in a state folder, and compares it with the runs and records there. The server may be running. */
import { existsSync } from "node:fs";
import type { Database } from "better-sqlite3";
import { hashOf, openLine, wholeServer } from "../../runtime/hosting/ledger/lines.ts";
import { readServerStore, recordsOnDisk } from "../../runtime/hosting/ledger/reading.ts";
import type { LedgerCheck, LedgerFault } from "../../runtime/hosting/ledger/shapes.ts";
import { recordsFolderOf } from "../../runtime/hosting/places.ts";
import { hashOfSeal } from "../../runtime/seals.ts";
import { errnoOf } from "../../sdk/errors.ts";
import type { OnProgress } from "../merge.ts";
import { type ChainOptions, createChain, nameOfScope } from "./chain.ts";
import { createListing, type ListedRun } from "./listing.ts";

type Options = ChainOptions & { scope: string; onProgress?: OnProgress };
type Row = { seq: number; project: string; line: string; project_line: string };

function rowsAfter(database: Database, scope: string, seq: number): Iterable<Row> {
  const [where, values] = scope === wholeServer ? ["true", []] : ["project = ?", [scope]];
  const sql = `SELECT * FROM ledger WHERE ${where} AND seq > ? ORDER BY seq`;
  return database.prepare<unknown[], Row>(sql).iterate(...values, seq);
}

function fieldsOf(line: string): { prev?: unknown; project?: unknown } {
  try {
    return Object(JSON.parse(line));
  } catch {
    return {};
  }
}

/**
 * A project's chain cannot show that its end, or all of it, was taken out. The server's can, and its last signature
 * vouches for every line before, so only that one is checked. Nothing of another project is told.
 */
function faultsAround(database: Database, { key, scope }: Options): LedgerFault[] {
  let [last, isWhole]: [string | undefined, boolean] = [undefined, true];
  for (const { line, project } of rowsAfter(database, wholeServer, 0)) {
    const listed = fieldsOf(line);
    isWhole &&= listed.prev === hashOf(last) && (listed.project === scope) === (project === scope);
    last = line;
  }
  if (isWhole && (last === undefined || openLine(last, key) !== "unsigned")) return [];
  const message = `the chain of the whole server is broken, so entries of ${nameOfScope(scope)} may have been taken out. An operator's check shows where`;
  return [{ kind: "chain", message }];
}

/** Call it in a transaction, so that the ledger and the runs are of one moment. */
function read(database: Database, options: Options) {
  const { key, scope, onProgress } = options;
  const [chain, listing] = [createChain(options), createListing()];
  const ofProjects = new Map<string, ReturnType<typeof createChain>>();
  const last = Number(database.prepare("SELECT max(seq) FROM ledger").pluck().get());
  for (const { seq, project, line, project_line } of rowsAfter(database, scope, 0)) {
    listing.add(chain.add(scope === wholeServer ? line : project_line));
    onProgress?.(seq, last);
    if (scope !== wholeServer) continue;
    if (!ofProjects.has(project)) ofProjects.set(project, createChain({ key, scope: project }));
    ofProjects.get(project)?.add(project_line);
  }
  const ended = chain.end();
  if (scope !== wholeServer && ended.faults.length === 0)
    ended.faults.push(...faultsAround(database, options));
  // What breaks the whole chain mostly breaks a project's too, and that is no second fault.
  for (const [project, { end }] of ended.faults.length === 0 ? ofProjects : []) {
    for (const fault of end().faults)
      ended.faults.push({
        ...fault,
        project,
        message: `in the chain of ${nameOfScope(project)}, ${fault.message}`,
      });
  }
  const runs = database.prepare<[], [string, string]>("SELECT id, project FROM runs").raw().all();
  const stored = new Map(runs.filter(([, project]) => scope === wholeServer || project === scope));
  const removing = new Set(database.prepare("SELECT run FROM removals").pluck().all());
  return { ended, listing, last, stored, removing };
}

function recordsFault(
  folder: string,
  seal: string | null | undefined,
): [LedgerFault["kind"], string] | undefined {
  // The kernel of open records may not have begun, and renews its seal as it goes.
  if (seal === undefined) return undefined;
  if (seal !== null && !existsSync(folder))
    return ["missing_records", "are missing, and no deletion is listed"];
  try {
    const found = hashOfSeal(folder);
    if (found === seal) return undefined;
    return ["seal", found ? "have another seal than the one that is listed" : "have lost their seal"];
  } catch (error) {
    if (!errnoOf(error)) throw error;
    return ["unreadable", `cannot be read (${errnoOf(error)})`];
  }
}

function* faultsOfRun(
  root: string,
  [run, { project, deleted, records }]: [string, ListedRun],
  { stored, removing }: ReturnType<typeof read>,
): Generator<LedgerFault> {
  const named = `the run ${run} of ${project}`;
  if (deleted && stored.has(run))
    yield {
      kind: "unlisted_run",
      project,
      run,
      message: `${named} is listed as deleted, and is still there`,
    };
  if (!deleted && stored.get(run) !== project)
    yield { kind: "missing_run", project, run, message: `${named} is missing, and no deletion is listed` };
  for (const [id, seal] of removing.has(run) && deleted ? [] : records) {
    const folder = recordsFolderOf(root, project, id);
    const [kind, what] = !deleted
      ? (recordsFault(folder, seal) ?? [])
      : existsSync(folder)
        ? (["unlisted_records", "are listed as deleted, and are still there"] as const)
        : [];
    if (kind) yield { kind, project, run, records: id, message: `the records ${id} of ${named} ${what}` };
  }
}

export function checkLedgerInState(root: string, options: Options): LedgerCheck {
  const { key, scope } = options;
  using cleanUp = new DisposableStack();
  const database = cleanUp.adopt(readServerStore(root), (opened) => void opened.close());
  // Records are listed before they are made, so whatever is seen first must be in the ledger that is read next.
  const onDisk = recordsOnDisk(root, scope);
  const moment = database.transaction(read)(database, options);
  const { ended, listing, last, stored } = moment;
  if (!ended.isLegible) return listing.summary(key, { ...ended, compared: false });

  const faults: LedgerFault[] = [];
  const listed = new Set<string>();
  for (const entry of listing.runs) {
    faults.push(...faultsOfRun(root, entry, moment));
    for (const id of entry[1].records.keys()) listed.add(`${entry[1].project}/${id}`);
  }
  for (const [run, project] of stored) {
    if (!listing.runs.has(run))
      faults.push({
        kind: "unlisted_run",
        project,
        run,
        message: `the run ${run} of ${project} is not listed`,
      });
  }
  for (const { project, records } of onDisk) {
    const message = `the records ${records} of ${project} are not listed`;
    if (!listed.has(`${project}/${records}`))
      faults.push({ kind: "unlisted_records", project, records, message });
  }

  // A deletion is listed before it begins, so one that overtook this check is in the ledger by now.
  const [since, later] = [createListing(), createChain({ key, scope })];
  for (const row of rowsAfter(database, scope, last))
    since.add(later.add(scope === wholeServer ? row.line : row.project_line));
  const standing = faults.filter(({ run = "" }) => !since.runs.get(run)?.deleted);
  return listing.summary(key, { ...ended, faults: [...ended.faults, ...standing], compared: true });
}
