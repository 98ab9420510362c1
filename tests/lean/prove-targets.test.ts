import { expect, test } from "vitest";
import { missed, ofTier, search, slowly, statements } from "./statements.ts";

test("with no model, all of tiers 1 and 2 is proved", { timeout: slowly }, async () => {
  expect(missed(await search([...ofTier(1), ...ofTier(2)]))).toEqual([]);
});

test("each false statement gets a counterexample, and no proof", async () => {
  for (const report of await search(statements.filter((one) => one.false)))
    expect(report).toMatchObject({ solved: false, proof: null, file: null, stop: "counterexample" });
});
