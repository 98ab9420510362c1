import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit, editLines, storedRun } from "../support/audit.ts";
import { fileOps, succeed } from "../support/project.ts";
import { expectLargeReport, openReport } from "../support/report.ts";

const idsIn = (section) => `#${section} tbody td:nth-child(3)`;
const calls = (...numbers) => numbers.map((number) => `call-${number}`);

test("the slice's report puts denials first, draws the delegation and the timelines, and filters", async () => {
  const { page, file, texts, shows } = await openReport(storedRun());
  expect(statSync(file).mode & 0o077).toBe(0);
  expect((await texts("h2")).slice(0, 3)).toEqual(["Denials", "Approvals", "Delegation"]);
  expect(await texts("h1 .badge")).toEqual(["intact"]);
  await shows(idsIn("denials"), calls(3, 4, 7, 8, 9, 10));
  expect(await texts(".card .heading")).toEqual(["agent", "worker"]);
  expect(await page.locator(".edge").count()).toBe(4);
  expect(await texts(".lane button")).toEqual(["agent", "_services/fs", "agent/worker"]);
  expect(await page.locator(".lane rect.deny").count()).toBeGreaterThan(1);
  expect(await texts("#unused tbody tr")).toEqual([
    expect.stringMatching(/agent\/worker.*spare.*never used/),
  ]);

  await page.getByRole("button", { name: "agent/worker" }).click();
  await shows(idsIn("denials"), calls(7, 8, 9, 10));
  await page.selectOption("[name=op]", "read");
  await page.fill("[name=text]", "hello");
  await shows(idsIn("events"), calls(6, 10));
  await page.selectOption("[name=decision]", "allow");
  await shows(idsIn("events"), calls(6));
  await page.fill("[name=from]", "999");
  await shows(idsIn("events"), []);
  await page.getByRole("button", { name: "Clear" }).click();
  await shows(idsIn("denials"), calls(3, 4, 7, 8, 9, 10));
});

test("recorded markup stays text, and budgets, approvals and commands are shown", async () => {
  const markup = '</script><!--<script><img src=x onerror="alert(1)">\u202e';
  const { folder } = await succeed({
    args: markup,
    files: { "data/work/a": "a" },
    grants: {
      work: { service: "fs", ops: fileOps, scope: ["work", markup.slice(2)], budget: { calls: 8 } },
      careful: { service: "fs", ops: ["remove"], ask: ["remove"] },
    },
    main: async ({ handles: { work, careful, kernel }, args }) => {
      await codeOf(work.call("read", args));
      await work.call("create", "work/b", { text: args });
      await codeOf(careful.call("remove", "work/a"));
      await kernel.call(
        "exec",
        "echo",
        { args: [args] },
        { lend: { work: { from: work, ops: ["read", "list"], scope: ["work"] } } },
      );
    },
  });
  const { page, texts, shows } = await openReport(folder);
  expect(await texts("#denials code")).toEqual([markup.replace("\u202e", "\\u{202e}")]);
  expect(await page.locator("img, main script").count()).toBe(0);
  expect(await texts("#approvals tbody tr")).toEqual([
    expect.stringMatching(/remove work\/a.*rejected by kernel/),
  ]);
  expect(await texts("#budgets tbody td:nth-child(4)")).toEqual(["2 of 8"]);
  expect(await texts(".card .heading")).toEqual(["main", "its commands"]);
  await page.fill("[name=text]", "work/a");
  await shows(idsIn("events"), calls(3, 4));
  expect(await texts("#events .long .badge")).toEqual(["could read"]);
});

test("a tampered run still gets a report, which says so first", async () => {
  const folder = storedRun();
  editLines(join(folder, "out/agent/worker/transcript.jsonl"), (lines) => lines.splice(4, 1));
  expect((await audit(folder, "report", "out")).status).toBe(1);
  const { texts } = await openReport(folder);
  expect(await texts("header")).toEqual([
    expect.stringMatching(/tampered.*worker\/transcript.jsonl:5.*may be false/),
  ]);
});

test.each([
  ["key.pem", "is not a report"],
  ["out/report.html", "among the records"],
  ["missing/report.html", "ENOENT"],
])("a report is not written to %s", async (file, message) => {
  const folder = storedRun();
  writeFileSync(join(folder, "key.pem"), "mine");
  expect(await audit(folder, "report", "out", "--out", file)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
  expect(readFileSync(join(folder, "key.pem"), "utf8")).toBe("mine");
});

test("a run of 6,000 calls makes a small page, on which any call can be found", () => expectLargeReport(6));

test("a report lists what was changed, and counts no use of grants in records that do not verify", async () => {
  const folder = storedRun();
  await (await openReport(folder)).shows(idsIn("effects"), calls(11));
  editLines(join(folder, "out/agent/worker/transcript.jsonl"), (lines) => lines.splice(1, 1));
  const { texts, shows } = await openReport(folder);
  await shows("h1 .badge", ["tampered"]);
  expect((await texts(".grant")).join()).not.toMatch(/never used|\d call/);
});
