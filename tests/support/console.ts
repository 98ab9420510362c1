/** Chromium, and the console of a `hosted()` server in it. */
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { findTool } from "../../runtime/host.ts";

export function launchChromium() {
  const executablePath =
    process.env.CHROMIUM ??
    ["chromium", "chromium-browser", "google-chrome"].map((name) => findTool(name)).find(Boolean);
  if (!executablePath)
    throw new Error("These tests need Chromium: apt install chromium, or set CHROMIUM to its path.");
  return chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

let launched: ReturnType<typeof launchChromium> | undefined;
afterAll(async () => (await launched)?.close());

/**
 * Opens `route` and signs in as `client`, if there is one. The test fails on an error in the page, a breach of its
 * policy, a dialog, a request to another origin, or a failed request that is not `expected`. Those are patterns for its
 * status or network error, and then its address.
 * Other options, such as `viewport` and `colorScheme`, are Playwright's.
 */
export async function openConsole(server, client, { route = "#/", expected = [], ...options } = {}) {
  launched ??= launchChromium();
  const context = await (await launched).newContext({ viewport: { width: 1280, height: 860 }, ...options });
  const page = await context.newPage();
  const { origin } = new URL(server.url);
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.stack));
  page.on("dialog", (dialog) => trouble.push("a dialog") && dialog.dismiss());
  page.on("console", (message) => {
    const text = `${message.text()} ${message.location().url}`;
    const foreseen = text.startsWith("Failed to load") && expected.some((cause) => text.match(cause));
    if (message.type() === "error" && !foreseen) trouble.push(text);
  });
  context.on("request", (request) => new URL(request.url()).origin === origin || trouble.push(request.url()));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) =>
      console.error(`${violatedDirective} blocked ${blockedURI}`),
    ),
  );
  onTestFinished(async () => {
    const seen = [...trouble];
    await context.close();
    expect(seen).toEqual([]);
  });

  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const texts = (selector) => page.locator(selector).allTextContents();
  const soon = (read, message) => expect.poll(read, { timeout: 30_000, message });
  const tab = {
    ...{ page, context, button, texts, soon },
    link: (name, within = page) => within.getByRole("link", { name, exact: true }),
    /** Waits until the texts of all that match are these. */
    shows: (selector, wanted) => soon(() => texts(selector)).toEqual(wanted),
    /** Goes there without a reload, which would sign out. */
    go: (hash) => page.evaluate((to) => location.assign(to), hash),
    async signIn({ token }) {
      await page.getByLabel("Token").fill(token);
      await button("Sign in").click();
      await page.locator(".frame").waitFor();
    },
    /** Clicks it, and gives what the browser saved. */
    async downloaded(locator) {
      const [download] = await Promise.all([page.waitForEvent("download"), locator.click()]);
      return { name: download.suggestedFilename(), file: await download.path() };
    },
  };
  await page.goto(`${origin}/${route}`);
  if (client) await tab.signIn(client);
  return tab;
}
