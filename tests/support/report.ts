/** A run's report, in Chromium. */
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { auditJson } from "./audit.ts";
import { launchChromium } from "./console.ts";
import { nucleus, project } from "./project.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Fails the test if the page has an error, opens a dialog or asks for anything but itself. */
export async function openReport(folder) {
  const { file } = await auditJson(folder, "report", "out");
  const page = await browser.newPage();
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("dialog", (dialog) => trouble.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => request.isNavigationRequest() || trouble.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(trouble).toEqual([]);
  });
  await page.goto(pathToFileURL(file).href);
  const texts = (selector) => page.locator(selector).allTextContents();
  const shows = (selector, expected) =>
    expect.poll(() => texts(selector), { timeout: 30_000 }).toEqual(expected);
  return { page, file, texts, shows };
}

/** Each worker makes 1,000 calls. The page must stay small, and find one of them. */
export async function expectLargeReport(workers) {
  const { folder } = project({
    grants: { work: { service: "fs", ops: ["stat"], delegate: 1 } },
    programs: {
      child: {
        isolation: "isolate",
        code: async ({ handles, args }) => {
          for (let round = 0; round < 10; round++)
            await Promise.all(
              Array.from({ length: 100 }, (_, index) =>
                codeOf(handles.work.call("stat", `${args}/${round}/${index}.txt`)),
              ),
            );
        },
      },
    },
    args: workers,
    main: async ({ spawn, args, handles: { work } }) => {
      for (let index = 0; index < args; index++)
        await (
          await spawn("child", { args: index, grants: { work: { from: work, except: [`${index}/0`] } } })
        ).wait();
    },
  });
  expect((await nucleus(folder, ["run", "--quiet", "config.json"]).ended).status).toBe(0);
  const { page, texts, shows } = await openReport(folder);
  expect(await texts("header dd")).toEqual(
    [1001 * workers, 100 * workers, 0, workers + 2].map((count) => count.toLocaleString("en")),
  );
  expect(await page.locator("*").count()).toBeLessThan(5000);
  await page.fill("[name=text]", `${workers - 1}/9/99.txt`);
  await shows("#events tbody td:nth-child(2)", [`main/child-${workers}`]);
}
