/** Whether a run is genuine: its signature, its chains, a replay of its decisions, and its access logs, in one pass. */
import { type Seal, sealName } from "../../kernel/audit/seal.ts";
import { shown } from "../../runtime/places.ts";
import { hashOfSeal } from "../../runtime/seals.ts";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { ReviewError } from "../errors.ts";
import { Malformed, NewerFormat } from "../formats.ts";
import { createMerge, type Located, type OnProgress } from "../merge.ts";
import { listFiles, type RunFiles, readSeal } from "../runs.ts";
import { createAccessChecks } from "./access-log.ts";
import { Chain } from "./chain.ts";
import { Divergence } from "./events.ts";
import type { Fault } from "./fault.ts";
import { signerOf } from "./keys.ts";
import { createReplay, type Step } from "./replay.ts";

export interface VerifyOptions {
  /** Fingerprints: the one that must have signed, and the reviewer's own. */
  pin?: string;
  own?: string;
  /** The hash that a server's ledger has for the seal, or null if it has none. */
  listedSeal?: string | null;
  accessLogs?: string[];
  onProgress?: OnProgress;
  onSeal?(seal: Seal): void;
  /** Each event, as long as the replay agrees with the records. It comes before its record's `onRecord`. */
  onStep?(step: Step): void;
  onRecord?(located: Located): void;
}

export interface Verification {
  folder: string;
  status: "intact" | "unsealed" | "tampered" | "unreadable";
  run?: string;
  state?: Seal["state"];
  signer?: { fingerprint: string; pinned: boolean; own: boolean };
  transcripts: number;
  records: number;
  /** The calls whose decisions were derived again. */
  calls: number;
  /** For an unsealed run. `lostFrom` is the first record of a write that the kill cut short. */
  checkpoint?: { at: string; seq: number; lostFrom?: number };
  inFlight: { id: string; process: string; service?: string; op: string; target: string; waiting: boolean }[];
  accessLogs: { file: string; services: string[]; matched: number; unrecorded: number }[];
  /** Other files in the folder, for which the seal does not vouch. */
  uncovered: string[];
  faults: Fault[];
}

function checkSigner(result: Verification, seal: Seal, { pin, own }: VerifyOptions): void {
  const fingerprint = signerOf(seal);
  if (!fingerprint) {
    result.faults.push({
      kind: "seal",
      file: sealName,
      message: "its signature does not hold: it was changed",
    });
    return;
  }
  result.signer = { fingerprint, pinned: fingerprint === pin, own: fingerprint === own };
  if (pin && pin !== fingerprint)
    result.faults.push({
      kind: "key",
      file: sealName,
      message: `it was not signed by the pinned key ${pin}`,
    });
}

function openChains(result: Verification, folder: string, seal: Seal, files: RunFiles): Chain[] {
  const extents = new Map(seal.transcripts.map((extent) => [extent.path, extent]));
  const extra = (file: string) =>
    result.faults.push({ kind: "extra", file, line: 1, message: "the seal lists no such transcript" });
  const chains: Chain[] = [];
  for (const { path } of files.transcripts) {
    if (extents.has(path) || seal.state === "running")
      chains.push(new Chain(folder, path, seal, extents.get(path)));
    else extra(path);
    extents.delete(path);
  }
  for (const path of files.others) {
    if (extents.has(path)) continue;
    if (/\/.*\.jsonl$/.test(path)) extra(path);
    else result.uncovered.push(path);
  }
  for (const { path: file, lines } of extents.values()) {
    const message = `the seal lists this transcript with ${lines} lines, and it is missing, or is not a plain file`;
    result.faults.push({ kind: "missing", file, line: 1, message });
  }
  return chains;
}

