/** Runs `nucleus audit`, and tampers with a run's files as someone without the key could. */
import { createPublicKey, sign } from "node:crypto";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { nucleus, repository, temporaryFolder } from "./project.ts";
import { linesOf, readSeal, sha256 } from "./records.ts";

export const audit = (folder, ...args) => nucleus(folder, ["audit", ...args]).ended;

export async function auditJson(folder, ...args) {
  const { status, stdout, stderr } = await audit(folder, ...args, "--json");
  expect(stdout, stderr).not.toBe("");
  return { exit: status, ...JSON.parse(stdout) };
}

/** A reviewer's copy of the slice as format version 1 stored it: `out`, `access.jsonl` and the signer's `key.pem`. */
export function storedRun() {
  const folder = temporaryFolder();
  cpSync(join(repository, "tests/stored/v1"), folder, { recursive: true });
  return folder;
}

export function editLines(file, change) {
  const lines = linesOf(file);
  change(lines);
  writeFileSync(file, lines.map((line) => `${line}\n`).join(""));
}

/** Makes every link of a transcript hold again. With a key, it also signs a seal that fits. */
export function rechain(out, path, key) {
  const extent = { path, lines: 0, bytes: 0, lastHash: "0".repeat(64) };
  editLines(join(out, path), (lines) => {
    for (const [index, line] of lines.entries()) {
      lines[index] = JSON.stringify({ ...JSON.parse(line), prev: extent.lastHash });
      extent.lastHash = sha256(lines[index]);
      extent.bytes += Buffer.byteLength(lines[index]) + 1;
      extent.lines++;
    }
  });
  if (!key) return;
  const { signature: _, ...seal } = readSeal(out);
  seal.transcripts = seal.transcripts.map((other) => (other.path === path ? extent : other));
  seal.publicKey = createPublicKey(key).export({ type: "spki", format: "pem" });
  const signature = sign(null, Buffer.from(JSON.stringify(seal)), key).toString("base64");
  writeFileSync(join(out, "seal.json"), JSON.stringify({ ...seal, signature }));
}
