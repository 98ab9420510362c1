/** The statements in statements.jsonl are model-labelled and Lean-checked. Those in held-out.jsonl are model-labelled. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { repository } from "../support/project.ts";
import { problemText, proveProject } from "../support/prove.ts";
import { readJsonl } from "../support/records.ts";

const statements = readJsonl(join(repository, "tests/lean/statements.jsonl"));
const ofTier = (wanted) => statements.filter((one) => one.tier === wanted && !one.false);
const slowly = 1_800_000;

async function search(problems) {
  const files = Object.fromEntries(problems.map((one) => [`${one.id}.lean`, problemText(one)]));
  const { report } = await (await proveProject(files)).prove(".", "--no-model", "--tactic-timeout", "10");
  expect(report.problems).toHaveLength(problems.length);
  return report.problems;
}
const missed = (reports) => reports.filter(({ solved }) => !solved).map(({ theorem }) => theorem);

test("with no model, all of tiers 1 and 2 is proved", { timeout: slowly }, async () => {
  expect(missed(await search([...ofTier(1), ...ofTier(2)]))).toEqual([]);
});

test("each false statement gets a counterexample, and no proof", async () => {
  for (const report of await search(statements.filter((one) => one.false)))
    expect(report).toMatchObject({ solved: false, proof: null, file: null, stop: "counterexample" });
});

test("lemmas, witnesses and inequalities reach most of tier 3", { timeout: slowly }, async () => {
  const beyond = ["cantor_diagonal", "fib_loop_correct", "no_endless_descent"];
  expect(missed(await search(ofTier(3).filter(({ id }) => !beyond.includes(id))))).toEqual([]);
});
