/** What a ledger's entries add up to. */
import type { KeyObject } from "node:crypto";
import type { Line } from "../../runtime/hosting/ledger/lines.ts";
import type { LedgerCheck } from "../../runtime/hosting/ledger/shapes.ts";
import { fingerprintOf } from "../verify/keys.ts";

export interface ListedRun {
  project: string;
  deleted: boolean;
  /** The hash of each one's seal: null if it left none, and undefined while it is open. */
  records: Map<string, string | null | undefined>;
}

const [maxFaults, maxDeletions] = [1000, 100];

export function createListing() {
  const runs = new Map<string, ListedRun>();
  const deletions: LedgerCheck["deletions"] = [];

  function add(line?: Line): void {
    if (!line) return;
    const { project, run, at } = line;
    const listed = runs.get(run) ?? { project, deleted: false, records: new Map() };
    runs.set(run, listed);
    if (line.type === "records") listed.records.set(line.records, undefined);
    else if (line.type === "sealed") listed.records.set(line.records, line.seal);
    else if (line.type === "deleted") {
      listed.deleted = true;
      deletions.push({ project, run, at, by: line.by, why: line.why });
    }
  }

  function summary(
    key: KeyObject,
    {
      scope,
      entries,
      head,
      faults,
      compared,
    }: Pick<LedgerCheck, "scope" | "entries" | "head" | "faults" | "compared">,
  ): LedgerCheck {
    const isTampered = faults.some(({ kind }) => kind !== "unreadable");
    return {
      status: isTampered ? "tampered" : faults.length > 0 ? "unreadable" : "intact",
      ...{ scope, signer: fingerprintOf(key), entries, head, compared, runs: runs.size },
      records: runs.values().reduce((sum, { records }) => sum + records.size, 0),
      ...{ deleted: deletions.length, deletions: deletions.slice(-maxDeletions) },
      ...{ faults: faults.slice(0, maxFaults), moreFaults: Math.max(0, faults.length - maxFaults) },
    };
  }

  return { runs, add, summary };
}
