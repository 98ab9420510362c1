import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { listed, operator, protocol } from "../support/ask.ts";
import { memberAtWork } from "../support/run-page.ts";
import { when } from "../support/team.ts";

const formula = (factor) => String.raw`$[x, p^2] = ${factor} i \hbar p$`;
const answerWith = (factor) => `The product rule for commutators gives ${formula(factor)}.`;

test("the console cancels and resumes a question, shows each solver's reasoning apart, and then an answer's claims with their evidence", async () => {
  let isSeen = false;
  const { page, server, button, shows, texts, start, cancel, status, region, fits, downloaded } =
    await memberAtWork(
      protocol({
        router: [{ hang: true }, { route: "deep" }],
        solver: (_, count) => ({ reasoning: `Thought ${count}: expand $[x, p p]$.`, text: answerWith(2) }),
        synthesiser: when(() => isSeen, answerWith(3)),
        repairer: answerWith(2),
        extractor: ({ answer }) => ({
          claims: [{ quote: /\$.*\$/.exec(answer)[0], text: "The commutator.", kind: "equation" }],
        }),
        planner: ({ claims }) => ({
          checks: claims.map(({ id, quote }) => ({
            ...{ claim: id, tool: "math_operator", note: "" },
            arguments: listed(operator("comm(x, p^2)", `${/= (\d)/.exec(quote)[1]} i hbar p`)),
          })),
        }),
      }),
    );
  await start("Ask", "Ask", { Question: "What is the commutator $[x, p^2]$?" });
  await expect.poll(() => server.model.requests.length, { timeout: 30_000 }).toBe(1);
  await cancel();
  await fits("ask-cancelled");
  await button("Resume").click();
  await shows(".stages b", ["route", "solve twice", "synthesise"]);
  const thoughts = await Promise.all(
    ["a", "b"].map((one) => region(`Reasoning of solver-${one}`).textContent()),
  );
  expect(thoughts.map((text) => text.match(/Thought \d/g)).sort()).toEqual([["Thought 0"], ["Thought 1"]]);
  await fits("ask-live");

  isSeen = true;
  await shows(".verdict strong", ["Verified"]);
  await status("verified");
  expect(await texts(".claim .badge")).toEqual(["supported"]);
  expect(await page.locator(".claim .evidence").textContent()).toMatch(/operator.*holds.*claim: 2 i hbar p/s);
  await page.getByText("1 issue repaired or dismissed").click();
  await shows(".entry:not(.claim) .evidence b", ["fails"]);
  await fits("ask");
  expect(readFileSync((await downloaded(button("Download"))).file, "utf8")).toContain("product rule");
});
