import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openServerStore } from "../../runtime/hosting/store.ts";
import { call } from "../support/chat.ts";
import { diagonal, diagonalProof, fenced } from "../support/prove.ts";
import { memberAtWork } from "../support/run-page.ts";
import { agentIn } from "../support/team.ts";
import { accept, hang, onceTold, register, submit, teamScript } from "../support/ultramath.ts";

const definition = "def odds : Nat → Nat\n  | 0 => 0\n  | n + 1 => odds n + (2 * n + 1)\n\n";
const fileWith = (proof) => `${definition}theorem square (n : Nat) : odds n = n * n := by\n  ${proof}\n`;

test("the console resumes a search and refutes a theorem, and a member confirms a statement, also after the end", async () => {
  const team = teamScript({
    "member-1": [
      register("induction"),
      call("write_file", { path: "weak.lean", content: "theorem weak : 1 + 3 = 2 * 2 := by\n  sorry\n" }),
      call("board_lean", { text: "A small case.", statement: "weak.lean" }),
      call("write_file", { path: "a.lean", content: fileWith("sorry") }),
      call("write_file", { path: "b.lean", content: fileWith("induction n <;> grind [odds]") }),
      call("board_lean", { text: "The sum is $n^2$.", statement: "a.lean", proof: "b.lean" }),
      submit("It is proved.", [2]),
    ],
    // While one member is at work, the run stays live.
    "member-2": [hang],
    coordinator: onceTold("You may accept", accept(1)),
  });
  let prover = hang;
  const {
    page,
    server,
    go,
    button,
    shows,
    texts,
    start,
    say,
    confirm,
    cancel,
    status,
    region,
    fits,
    downloaded,
  } = await memberAtWork((body) => (agentIn(body) || body.response_format ? team(body) : prover));
  page.setDefaultTimeout(120_000);
  await start("Prove", "Prove", { "Lean source": diagonal });
  await region("Progress").getByText("trying").first().waitFor();
  await cancel();
  await shows(".verdict strong", ["Not proved"]);
  expect((await texts(".goal .badge"))[0]).toBe("open");
  prover = fenced(diagonalProof);
  await button("Resume").click();
  await region("Proof").waitFor();
  await status("proved");
  expect((await texts(".goal .badge"))[0]).toBe("proved");
  expect((await texts(".step")).length).toBeGreaterThan(0);
  const proof = await region("Proof").locator("pre").textContent();
  for (const text of [proof, ...(await texts("h1"))]) expect(text).toMatch(/theorem diagonal(?!.*sorry)/s);
  await fits("prove");
  expect(readFileSync((await downloaded(button("Download"))).file, "utf8").trimEnd()).toBe(proof);

  await go("#/projects/algebra");
  await start("Prove", "Prove", {
    "Lean source": "theorem wrong (n : Nat) : n * n ≠ 9 := sorry",
    "Search without a model": true,
  });
  await page.locator(".verdict").waitFor();
  expect(await texts(".verdict > *")).toEqual(["False", "It tests as false for n = 3."]);
  expect(await button("Resume").count()).toBe(0);

  await go("#/projects/algebra");
  const id = await start("Ultramath", "Explore", {
    Problem: "The first $n$ odd numbers add up to a square.",
    Members: "2",
  });
  await region("Reports").waitFor();
  await shows(".statement .badge", ["Lean-verified"]);
  await button("This states the problem…").first().click();
  await confirm("Confirm");
  await region("The problem in Lean").getByText("entry 1, confirmed by member one").waitFor();
  await say("You may accept the report.", "A word to the coordinator");
  await shows(".verdict strong", ["Not proved in Lean"]);

  // It has ended, cannot be resumed, and has no budget left.
  const { spent, budget } = await server.operator.get(`/runs/${id}`);
  await server.operator.patch("/projects/algebra", { ceiling: { grants: { tokens: spent } } });
  await button("This states the problem…").click();
  await shows("dialog pre", [fileWith("sorry").trimEnd()]);
  await confirm("Confirm");
  await shows(".verdict strong", ["The problem is proved"]);
  expect(await texts(".seats b")).toEqual(["member-1", "member-2"]);
  await fits("ultramath-proved");
  expect((await server.operator.request("POST", `/runs/${id}/confirm`, { entry: 9 })).status).toBe(400);
  expect(await server.operator.get(`/runs/${id}`)).toMatchObject({
    ...{ status: "finished", ok: true, spent, budget },
    result: { proved: true, markdown: expect.stringContaining("member one confirmed (entry 2)") },
  });

  // As a kill in the middle of that confirmation would have left it.
  const { attempts } = await server.operator.get(`/runs/${id}`);
  await page.goto("about:blank");
  server.process.child.kill("SIGKILL");
  await server.process.ended;
  const database = openServerStore(server.state);
  database
    .prepare("UPDATE attempts SET ended = NULL, status = 'running' WHERE run = ? AND number = ?")
    .run(id, attempts.length);
  database.close();
  await server.start();
  const after = await server.operator.get(`/runs/${id}`);
  expect([after.status, after.attempts.length]).toEqual(["interrupted", attempts.length]);
});
