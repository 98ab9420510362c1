import { NucleusError } from "../errors.ts";
import { normalisePath, pathCovers } from "./path.ts";
import { normaliseUrl, normaliseUrlPattern, urlCovers } from "./url.ts";

export const targetKinds = ["path", "url", "name"] as const;
export type TargetKind = (typeof targetKinds)[number];

/** The scope entry that covers every target, of any kind. */
export const everything = ".";
export const maxTargetLength = 4096;

function requireSane(raw: string): void {
  if (raw === "") throw new NucleusError("invalid", "the target is empty");
  if (raw.includes("\0")) throw new NucleusError("invalid", "the target holds a NUL character");
  if (raw.length > maxTargetLength) {
    throw new NucleusError("invalid", `the target is longer than ${maxTargetLength} characters`);
  }
}

/** The one spelling that is checked, recorded and acted on. Throws `invalid` or `denied`. */
export function normaliseTarget(kind: TargetKind, raw: string): string {
  requireSane(raw);
  if (kind === "path") return normalisePath(raw);
  return kind === "url" ? normaliseUrl(raw) : raw;
}

/** The same for an entry of `scope` or `except`. */
export function normalisePattern(kind: TargetKind, raw: string): string {
  if (raw === everything) return raw;
  if (kind !== "url") return normaliseTarget(kind, raw);
  requireSane(raw);
  return normaliseUrlPattern(raw);
}

/** Whether all that `inner` names is also named by `outer`. Both are normalised. */
export function covers(kind: TargetKind, outer: string, inner: string): boolean {
  if (outer === everything || outer === inner) return true;
  if (inner === everything || kind === "name") return false;
  return kind === "path" ? pathCovers(outer, inner) : urlCovers(outer, inner);
}

export const findCover = (kind: TargetKind, entries: readonly string[], target: string): string | undefined =>
  entries.find((entry) => covers(kind, entry, target));

/** Of a normalised `url` entry. Only such an entry can grant a private address. */
export const namesOneHost = (entry: string): boolean => entry !== everything && !/^(\w+:\/\/)?\*/.test(entry);
