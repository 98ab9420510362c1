import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../support/chat.ts";
import { memberAtWork } from "../support/run-page.ts";
import { accept, hang, onceTold, register, submit, teamScript } from "../support/ultramath.ts";

const definition = "def odds : Nat → Nat\n  | 0 => 0\n  | n + 1 => odds n + (2 * n + 1)\n\n";
const fileWith = (proof) => `${definition}theorem square (n : Nat) : odds n = n * n := by\n  ${proof}\n`;

test("the console shows a proof and its tree, and a statement that a member confirms becomes the problem", async () => {
  const { page, server, go, button, shows, texts, start, say, confirm, status, region, fits, downloaded } =
    await memberAtWork(
      teamScript({
        "member-1": [
          register("induction"),
          call("write_file", { path: "a.lean", content: fileWith("sorry") }),
          call("write_file", { path: "b.lean", content: fileWith("induction n <;> grind [odds]") }),
          call("board_lean", { text: "The sum is $n^2$.", statement: "a.lean", proof: "b.lean" }),
          submit("It is proved.", [1]),
        ],
        // While one member is at work, the run stays live.
        "member-2": [hang],
        coordinator: onceTold("You may accept", accept(1)),
      }),
    );
  page.setDefaultTimeout(120_000);
  await start("Prove", "Prove", { "Lean source": fileWith("sorry"), "Search without a model": true });
  await page.locator(".verdict").waitFor();
  await status("proved");
  expect((await texts(".goal .badge"))[0]).toBe("proved");
  expect((await texts(".step")).length).toBeGreaterThan(0);
  const proof = await region("Proof").locator("pre").textContent();
  expect(proof).toMatch(/theorem square(?!.*sorry)/s);
  await fits("prove");
  expect(readFileSync((await downloaded(button("Download"))).file, "utf8").trimEnd()).toBe(proof);

  await go("#/projects/algebra");
  const id = await start("Ultramath", "Explore", {
    Problem: "The first $n$ odd numbers add up to a square.",
    Members: "2",
  });
  await region("Reports").waitFor();
  await shows(".statement .badge", ["Lean-verified"]);
  await button("This states the problem…").click();
  expect(await texts("dialog pre")).toEqual([fileWith("sorry").trimEnd()]);
  await confirm("Confirm");
  await region("The problem in Lean").getByText("entry 1, confirmed by member one").waitFor();
  await say("You may accept the report.", "A word to the coordinator");
  await shows(".verdict strong", ["The problem is proved"]);
  await fits("ultramath-proved");

  // It has ended, and cannot be resumed.
  const confirming = (entry) => server.operator.request("POST", `/runs/${id}/confirm`, { entry });
  const { spent } = await server.operator.get(`/runs/${id}`);
  expect([(await confirming(9)).status, (await confirming(1)).status]).toEqual([400, 204]);
  expect(await server.operator.get(`/runs/${id}`)).toMatchObject({
    ...{ status: "finished", ok: true, spent, view: { target: { by: "operator" } } },
    result: { proved: true, markdown: expect.stringContaining("operator confirmed (entry 1)") },
  });
});
