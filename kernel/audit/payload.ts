import { Buffer } from "node:buffer";
import { hash } from "node:crypto";

const wholeUpToBytes = 2048;
export const previewLength = 256;

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data, "hex");

export interface Digest {
  size: number;
  sha256: string;
  preview: string;
}

/** What stands in a record for a payload whose JSON is over 2 KiB. A smaller one gives nothing. */
export function digestIfLarge(json: string | undefined): Digest | undefined {
  if (json === undefined || json.length * 3 <= wholeUpToBytes) return undefined;
  const size = Buffer.byteLength(json);
  if (size <= wholeUpToBytes) return undefined;
  return { size, sha256: sha256(json), preview: json.slice(0, previewLength).toWellFormed() };
}
