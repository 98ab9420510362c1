import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../support/chat.ts";
import { repository } from "../support/project.ts";
import {
  approving,
  delegate,
  halfRight,
  implementer,
  is,
  mend,
  playing,
  right,
  task,
  together,
  until,
  verifyAndDeliver,
  write,
} from "../support/quorum.ts";
import { memberAtWork } from "../support/run-page.ts";
import { when } from "../support/team.ts";
import { accept, hang, onceTold, post, register, submit, teamScript } from "../support/ultramath.ts";

test("a quorum is cancelled and resumed, and shows its checks as they stand, then their evidence, a counterexample and the patch", async () => {
  let isSeen = false;
  const { page, server, button, link, shows, texts, start, cancel, status, region, fits, downloaded, soon } =
    await memberAtWork(
      playing({
        lead: [
          hang,
          ...mend,
          call("verify"),
          until("Not verified"),
          delegate(implementer("leap.sh")),
          until('"from":"implementer-2"'),
          ...verifyAndDeliver,
        ],
        "implementer-1": [
          when(() => isSeen, { reasoning: "Centuries need a rule.", ...write("leap.sh", halfRight) }),
        ],
        "implementer-2": [write("leap.sh", right)],
        "verifier-1": [
          together(
            call("counterexample", { command: is(2000, "leap"), why: "Every $400$th year leaps." }),
            ...approving,
          ),
        ],
        "verifier-2": approving,
      }),
    );
  cpSync(join(repository, "examples/quorum"), server.filesOf("algebra"), { recursive: true });
  await start("Quorum", "Start quorum", { Task: task, Checks: `${is(2024, "leap")}\n\n` });
  await soon(() => server.model.requests.length).toBe(1);
  await cancel();
  await fits("quorum-cancelled");
  await button("Resume").click();
  await region("Team").getByText("implementer-1").first().waitFor();
  await shows(".command .badge", Array(3).fill("not run on this tree"));
  expect(await texts(".verdict")).toEqual([]);
  await fits("quorum-live");

  isSeen = true;
  await shows(".verdict strong", ["Verified"]);
  await status("verified");
  expect(await texts(".command .badge")).toEqual(Array(4).fill("passed"));
  expect(await page.locator(".command", { hasText: "2024" }).textContent()).toMatch(/^yours/);
  expect(await region("Counterexamples").textContent()).toMatch(
    /from verifier-1.*2000.*When it was found, it failed.*On the final tree, it passed/s,
  );
  const check = page.locator(".command", { hasText: "1900" });
  await check.getByText("Before the change, it failed with status 1").click();
  expect(await check.locator(".evidence").textContent()).toMatch(/call-\d+ in the records.*tree [\da-f]{12}/);
  expect(await texts(".diff tr.added")).toEqual([`+${right.trim()}`]);
  // The result is polled, and can be ahead of the events.
  await soon(() => region("Reasoning of implementer-1").textContent()).toContain("Centuries need a rule.");
  expect(await region("Reasoning of lead").textContent()).not.toContain("Centuries");
  await soon(async () => (await region("Posts").locator("pre").allTextContents()).join()).toContain(
    `\n$ ${is(2000, "leap")}\n`,
  );
  await fits("quorum");
  expect(readFileSync((await downloaded(button("Download"))).file, "utf8")).toContain(`+${right}`);
  await link("Audit").click();
  await page
    .getByText(/intact/i)
    .first()
    .waitFor();
  await fits("audit");
  await link("Details").click();
  await shows(".attempts .badge", ["cancelled", "finished"]);
  expect(await texts(".facts > *")).toEqual(["Task", task, "Checks", is(2024, "leap")]);
  await fits("quorum-details");
});

test("an exploration shows its board, hears a word to the coordinator, resumes, and is not called proved on a model's word", async () => {
  const { page, server, button, shows, texts, start, say, cancel, region, fits, downloaded, soon } =
    await memberAtWork(
      teamScript({
        "member-1": [
          { reasoning: "The step is $(n+1)^2 - n^2 = 2n + 1$.", ...register("Induction on $n \\ge 1$") },
          post("lemma", "**Lean-verified**: $(n+1)^2 - n^2 = 2n + 1$ for all $n$."),
          submit("The sum is $n^2$.", [1]),
        ],
        "member-2": [
          register("Count the dots of a square, by gnomons"),
          post("dead_end", "Pairing the terms fails for odd $n$."),
        ],
        coordinator: onceTold("You may accept", accept(1)),
      }),
    );
  await start("Ultramath", "Explore", {
    Problem: "Is every sum of the first $n$ odd numbers a square?",
    Members: "2",
  });
  await shows("[aria-label=Board] .badge", ["argued", "argued"]);
  await shows("[aria-label=Reports] .badge", ["not judged"]);
  expect(await texts(".seats b")).toEqual(["coordinator", "member-1", "member-2"]);
  await fits("ultramath-live");
  await page.getByRole("radio", { name: "Dead ends" }).check();
  await shows("[aria-label=Board] .entry header .quiet", [" by member-2"]);
  await page.getByRole("radio", { name: "All" }).check();

  await cancel();
  await button("Resume").click();
  await page.getByLabel("A word to the coordinator").waitFor();
  const [{ id }] = (await server.operator.get("/runs")).runs;
  // The cancelled attempt's report is not the result of the work that goes on.
  expect((await server.operator.request("GET", `/runs/${id}/result`)).status).toBe(409);
  await say("You may accept the report.", "A word to the coordinator");
  await shows("[aria-label=Reports] .badge", ["accepted by the coordinator"]);
  await shows(".verdict strong", ["Not proved in Lean"]);
  expect(await texts(".run .good")).toEqual([]);
  await soon(() => region("Posts").textContent()).toContain("You may accept the report.");
  await soon(() => texts(".channel annotation")).toContain("n \\ge 1");
  await fits("ultramath");
  expect(readFileSync((await downloaded(button("Download"))).file, "utf8")).toContain("## Your decision");
});

test("a refused start says why, and keeps what was written", async () => {
  const { page, button } = await memberAtWork([], { expected: ["status of 4"] });
  await page.getByRole("radio", { name: "Ultramath" }).check();
  await page.getByLabel("Problem", { exact: true }).fill("Is $2^n - 1$ prime?");
  expect(await page.locator(".preview annotation").textContent()).toBe("2^n - 1");
  await page.getByLabel("Or a file in the project").fill("missing.md");
  await button("Explore").click();
  expect(await page.getByRole("alert").textContent()).toMatch(/file/);
  expect(await page.getByLabel("Problem", { exact: true }).inputValue()).toBe("Is $2^n - 1$ prime?");
});
