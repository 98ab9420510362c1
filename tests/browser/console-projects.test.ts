import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { expect, test } from "vitest";
import { openConsole } from "../support/console.ts";
import { writeFiles } from "../support/project.ts";
import { hosted } from "../support/server.ts";

const fileOf = (name, content) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });

async function newProject({ page, button, go }, name, source) {
  await go("#/");
  await button("New project").click();
  await page.getByLabel("Name", { exact: true }).fill(name);
  await page.getByRole("radio", { name: source }).check();
}

test("the token stays in memory, a route outlives a reload, and an operator sets the policy", async () => {
  const server = await hosted();
  const member = server.as("member one", "member", [], 2_000_000);
  await member.post("/projects", { name: "primes" });
  const route = "#/projects/primes/policy";
  const tab = await openConsole(server, undefined, { route, expected: [/status of 40[01]/] });
  const { page, context, button, shows, signIn } = tab;
  const addresses = [];
  page.on("request", (request) => addresses.push(request.url()));
  const fact = (name) => `dt:text-is("${name}") + dd`;

  for (const [token, complaint] of [
    [`${member.token}x`, /token/],
    [`“${member.token}”`, /one word of ASCII/],
  ]) {
    await page.getByLabel("Token").fill(token);
    await button("Sign in").click();
    await shows("[role=alert]", [expect.stringMatching(complaint)]);
  }
  await signIn({ token: ` ${member.token} ` });
  await shows("h1", ["primes"]);
  await shows(".account", [expect.stringMatching(/member one member0 of 2M model tokens/)]);
  await shows(fact("Approvers"), ["member one"]);
  expect(await button("Edit the policy").count()).toBe(0);
  expect(await context.storageState({ indexedDB: true })).toEqual({ cookies: [], origins: [] });
  expect(
    await page.evaluate(async () => [sessionStorage.length, await caches.keys(), history.state, window.name]),
  ).toEqual([0, [], null, ""]);
  expect([page.url(), await page.content(), ...addresses].join()).not.toContain(member.token);

  await page.reload();
  await signIn(server.operator);
  await button("Edit the policy").click();
  await page.getByLabel("Approvers").fill("member one\n approver \n");
  await page.getByLabel("Disk quota").fill("1.5");
  const sent = page.waitForRequest((request) => request.method() === "PATCH");
  await button("Save").click();
  // With a ceiling in it, live runs would be stopped.
  expect((await sent).postDataJSON()).toEqual({
    approvers: ["member one", "approver"],
    quotaBytes: 1_572_864,
  });
  await shows(fact("Disk quota"), ["1.5 MiB"]);

  await button("Edit the policy").click();
  await page.getByLabel("Hidden paths").fill("exam, final.tex");
  await page.getByLabel("Plugins").selectOption("start freely");
  await page.getByLabel("Commands", { exact: true }).fill("everything");
  await button("Save").click();
  await shows("[role=alert]", [expect.stringContaining("shell")]);
  await page.getByLabel("Commands", { exact: true }).fill("all");
  await button("Save").click();
  await shows(fact("Commands"), ["all"]);
  expect((await member.get("/projects/primes")).ceiling).toEqual({
    grants: { except: ["exam, final.tex"], plugins: "allow" },
    ask: { shell: ["all"] },
  });

  await button("Sign out").click();
  await signIn(member);
  await server.command(["token", "revoke", member.id]).ended;
  await shows(".sign-in [role=alert]", [expect.stringContaining("no longer takes your token")]);
});