function checkRecords(result: Verification, folder: string, seal: Seal, options: VerifyOptions): void {
  const files = listFiles(folder);
  const total = files.transcripts.reduce((sum, { bytes }) => sum + bytes, 0);
  const chains = openChains(result, folder, seal, files);
  const merge = createMerge();
  for (const chain of chains) merge.add(chain);
  const replay = createReplay(seal, options.onStep);
  const logs = createAccessChecks(options.accessLogs ?? [], seal, replay);
  const checkpoint: Verification["checkpoint"] =
    seal.state === "running" ? { at: seal.at, seq: seal.seq } : undefined;
  let divergence: Fault | undefined;

  function diverged(error: unknown, file: string, line?: number): void {
    if (!(error instanceof Divergence)) throw error;
    divergence = { kind: "replay", file, line, message: error.message };
  }

  for (let located = merge.next(); located; located = merge.next()) {
    const { record } = located;
    const seq = ++result.records;
    // A kill between two transcripts' writes leaves a gap, and nothing after it was acted on.
    if (checkpoint && seq > seal.seq && record.seq > seq) checkpoint.lostFrom ??= seq;
    if (!divergence && !checkpoint?.lostFrom) {
      try {
        if (record.seq !== seq) throw new Divergence(`its seq is ${record.seq}, where ${seq} is due`);
        replay.feed(record);
        for (const log of logs) log.onRecord(record);
      } catch (error) {
        diverged(error, located.file, located.line);
      }
    }
    options.onRecord?.(located);
    if (seq % 16_384 === 0)
      options.onProgress?.(
        chains.reduce((sum, { lines }) => sum + lines.bytes, 0),
        total,
      );
  }
  try {
    if (!divergence && !checkpoint) replay.requireEnded();
  } catch (error) {
    diverged(error, sealName);
  }

  for (const { fault } of chains) if (fault) result.faults.push(fault);
  // Where records are missing the replay must go astray, and that is no second fault.
  const readWhole = result.faults.every(
    ({ kind }) => kind === "seal" || kind === "key" || kind === "rechained",
  );
  const reachedEnd = !divergence?.message.startsWith("its seq") && divergence?.file !== sealName;
  if (divergence && readWhole && (reachedEnd || result.faults.length === 0)) result.faults.push(divergence);
  Object.assign(result, { transcripts: chains.length, calls: replay.state.nextCall - 1, checkpoint });
  if (divergence || !readWhole) return;

  for (const { summary, fault } of logs.map((log) => log.finish())) {
    result.accessLogs.push(summary);
    if (fault) result.faults.push(fault);
  }
  for (const { id, caller, capability, request, target, phase } of replay.open.values()) {
    const service = capability?.terms.service.name;
    result.inFlight.push({
      id,
      process: caller.path,
      service,
      op: request.op,
      target,
      waiting: phase === "asking",
    });
  }
}

/** What it gives is not masked yet. */
export function verifyRun(folder: string, options: VerifyOptions = {}): Verification {
  const result: Verification = {
    ...{ folder: shown(folder), status: "intact", transcripts: 0, records: 0, calls: 0 },
    ...{ inFlight: [], accessLogs: [], uncovered: [], faults: [] },
  };
  try {
    const seal = readSeal(folder);
    Object.assign(result, { run: seal.run, state: seal.state });
    checkSigner(result, seal, options);
    if (options.listedSeal !== undefined && options.listedSeal !== hashOfSeal(folder))
      result.faults.push({
        kind: "seal",
        file: sealName,
        message: "it is not the seal that the ledger lists",
      });
    options.onSeal?.(seal);
    checkRecords(result, folder, seal, options);
  } catch (error) {
    if (error instanceof Malformed) {
      const kind = error instanceof NewerFormat ? "unreadable" : "seal";
      result.faults.push({ kind, file: sealName, message: `it ${error.message}` });
    } else if (errnoOf(error))
      result.faults.push({ kind: "unreadable", file: ".", message: messageOf(error) });
    else throw error;
  }
  if (result.faults.some(({ kind }) => kind !== "unreadable")) result.status = "tampered";
  else if (result.faults.length > 0) result.status = "unreadable";
  else if (result.checkpoint) result.status = "unsealed";
  return result;
}

/** For the questions that have an answer only if the records can be believed. Gives whether the run is sealed. */
export function replayRun(folder: string, options: VerifyOptions): boolean {
  const { status } = verifyRun(folder, options);
  if (status === "intact" || status === "unsealed") return status === "intact";
  throw new ReviewError(
    `${shown(folder)} is ${status}, so it cannot be replayed. See \`nucleus audit verify\`.`,
  );
}
