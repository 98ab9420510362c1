/** When a call of `nucleus ask` is reviewed, and when an earlier review stands. */
import { expect, test } from "vitest";
import { createCalls } from "../runtime/ask/calls.ts";
import { faithful } from "./support/ask.ts";

/** Makes one call for the same words in each of these answers. The reviewer gives `reviews` in turn. */
async function triedIn(answers, reviews) {
  const calls = createCalls(
    {
      tools: [{ name: "energy", description: "", parameters: { type: "object", properties: {} } }],
      call: async () => ({ text: '{"verdict":"holds"}' }),
    },
    { crew: { structured: async () => reviews.shift() }, work: {}, emit() {}, signal: AbortSignal.any([]) },
  );
  const tried = [];
  for (const surroundings of answers) {
    const purpose = { claim: "E = 1/2", quote: "E = 1/2", surroundings };
    const { evidence } = await calls.make({ tool: "energy", arguments: { n: 0 } }, purpose);
    tried.push(evidence?.id ?? "refused");
  }
  return tried;
}

const [ground, excited] = ["In the ground state, E = 1/2.", "In the first excited state, E = 1/2."];
const [passed, refused] = [{ reply: faithful }, { reply: { ...faithful, argumentsAreFaithful: false } }];

test("a call that was passed supports the same words under other conditions only after another review", async () => {
  expect(await triedIn([ground, ground, excited], [passed, refused])).toEqual(["e1", "e1", "refused"]);
});

test("a call that was refused gains no second review from a repair elsewhere", async () => {
  expect(await triedIn([excited, `Again. ${excited}`], [refused, passed])).toEqual(["refused", "refused"]);
});

test("a review that failed is no refusal, and is made again after a repair", async () => {
  const failed = { shortfall: { kind: "infrastructure", text: "the server is down" } };
  expect(await triedIn([ground, `Again. ${ground}`], [failed, passed])).toEqual(["refused", "e1"]);
});
