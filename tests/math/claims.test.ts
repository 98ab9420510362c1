/** The claims, their truth and their tool calls are model-labelled. */
import { expect, test } from "vitest";
import { mathPart } from "../../runtime/math/part.ts";
import { mathTools } from "../../services/math/interface.ts";
import { callMath } from "../support/math.ts";
import { readJsonl } from "../support/records.ts";

const claims = readJsonl(new URL("qm-claims.jsonl", import.meta.url));

/** Each case is `[label, call, verdict]`. A wrong outcome is shown whole. */
async function expectVerdicts(cases) {
  const { value } = await callMath(cases.map(([, { tool, args }]) => ({ tool, args })));
  const wrong = cases.flatMap(([label, , verdict], at) =>
    value[at].verdict === verdict ? [] : [[label, value[at]]],
  );
  expect(wrong).toEqual([]);
}

test("each of the 28 claims is decided rightly, and its right value holds", async () => {
  expect(claims).toHaveLength(28);
  await expectVerdicts(
    claims.flatMap((claim) => [
      [claim.id, claim, claim.truth ? "holds" : "fails"],
      ...claim.right.map((call) => [`the right value of ${claim.id}`, call, "holds"]),
    ]),
  );
});

test("the example of every tool holds", () =>
  expectVerdicts(
    Object.entries(mathTools).map(([tool, { example }]) => [tool, { tool, args: example }, "holds"]),
  ));

test("SymPy is killed at the time limit, and the claim is unknown", async () => {
  const args = { expression: "exp(-x^4)", variable: "x", order: 30, about: "1/3", claim: "1" };
  const { value } = await callMath([{ tool: "series", args }], mathPart({ math: { timeMs: 1 } }));
  expect(value).toEqual([
    { kind: "exact", verdict: "unknown", note: expect.stringContaining("math.timeMs") },
  ]);
});

test("a scalar tool refuses kets and operators", async () => {
  const calls = ["x p - p x", "a† a", "<0|x|0>"].map((expression) => ({
    tool: "simplify",
    args: { expression },
  }));
  const { value } = await callMath(calls);
  expect(value.map(({ code }) => code)).toEqual(["invalid", "invalid", "invalid"]);
});
