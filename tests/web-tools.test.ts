import { expect, test } from "vitest";
import { toolsIn } from "./support/chat.ts";
import { lines, pdfOf } from "./support/pdf.ts";
import { calling, converse, failure, having, tryTools } from "./support/tools.ts";
import { redirect, site, typed } from "./support/web.ts";

const paper = pdfOf([lines("One"), lines("Two"), ""], { info: "/Title (On sums)" });
const fetching = (url, more) => ["web_fetch", { url, ...more }];
const lacks = (grant) => having(`The missing grant is "${grant}"`);

async function sites() {
  const common = { "/a.pdf": typed("application/pdf", paper), "/": "<title>Home</title><p>Welcome." };
  const [second, closed] = [await site(common), await site(common)];
  const results = [{ title: "A result", url: "https://a.test/", content: "Words." }];
  const first = await site({
    ...common,
    "/long": typed("text/plain", `${"A line of text.\n".repeat(2500)}The end.`),
    "/search": typed("application/json", JSON.stringify({ results })),
    "/second": redirect(second.url),
    "/second.pdf": redirect(`${second.url}/a.pdf`),
    "/closed": redirect(closed.url),
    "/closed.pdf": redirect(`${closed.url}/a.pdf`),
  });
  const settings = {
    grants: { hosts: [first.host], fetch: [second.host] },
    web: { search: { use: "searxng", baseUrl: first.url } },
  };
  return { first, second, closed, settings };
}

test("the tools read pages and PDFs, follow a redirect from one grant to another, and name a missing grant", async () => {
  const { first, second, closed, settings } = await sites();
  const { said } = await tryTools(
    {
      page: fetching(`${first.url.toUpperCase()}#top`),
      gone: fetching(`${first.url}/gone`),
      long: fetching(`${first.url}/long`),
      rest: fetching(`${first.url}/long`, { offset: 40_000 }),
      pdf: fetching(`${first.url}/a.pdf`),
      onward: fetching(`${first.url}/second`),
      led: fetching(`${first.url}/closed`),
      direct: fetching(closed.url),
      nonsense: fetching("file:///nothing"),
      search: ["web_search", { query: "sums" }],
      local: ["read_pdf", { source: "a.pdf" }],
      secret: ["read_pdf", { source: "../b.pdf" }],
      remote: ["read_pdf", { source: `${first.url}/second.pdf`, pages: 2 }],
      ledPdf: ["read_pdf", { source: `${first.url}/closed.pdf` }],
    },
    {
      settings,
      files: { "a.pdf": paper },
      outside: { "b.pdf": paper },
    },
  );
  expect(said).toMatchObject({
    page: `[Home | ${first.url}/]\nWelcome.`,
    gone: `[Status 404 | ${first.url}/gone]\nNo such page.`,
    long: expect.stringMatching(/text\.\n\n\[It has 40008 characters\. Read on with offset \d+\.\]$/),
    rest: `[${first.url}/long]\nThe end.`,
    pdf: failure("invalid", "Use read_pdf"),
    onward: `[Home | ${second.url}/]\nWelcome.`,
    led: lacks(`fetch ${closed.host}`),
    direct: lacks(`fetch ${closed.host}`),
    nonsense: failure("invalid", "not an http or https URL"),
    search: "A result\nhttps://a.test/\nWords.",
    local: "[On sums | 3 pages]\n[Page 1]\nOne\n[Page 2]\nTwo\n[Page 3: blank, or scanned]",
    secret: failure("denied"),
    remote: "[On sums | 3 pages]\n[Page 2]\nTwo",
    ledPdf: lacks(`fetch ${closed.host}`),
  });
  expect(said.long).not.toContain("left out");
  expect(said.led).toContain(`redirects to ${closed.url}`);
  expect(closed.sockets.size).toBe(0);
});

test("run_code has the same tools, in an isolate", async () => {
  const { first, settings } = await sites();
  const code = `
    const pages = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => tools.web_fetch({ url: "${first.url}/second?é=" + n })));
    const { results } = await tools.web_search({ query: "sums" });
    const remote = await tools.read_pdf({ source: "${first.url}/a.pdf" });
    const local = await tools.read_pdf({ source: "a.pdf", pages: "2" });
    return [pages[5].text, results[0].title, remote.pageCount, local.pages[0].text].join();`;
  const { said } = await tryTools({ code: ["run_code", { code }] }, { settings, files: { "a.pdf": paper } });
  expect(said.code).toContain("Welcome.,A result,3,Two");
});

test("a person's grant of a host brings the tool, reaches that private address alone, and can be revoked", async () => {
  const { first, closed } = await sites();
  const turn = (label) => [
    calling({ [label]: fetching(first.url), [`${label}-other`]: fetching(closed.url) }),
    "Done.",
  ];
  const labels = ["before", "all", "granted", "revoked", "again"];
  const { conversation, said, bodies } = await converse(labels.flatMap(turn));
  await conversation.send("Go.");
  expect(toolsIn(bodies()[0])).not.toContain("web_fetch");
  await conversation.grant("fetch .");
  await conversation.send("Go.");
  expect(toolsIn(bodies().at(-1))).toContain("web_fetch");
  const name = await conversation.grant(`fetch ${first.host}`);
  await conversation.send("Go.");
  conversation.revoke(name);
  await conversation.send("Go.");
  await conversation.grant(`host ${first.url}`);
  await conversation.send("Go.");

  expect(said()).toMatchObject({
    before: lacks(`fetch ${first.host}`),
    all: failure("denied", "not public"),
    granted: having("Welcome."),
    "granted-other": lacks(`fetch ${closed.host}`),
    revoked: lacks(`fetch ${first.host}`),
    again: having("Welcome."),
  });
  expect([first.requests.length, closed.sockets.size]).toEqual([2, 0]);
  expect(
    conversation
      .status()
      .grants.slice(-3)
      .map(({ terms }) => terms),
  ).toEqual([
    expect.any(String),
    "fetch, download on everything",
    `fetch, download, request, connect on ${first.url}`,
  ]);
  await expect(conversation.grant("host not a host")).rejects.toThrow("Write HOST");
});

test("behind ask, a fetch with nobody to approve it makes no request", async () => {
  const { first, settings } = await sites();
  const { said } = await tryTools(
    { page: fetching(first.url), pdf: ["read_pdf", { source: `${first.url}/a.pdf` }] },
    { settings: { ...settings, ask: { web: ["all"] } } },
  );
  expect(said).toEqual({ page: failure("rejected"), pdf: failure("rejected") });
  expect(first.sockets.size).toBe(0);
});
