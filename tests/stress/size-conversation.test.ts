/** ROUNDS is the number of turns, from 200. */
import { expect, test } from "vitest";
import { holdConversation } from "../../bench/size/conversation.ts";
import { randomFor, rounds } from "../support/seed.ts";

const turns = rounds(2000);

test(`a conversation of ${turns} turns stays the same size, and can be resumed, shown, audited and remembered`, async () => {
  const { costs, ...results } = await holdConversation(turns, randomFor("conversation"));
  console.log(results);
  expect(results).toMatchObject({
    resumed: `Answer ${turns + 1}`,
    listed: 1,
    shown: turns,
    verified: "intact",
    extracted: turns,
  });
  const { compactions, largestRequest, found, logged, records, earlyMb, lateMb } = results;
  expect(compactions).toBeGreaterThan(turns / 100);
  expect(largestRequest).toBeLessThan(400);
  // The last compaction may be the resumed run's.
  expect([0, 1]).toContain(2 * turns + compactions - found);
  expect(logged).toBeGreaterThanOrEqual(records);
  const total = (megabytes) => megabytes.reduce((sum, one) => sum + one);
  expect(total(lateMb)).toBeLessThan(2 * total(earlyMb));
});
