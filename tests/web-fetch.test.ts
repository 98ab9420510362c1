import { brotliCompressSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { succeed } from "./support/project.ts";
import { having } from "./support/tools.ts";
import { callWeb, grant, redirect, site, typed } from "./support/web.ts";

/** Fetches each route of a new site. A route's name is its label. */
async function fetchAll(routes, { args = {}, settings, op = "fetch" } = {}) {
  const server = await site(Object.fromEntries(Object.entries(routes).map(([name, to]) => [`/${name}`, to])));
  const calls = Object.keys(routes).map((name) => [name, ["web", op, `${server.url}/${name}`, args[name]]]);
  const run = await callWeb({ web: grant([server.host]) }, Object.fromEntries(calls), settings);
  return { ...run, ...run.value, server };
}

const fault = (code, words) => ({ code, message: having(words) });

test("a page becomes Markdown with absolute links, tables, code and TeX", async () => {
  const page = `<!doctype html><title>The &amp; title</title><base href="/docs/"><style>p { color: red }</style>
    <header>Banner</header><main><nav><a href="/">Home</a></nav><h1>Sums<a href="#sums">¶</a></h1><script>alert(1)</script>
    <p>See <a href="a_(b)?c=1">snake_case</a>, <a href="javascript:go()">this</a> and 10<sup>2</sup>.
    <img src="plot.png" alt="A plot"><img src="data:image/png;base64,AAAA"><p hidden>Unseen</p>
    <p><span class="katex"><math><semantics><mi>x</mi><annotation encoding="application/x-tex">\\sum_i x_i &lt; 1</annotation></semantics></math><span>drawn</span></span></p>
    <table><tr><th>Name<th>Value<tr><td>a|b<td><tr><td colspan=2><p>Both</p></table>
    <pre class="language-py"><span>if a:</span>\n    b()<br>c()</pre></main>`;
  const run = await fetchAll({ page, raw: page }, { args: { raw: { raw: true } } });
  const { url } = run.server;
  expect(run.page).toMatchObject({
    status: 200,
    type: "text/html",
    title: "The & title",
    url: `${url}/page`,
  });
  expect(run.page.text.split("\n\n")).toEqual([
    "# Sums",
    `See [snake_case](${url}/docs/a_%28b%29?c=1), this and 10^2. ![A plot](${url}/docs/plot.png)`,
    "$\\sum_i x_i < 1$",
    "| Name | Value |\n| --- | --- |\n| a\\|b |  |\n| Both ||",
    "```py\nif a:\n    b()\nc()\n```",
  ]);
  expect(run.raw.text).toBe(page);
});

test("an article loses the clutter around it, and a list of links is kept whole", async () => {
  const prose = `<p>${"A sentence, long enough to count as prose. ".repeat(20)}</p>`.repeat(4);
  const links = Array.from(
    { length: 200 },
    (_, index) => `<li><a href="/${index}">Chapter number ${index}</a>`,
  );
  const { article, index, empty } = await fetchAll({
    article: `<body><div class="sidebar"><a href="/ad">Buy now</a></div><div class="post">${prose}</div></body>`,
    index: `<p>${"An introduction, of some length. ".repeat(20)}</p><div class="menu"><ul>${links.join("")}</ul></div>`,
    empty: "<div id=app></div><script>start()</script>",
  });
  expect(article.text).toMatch(/^A sentence/);
  expect(article.text).not.toContain("Buy now");
  expect(index.text).toContain("Chapter number 199");
  expect(empty).toMatchObject({ code: "ok", text: "" });
});

test("text is decoded by its mark, its header or its markup, and what is not text is said to be binary", async () => {
  const bytes = (hex) => Buffer.from(hex, "hex");
  const run = await fetchAll({
    header: typed('text/plain; charset="Shift_JIS"', bytes("93fa967b")),
    meta: typed("text/html", Buffer.concat([Buffer.from("<meta charset=koi8-r><p>"), bytes("c4c1")])),
    mark: typed("text/plain; charset=latin1", bytes("fffee900")),
    guess: typed("text/plain; charset=nonsense", bytes("93e994")),
    json: typed("application/json", gzipSync('{"é":"<b>"}'), { "content-encoding": "gzip" }),
    brotli: typed("text/plain", brotliCompressSync("Small."), { "content-encoding": "br" }),
    untyped: typed("", "<html><b>Bold</b>"),
    damaged: typed("text/plain", "not gzip", { "content-encoding": "gzip" }),
    pdf: typed("text/html", "%PDF-1.4"),
    endless: (_, response) => void response.writeHead(200, { "content-type": "video/mp4" }).write("start"),
    missing: { status: 404, body: "<p>Gone." },
  });
  const texts = {
    header: "日本",
    meta: "да",
    mark: "é",
    guess: "“é”",
    json: '{"é":"<b>"}',
    brotli: "Small.",
    untyped: "**Bold**",
  };
  for (const [name, text] of Object.entries(texts)) expect.soft(run[name].text, name).toBe(text);
  expect(run.value).toMatchObject({
    damaged: fault("failed", "compressed reply is damaged"),
    pdf: { binary: true, type: "application/pdf", text: "" },
    endless: { binary: true, type: "video/mp4" },
    missing: { status: 404, text: "Gone." },
  });
});

test("a long text comes in parts that split no character", async () => {
  const text = typed("text/plain", "ab😀cd");
  const args = { first: { maxChars: 3 }, second: { offset: 2, maxChars: 4 }, past: { offset: 9 } };
  const { first, second, past } = await fetchAll({ first: text, second: text, past: text }, { args });
  expect([first, second, past].map(({ text, next, length }) => [text, next, length])).toEqual([
    ["ab", 2, 6],
    ["😀cd", undefined, 6],
    ["", undefined, 6],
  ]);
});

test("a redirect to a host, path or address that is not granted gets no request, and each hop taken is on record", async () => {
  const [granted, other] = [await site({ "*": "Arrived." }), await site({ "*": "Secret." })];
  const server = await site({
    "/on": redirect("b?x=1#part", 301),
    "/b": redirect(`${granted.url}/c`, 308),
    "/away": redirect(`${other.url}/d?y=2`),
    "/carved": redirect("/public/../%73ecret/e"),
    "/odd": redirect("/public%2f..%2fsecret"),
    "/archive": redirect(`${granted.url}/2020/http://a.test/`),
    "/file": redirect("file:///nothing"),
    "/login": redirect(`http://user:word@${granted.host}/`),
  });
  const at = (path, handle = "web", op = "fetch") => [handle, op, server.url + path];
  const { value, find } = await callWeb(
    {
      web: grant([server.host, granted.host], { except: [`${server.host}/secret`] }),
      wide: grant([server.host, "."]),
    },
    {
      ...Object.fromEntries(
        ["on", "away", "carved", "odd", "archive", "file", "login"].map((name) => [name, at(`/${name}`)]),
      ),
      download: at("/away", "web", "download"),
      unnamed: at("/away", "wide"),
      numeric: ["wide", "fetch", `http://0x7f.1:${other.port}/`],
      byName: ["wide", "fetch", `http://localhost:${other.port}/`],
    },
  );
  const away = { code: "denied", redirect: `${other.url}/d?y=2` };
  expect(value).toMatchObject({
    on: { text: "Arrived.", url: `${granted.url}/c` },
    away,
    download: away,
    unnamed: { ...away, message: having("not public (loopback)") },
    numeric: fault("denied", "not public"),
    byName: fault("denied", "not public"),
    carved: fault("denied", "leaves out"),
    odd: fault("denied", "needs the whole"),
    archive: { text: "Arrived." },
    file: fault("failed", "not an http or https URL"),
    login: fault("failed", "user name"),
  });
  expect(other.sockets.size).toBe(0);
  expect(granted.paths()).toEqual(["/c", "/2020/http://a.test/"]);
  expect(server.paths().filter((path) => path.includes("ecret"))).toEqual([]);
  expect(find("result").flatMap(({ reached = [] }) => reached)).toEqual([
    `${server.url}/b`,
    `${granted.url}/c`,
    `${granted.url}/`,
  ]);
});

test("narrowing a grant on everything to a private host does not make that host dialable", async () => {
  const server = await site({ "*": "Secret." });
  const { value } = await succeed({
    main: async ({ spawn, args }) =>
      (await spawn("child", { args, grants: { web: { from: "web", scope: [args] } } })).wait(),
    programs: { child: ({ handles, args }) => codeOf(handles.web.call("fetch", args)) },
    services: { web: { use: "web" } },
    grants: { web: grant(["."], { delegate: 1 }) },
    args: server.url,
  });
  expect([value, server.sockets.size]).toEqual(["denied", 0]);
});

test("size, once decompressed, and the number of redirects are limited", async () => {
  const zipped = (size) => typed("text/plain", gzipSync("a".repeat(size)), { "content-encoding": "gzip" });
  const routes = {
    fits: zipped(1000),
    over: zipped(1001),
    bomb: zipped(30 << 20),
    two: redirect("/one"),
    one: redirect("/fits"),
    three: redirect("/two"),
  };
  for (const [op, limit] of [
    ["fetch", "maxPageBytes"],
    ["download", "maxDownloadBytes"],
  ]) {
    const { value } = await fetchAll(routes, { op, settings: { [limit]: 1000, maxRedirects: 2 } });
    expect(value).toMatchObject({
      fits: { code: "ok" },
      over: fault("limit", limit),
      bomb: fault("limit", limit),
      two: { code: "ok" },
      three: fault("limit", "maxRedirects"),
    });
  }
});

test("a reply that drips, never comes or breaks off is a failure, and not a short page", async () => {
  const { value } = await fetchAll(
    {
      silent: () => {},
      drip(_, response) {
        const timer = setInterval(() => response.write("a"), 20);
        setTimeout(() => response.end(), 20_000).unref();
        response.on("close", () => clearInterval(timer));
      },
    },
    { settings: { fetchTimeoutMs: 300 } },
  );
  const late = fault("timeout", "fetchTimeoutMs");
  expect(value).toMatchObject({ silent: late, drip: late });
  const { short } = await fetchAll({
    short: (_, response) =>
      void response.writeHead(200, { "content-length": 99 }).write("a", () => response.destroy()),
  });
  expect(short).toMatchObject(fault("failed", "closed the connection early"));
});

test("a page that is costly to convert delays no other, and is ended at its limit", async () => {
  // Left alone, it ends within a minute.
  const costly = `${"<div>a".repeat(600)}${"<p>Some words, here. ".repeat(10_000)}`;
  const server = await site({ "/costly": costly, "/plain": "<p>Plain." });
  const { value } = await succeed({
    main: async ({ handles, args }) => {
      const leaving = new AbortController();
      const costly = codeOf(handles.web.call("fetch", `${args}/costly`, {}, { signal: leaving.signal }));
      const fetchPlain = async () => (await handles.web.call("fetch", `${args}/plain`)).text;
      const others = [await fetchPlain(), await fetchPlain()];
      leaving.abort();
      return [...others, await costly];
    },
    services: { web: { use: "web", convertTimeoutMs: 60_000 } },
    grants: { web: grant([server.host]) },
    args: server.url,
  });
  expect(value).toEqual(["Plain.", "Plain.", "cancelled"]);
  const hurried = await fetchAll({ costly }, { settings: { convertTimeoutMs: 200 } });
  expect(hurried.costly).toMatchObject(fault("limit", "200 ms. Fetch it with raw"));
});
