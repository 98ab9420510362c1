/** Reads a run's folder by the published format alone, and then has the verifier replay it. */
import { createHash, verify } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { verifyRun } from "../../review/verify/index.ts";

export const sha256 = (data) => createHash("sha256").update(data).digest("hex");
export const linesOf = (file) => readFileSync(file, "utf8").split("\n").slice(0, -1);
export const readJsonl = (file) => linesOf(file).map((line) => JSON.parse(line));
export const readSeal = (out) => JSON.parse(readFileSync(join(out, "seal.json"), "utf8"));

export const readRecords = (out) =>
  globSync("**/transcript.jsonl", { cwd: out })
    .flatMap((path) => readJsonl(join(out, path)))
    .sort((a, b) => a.seq - b.seq);

export function signatureHolds({ signature, ...body }) {
  return verify(null, Buffer.from(JSON.stringify(body)), body.publicKey, Buffer.from(signature, "base64"));
}

/** What must hold of every sealed run, whatever its programs did. Gives its records. */
export function expectSealed(out) {
  const seal = readSeal(out);
  expect(signatureHolds(seal)).toBe(true);
  expect(seal.state).not.toBe("running");
  expect(seal.transcripts.map(({ path }) => path).sort()).toEqual(
    globSync("**/*.jsonl", { cwd: out }).sort(),
  );

  for (const { path, ...extent } of seal.transcripts) {
    const lines = linesOf(join(out, path));
    const hashes = ["0".repeat(64), ...lines.map(sha256)];
    const broken = lines.filter((line, index) => {
      const { prev, process, v } = JSON.parse(line);
      return prev !== hashes[index] || process !== dirname(path) || v !== 1;
    });
    expect(broken).toEqual([]);
    const bytes = readFileSync(join(out, path)).length;
    expect(extent).toEqual({ lines: lines.length, bytes, lastHash: hashes.at(-1) });
  }

  const records = readRecords(out);
  expect(records.findIndex(({ seq }, index) => seq !== index + 1)).toBe(-1);
  const all = (test, key) =>
    records
      .filter(test)
      .map((record) => record[key])
      .sort();
  const ofType = (type) => (record) => record.type === type;
  expect(all(ofType("result"), "id")).toEqual(all((r) => r.type === "call" && r.decision !== "deny", "id"));
  expect(all(ofType("exit"), "process")).toEqual(all(ofType("start"), "process"));
  const accessLogs = new Set(
    Object.values(seal.composition.services).flatMap(({ accessLog }) => accessLog ?? []),
  );
  expect(verifyRun(out, { accessLogs: [...accessLogs] })).toMatchObject({ status: "intact", faults: [] });
  return records;
}
