/** The statements in statements.jsonl are model-labelled and Lean-checked. Those in held-out.jsonl are model-labelled. */
import { join } from "node:path";
import { expect } from "vitest";
import { repository } from "../support/project.ts";
import { problemText, proveProject } from "../support/prove.ts";
import { readJsonl } from "../support/records.ts";

export const statements = readJsonl(join(repository, "tests/lean/statements.jsonl"));
export const ofTier = (wanted) => statements.filter((one) => one.tier === wanted && !one.false);
export const slowly = 1_800_000;

export async function search(problems) {
  const files = Object.fromEntries(problems.map((one) => [`${one.id}.lean`, problemText(one)]));
  const { report } = await (await proveProject(files)).prove(".", "--no-model", "--tactic-timeout", "10");
  expect(report.problems).toHaveLength(problems.length);
  return report.problems;
}
export const missed = (reports) => reports.filter(({ solved }) => !solved).map(({ theorem }) => theorem);
