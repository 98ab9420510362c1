/** Where a sample's copy lies in its batch's folder. The history knows a sample by nothing else. */
import { join } from "node:path";
import { sha256 } from "../../kernel/audit/payload.ts";

export const scratchIn = (out: string): string => join(out, ".scratch");

/** An id may hold anything, so only the digest tells names apart. */
export function copyIn(out: string, isKept: boolean, id: string, sample: number): string {
  const name = `${id.replace(/[^A-Za-z0-9]+/g, "_").slice(0, 40)}-${sha256(JSON.stringify(id)).slice(0, 16)}`;
  return join(isKept ? join(out, "copies") : scratchIn(out), `${name}-${sample}`);
}

/** The `out` of a path that `copyIn` has given. */
export const batchOf = (project: string): string | undefined =>
  /^(.+)\/(?:\.scratch|copies)\/\w{1,40}-[0-9a-f]{16}-\d+$/s.exec(project)?.[1];
