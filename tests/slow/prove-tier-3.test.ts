import { expect, test } from "vitest";
import { missed, ofTier, search, slowly } from "../lean/statements.ts";

test("lemmas, witnesses and inequalities reach most of tier 3", { timeout: slowly }, async () => {
  const beyond = ["cantor_diagonal", "fib_loop_correct", "no_endless_descent"];
  expect(missed(await search(ofTier(3).filter(({ id }) => !beyond.includes(id))))).toEqual([]);
});
