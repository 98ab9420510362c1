import { expect, test } from "vitest";
import { openConsole } from "../support/console.ts";
import { writeFiles } from "../support/project.ts";
import { hostedProject } from "../support/runs.ts";

test("the console draws formulas, tables and files up to its limits, and past them says or shows less", async () => {
  const { server, member } = await hostedProject([]);
  const { page, go, shows, texts } = await openConsole(server, member, { route: "#/projects/alpha" });
  const formula = (length) => `$$\\text{${"x".repeat(length - 7)}}$$`;
  const table = (columns, rows) =>
    `${"|a".repeat(columns)}|\n${"|-".repeat(columns)}|\n${"|b|\n".repeat(rows)}`;
  for (const [text, selector] of [
    [formula(4000), ".katex"],
    [formula(4001), ".unset"],
    [`$x$\n\n${table(40, 100)}`, "table"],
    [`$x$\n\n${table(40, 101)}`, "pre"],
  ]) {
    await page.getByLabel("First message").fill(text);
    await page.locator(`.preview ${selector}`).waitFor();
  }

  const files = {
    lines: ["x\n".repeat(10_000), 10_000, 0],
    "more-lines": ["x\n".repeat(10_001), 10_000, 1],
    bytes: [`${"x".repeat(1023)}\n`.repeat(512), 512, 0],
    "more-bytes": [`${`${"x".repeat(1023)}\n`.repeat(512)}y`, 512, 1],
  };
  for (const [name, [content, lines, notices]] of Object.entries(files)) {
    writeFiles(server.filesOf("alpha"), { [name]: content });
    await go("#/projects/alpha/files");
    await shows(".source", []);
    await page.getByRole("link", { name, exact: true }).click();
    await page.locator(".source").waitFor();
    expect([await page.locator(".source li").count(), (await texts(".notice")).length]).toEqual([
      lines,
      notices,
    ]);
  }

  await go("#/projects/alpha/changes");
  expect(await page.locator(".diff .added .sign").first().textContent()).toBe("+");
  await go("#/projects/alpha/policy");
  await page.getByText("may approve the calls of their own runs").waitFor();
});
