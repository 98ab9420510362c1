import { expect, test } from "vitest";
import { openConsole } from "../support/console.ts";
import { hosted } from "../support/server.ts";

test("/docs works under its policy with no other host, calls the API with a token, and stores nothing", async () => {
  const server = await hosted();
  const { page, context, button } = await openConsole(server, undefined, { route: "docs?url=/healthz" });
  await button("Authorize").click();
  await page.locator(".auth-container input").fill(server.operator.token);
  await page.locator(".auth-container button[type=submit]").click();
  await button("Close", page.locator(".auth-container")).click();
  await page.locator('[data-path="/api/v1/me"]').click();
  await button("Try it out").click();
  await button("Execute").click();
  await page.locator(".live-responses-table", { hasText: '"role": "operator"' }).waitFor();
  expect(await context.storageState()).toEqual({ cookies: [], origins: [] });
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});
