import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openConsole } from "../support/console.ts";
import { backendIn, repositories } from "../support/git.ts";
import { site } from "../support/net.ts";
import { hosted } from "../support/server.ts";

test("the inbox shows the exact call, and a reviewer finds the decisions in sealed records and the ledger", async () => {
  const command = `touch ran\r\x1b[2K\u202e${" ".repeat(300)}<b>end</b>`;
  const server = await hosted(
    [
      { calls: [{ name: "exec", args: { command } }] },
      { calls: [{ name: "write_file", args: { path: "proof.md", content: "By\u200b induction.\n" } }] },
      "Done.",
    ],
    { config: { newProjects: { ceiling: { ask: { files: ["changes"], shell: ["all"] } } } } },
  );
  const approver = server.as("approver");
  await approver.post("/projects", { name: "primes" });
  const member = server.as("member one", "member", ["primes"]);
  const { id } = await member.post("/runs", { project: "primes", kind: "chat", prompt: "Private words" });

  // A project's page goes on asking for it until its deletion is answered.
  const expected = [/status of 404 .*\/projects\/primes$/];
  const tab = await openConsole(server, member, { route: "#/approvals", expected });
  const { page, button, link, shows, texts, signIn, downloaded, go, soon } = tab;
  await shows(".approval .meta a", ["member one’s run in primes"]);
  expect(await page.locator(".approval button, nav .count").count()).toBe(0);
  await button("Sign out").click();
  await signIn(approver);
  await shows("nav .count", ["1"]);
  await soon(() => page.title()).toBe("(1) Approvals · Nucleus");
  const [shown] = await texts(".approval");
  expect(shown).toContain(String.raw`touch ran\r\u001b[2K\u{202e}\{300 spaces}<b>end</b>`);
  expect(shown).toContain((await approver.get("/approvals?state=waiting")).approvals[0].call.digest);
  expect(shown).toMatch(/rejected in (1:00:00|5\d:\d\d) unless decided/);
  await page.getByLabel("Reason").fill("It hides something.");
  await button("Reject").click();
  await shows(".approval .added", [String.raw`+By\u{200b} induction.`]);
  await button("Approve once").click();
  await shows(".empty-title", ["Nothing is waiting"]);
  await link("Rejected").click();
  await shows(".approval .badge", ["rejected by approver"]);
  await member.events(`/runs/${id}/events`, { until: ({ type }) => type === "turn" });
  expect(["ran", "proof.md"].map((name) => existsSync(join(server.filesOf("primes"), name)))).toEqual([
    false,
    true,
  ]);

  await button("Sign out").click();
  await go("#/");
  await signIn(server.as("reviewer", "reviewer", ["*"]));
  await shows("nav .place span", ["Records", "Ledger"]);
  await link(id).click();
  await shows(".empty-title", ["No sealed records yet"]);
  await member.post(`/runs/${id}/cancel`);
  await shows(".report h1 .badge", ["intact"]);
  expect((await texts(".report #approvals tbody")).join()).toContain("It hides something.");
  const { file } = await downloaded(button("Download the records"));
  expect(execFileSync("tar", ["-tzf", file], { encoding: "utf8" })).toContain("seal.json");

  const [records] = (await member.get(`/runs/${id}`)).attempts[0].records;
  const folder = join(server.state, "projects/primes/state/runs", records.id);
  const transcript = join(
    folder,
    JSON.parse(readFileSync(join(folder, "seal.json"), "utf8")).transcripts[0].path,
  );
  writeFileSync(transcript, readFileSync(transcript, "utf8").replace('"at":"2', '"at":"1'));
  await button("Verify again").click();
  await shows(".report h1 .badge", ["tampered"]);

  await link("Ledger").click();
  await shows("[role=status] .badge", ["intact"]);
  await shows("tbody tr:last-child td:last-child", ["member one started attempt 1 (chat)"]);
  rmSync(folder, { recursive: true });
  await button("Verify again").click();
  await shows(".notice.bad", [expect.stringContaining(records.id)]);

  await button("Sign out").click();
  await go("#/projects/primes/policy");
  await signIn(server.operator);
  await button("Delete the project…").click();
  await page.getByLabel("Type its name").fill("primes");
  await button("Delete").click();
  await shows(".empty-title", ["No projects yet"]);
  await link("Ledger").click();
  await shows("tbody tr:first-child td:last-child", [expect.stringContaining("deleted it with its project")]);
});

test("a project shows that it is being cloned, and then its files or why the clone failed", async () => {
  const mayAnswer = Promise.withResolvers();
  const backend = backendIn(repositories({ paper: { "main.tex": "first\n" } }));
  const origin = await site((...exchange) => mayAnswer.promise.then(() => backend(...exchange)));
  const server = await hosted([], { config: { gitHosts: [origin.url] } });
  const { page, go, button, link, shows } = await openConsole(server, server.as("member one"));
  async function clone(name) {
    await go("#/");
    await button("New project").click();
    await page.getByLabel("Name", { exact: true }).fill(name);
    await page.getByRole("radio", { name: "Git URL" }).check();
    await page.getByLabel("Repository").fill(`${origin.url}/${name}`);
    await button("Create").click();
  }
  await clone("paper");
  await shows(".empty .badge", ["importing"]);
  mayAnswer.resolve();
  await link("main.tex").waitFor();
  await clone("missing");
  await shows("[role=alert]", [expect.stringMatching(/^The clone failed: .*not found/)]);
  await shows(".empty-title", ["No files yet"]);
});