test("a member makes projects, and works with their files, changes and memory", async () => {
  const server = await hosted([], { config: { limits: { uploadBytes: 1 << 20 } } });
  const member = server.as("member one");
  const viewport = { width: 390, height: 800 };
  const tab = await openConsole(server, member, { viewport, expected: [/status of (400|409|413)/] });
  const { page, button, link, shows, downloaded } = tab;
  const dialog = page.getByRole("dialog");
  const picker = page.locator("input[type=file]");
  const stored = (path) => readFileSync(join(server.filesOf("paper"), path), "utf8");
  const fits = async () => expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

  const odd = "Лемма #1 & 50%.html";
  const markup = `\ufeff<img src="https://images.example/x" onerror="alert(1)">\r\n${"long".repeat(90)}\u202e\r\n`;
  writeFiles(server.folder, { "my paper/main.tex": "one\ntwo\n", [`my paper/old drafts/${odd}`]: markup });
  await newProject(tab, "paper", "Folder");
  await picker.setInputFiles(join(server.folder, "my paper"));
  await button("Create").click();
  await shows(".file-name", ["old drafts/", "main.tex"]);
  await link("old drafts/").click();
  await link(odd).click();
  await shows(".source li", [markup.slice(1).split("\r")[0], `${"long".repeat(90)}\\u{202e}`]);
  await fits();
  const saved = await downloaded(button("Download"));
  expect([saved.name, readFileSync(saved.file, "utf8")]).toEqual([odd, markup]);
  await button("Delete…").click();
  await button("Delete", dialog).click();
  await shows(".empty-title", ["This folder is empty"]);
  expect(existsSync(join(server.filesOf("paper"), "old drafts", odd))).toBe(false);

  await link("Files").click();
  await shows(".file-name", ["old drafts/", "main.tex"]);
  // It is picked before the dialog's first frame.
  await button("Upload…").evaluate(async (opener) => {
    await opener.click();
    const [input, picked] = [document.querySelector("input[type=file]"), new DataTransfer()];
    picked.items.add(new File(["x".repeat(2 << 20)], "main.tex"));
    input.files = picked.files;
    input.dispatchEvent(new Event("change"));
  });
  await button("Upload and replace").click();
  await shows("dialog [role=alert]", [expect.stringMatching(/1 MiB|1,?048,?576/)]);
  expect(stored("main.tex")).toBe("one\ntwo\n");
  await picker.setInputFiles(fileOf("main.tex", "one\n++ three\n"));
  await button("Upload and replace").click();
  await dialog.waitFor({ state: "detached" });
  const archive = await downloaded(button("Download all"));
  expect(execFileSync("tar", ["-tzf", archive.file], { encoding: "utf8" })).toContain("main.tex");

  await link("Changes").click();
  await shows(".diff summary code", ["main.tex", `old drafts/${odd}`]);
  await shows(".diff:first-child :is(.added, .removed)", ["-two", "+++ three"]);
  await fits();
  await button("Checkpoint…").click();
  await button("Checkpoint", dialog).click();
  await shows(".empty-title", ["No changes"]);

  await link("Memory").click();
  for (const text of ["Rings are commutative.", "ℕ has <b>zero</b>."]) {
    await button("New note").click();
    await dialog.getByRole("textbox").fill(text);
    await button("Save").click();
    await dialog.waitFor({ state: "detached" });
  }
  // The list from before the second note would pass for the search's.
  await shows(".memories .prose", [expect.any(String), expect.any(String)]);
  await page.getByRole("searchbox").fill("rings");
  await shows(".memories .prose", ["Rings are commutative."]);
  await page.getByRole("button", { name: /^Edit m:/ }).click();
  await dialog.getByRole("textbox").fill("Rings have a unit.");
  await button("Save").click();
  await shows(".memories .prose", ["Rings have a unit."]);
  await page.getByRole("button", { name: /^Delete m:/ }).click();
  await button("Delete", dialog).click();
  await shows(".empty-title", ["No note matches"]);
  await page.getByRole("searchbox").fill("");
  await shows(".memories .prose", ["ℕ has <b>zero</b>."]);

  await newProject(tab, "paper", "Archive");
  await picker.setInputFiles(fileOf("notes.zip", "no archive"));
  await button("Create").click();
  await shows("dialog [role=alert]", [expect.stringContaining("paper")]);
  await page.getByLabel("Name", { exact: true }).fill("notes");
  await button("Create").click();
  await shows("dialog [role=alert]", [expect.stringMatching(/zip/)]);
  await picker.setInputFiles(fileOf("notes.zip", zipSync({ "a.md": strToU8("a"), "b.md": strToU8("b") })));
  await button("Upload", dialog).click();
  await shows(".file-name", ["a.md", "b.md"]);
  await button("Menu").click();
  await shows(".side-projects a:visible span", ["notes", "paper"]);
});
