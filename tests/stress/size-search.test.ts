/** Needs `nucleus setup lean`. ROUNDS is the number of goals, from 1,000. */
import { expect, test } from "vitest";
import { searchTree } from "../../bench/size/search.ts";
import { randomFor, rounds } from "../support/seed.ts";

const goals = rounds(10_000);

test(`a search grows to ${goals} goals, outlasts a kill, is drawn, and ends in a proof`, async () => {
  const { costs, drawing, ...results } = await searchTree(goals, randomFor("search"));
  console.log(results);
  const { grown, later, outlined, stop } = results;
  expect(grown.goals).toBeGreaterThan(goals);
  expect(later.goals).toBeGreaterThanOrEqual(grown.goals);
  expect(later.lemmas).toBeGreaterThan(grown.lemmas + 20);
  expect(outlined).toBeGreaterThanOrEqual(later.goals);
  expect(drawing).toMatch(/^and [\d,]+ more lines, which --json has$/m);
  expect(drawing.split("\n").length).toBeLessThan(70);
  expect(stop).toBe("proved");
});
