import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { project, temporaryFolder } from "./support/project.ts";
import { having } from "./support/tools.ts";
import { callWeb, grant, makeCalls, redirect, site, typed } from "./support/web.ts";

const key = "sk_live_0123456789";
const env = { SITE_KEY: key };
const struck = "*".repeat(key.length);
const json = (value, status = 200) => ({ ...typed("application/json", JSON.stringify(value)), status });

test("a credential goes to its own host alone, and is in no reply, error or record", async () => {
  const other = await site({ "*": "Other." });
  const server = await site({
    "/echo": ({ headers }) => typed("text/plain", headers.authorization, { "x-echo": headers.authorization }),
    "/zipped": typed("text/plain", gzipSync(key), { "content-encoding": "gzip" }),
    "/entities": "<title>KEY</title><p>KEY".replaceAll("KEY", key.replace("s", "&#115;")),
    "/wide": typed("text/plain; charset=utf-16le", Buffer.from(key, "utf16le")),
    "/error": typed("text/plain", "a", { "content-encoding": key }),
    "/away": redirect(`${other.url}/?key=${key}`),
  });
  const at = (op, path, args) => ["web", op, server.url + path, args];
  const { value, records, stderr } = await callWeb(
    { web: grant([server.host, other.host]) },
    {
      ...Object.fromEntries(
        ["echo", "entities", "wide", "error", "away"].map((name) => [name, at("fetch", `/${name}`)]),
      ),
      request: at("request", "/echo", { headers: [["Authorization", "Mine"]] }),
      zipped: at("request", "/zipped"),
      download: at("download", "/echo"),
    },
    { credentials: { [server.url]: { keyEnv: "SITE_KEY" }, [other.host]: { keyEnv: "SITE_KEY" } } },
    { env },
  );
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(Array(8).fill(`Bearer ${key}`));
  expect(value).toMatchObject({
    echo: { text: `Bearer ${struck}` },
    request: { body: `Bearer ${struck}` },
    zipped: { body: struck },
    entities: { text: struck },
    error: { code: "failed" },
    away: { text: "Other." },
  });
  expect(JSON.stringify([value, records, stderr, other.requests])).not.toContain(key.slice(1));
});

test("a credential goes over https only once the certificate is trusted, and is for that name", async () => {
  const folder = temporaryFolder();
  const [secret, cert] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", [...request.split(" "), "-keyout", secret, "-out", cert], { stdio: "pipe" });
  const tls = { key: readFileSync(secret), cert: readFileSync(cert) };
  const server = await site({ "*": "Safe." }, (answer) => createServer(tls, answer));
  const hosts = [`localhost:${server.port}`, server.host];
  const run = async (NODE_EXTRA_CA_CERTS) => {
    const credentials = Object.fromEntries(
      hosts.map((host) => [host, { header: "X-Key", keyFile: "site.key" }]),
    );
    const calls = {
      named: ["web", "fetch", `https://${hosts[0]}`],
      numeric: ["web", "fetch", `https://${hosts[1]}`],
    };
    const options = { env: { NODE_EXTRA_CA_CERTS }, files: { "site.key": `${key}\n` } };
    return (await callWeb({ web: grant(hosts) }, calls, { credentials }, options)).value;
  };
  expect((await run("")).named.message).toContain("certificate is not trusted");
  expect(server.requests).toEqual([]);
  expect(await run(cert)).toMatchObject({
    named: { text: "Safe." },
    numeric: { code: "failed", message: having("does not match") },
  });
  expect(server.requests.map(({ headers }) => headers["x-key"])).toEqual([key]);
});

test("a credential or a back end that is incomplete is refused before the run", async () => {
  const web = { use: "web", credentials: { ".": { keyEnv: "SITE_KEY" } }, search: { use: "brave" } };
  const { status, stderr } = await project({ main: makeCalls, services: { web } }).start({ env }).ended;
  expect([status, stderr]).toEqual([2, expect.stringMatching(/Brave needs/)]);
  expect(stderr).toContain("write HOST");
});

/** The server's replies are by query. */
async function searchAll(use, path, replies, more) {
  const server = await site({ [path]: ({ url }) => replies[new URL(url, "http://x").searchParams.get("q")] });
  const calls = Object.keys(replies).map((query) => [
    query,
    ["web", "search", server.url + path, { query, count: 2 }],
  ]);
  const stray = ["web", "search", `${server.url}/other`, { query: "a" }];
  const settings = { search: { use, baseUrl: `${server.url}/base/`, ...more }, maxPageBytes: 1000 };
  const run = await callWeb(
    { web: grant([server.host]) },
    { ...Object.fromEntries(calls), stray },
    settings,
    { env },
  );
  expect(run.value.stray.code).toBe("denied");
  return { ...run, server };
}

test("SearXNG gives its first results, and its failures are not taken for an empty list", async () => {
  const result = (url) => ({ url, title: "A  title", content: "Some\nwords", engine: "e" });
  const { value, server } = await searchAll("searxng", "/base/search", {
    "a & b": json({
      results: [
        result(null),
        result("javascript:go()"),
        result("https://a.test/"),
        { url: "https://b.test/" },
        result("https://c.test/"),
      ],
    }),
    none: json({ results: [], unresponsive_engines: [] }),
    down: json({ results: [], unresponsive_engines: [["google", "timeout"]] }),
    long: json({ results: [], more: "x".repeat(1000) }),
    off: { status: 403 },
    page: "<html>Welcome",
    moved: redirect("https://elsewhere.test/search?q=moved"),
  });
  expect(server.paths()[0]).toBe("/base/search?q=a+%26+b&format=json");
  expect(value["a & b"].results).toEqual([
    { title: "A title", url: "https://a.test/", snippet: "Some words" },
    { title: "", url: "https://b.test/", snippet: "" },
  ]);
  expect(value).toMatchObject({
    none: { results: [] },
    down: { message: having("google: timeout") },
    long: { code: "limit" },
    off: { message: having("search.formats") },
    page: { message: having("does not answer as SearXNG") },
    moved: { message: having("leads to https://elsewhere.test/search") },
  });
});

test("Brave gets its key, and gives results without markup", async () => {
  const results = [
    { title: "Q&amp;A", url: "https://a.test/", description: "It&#x27;s <strong>here</strong>" },
  ];
  const { value, server, records } = await searchAll(
    "brave",
    "/base/res/v1/web/search",
    {
      found: json({ type: "search", web: { results } }),
      none: json({ type: "search" }),
      key: json({ error: { code: "SUBSCRIPTION_TOKEN_INVALID" } }, 422),
      busy: json({}, 429),
      marked: json({
        type: "search",
        web: { results: [{ ...results[0], title: key.replace("_", "<strong>_") }] },
      }),
      echo: json({ detail: `Not for ${key}` }, 402),
    },
    { keyEnv: "SITE_KEY" },
  );
  expect(server.requests[0]).toMatchObject({
    url: having("?q=found&count=2"),
    headers: { "x-subscription-token": key },
  });
  expect(value).toMatchObject({
    found: { results: [{ title: "Q&A", url: "https://a.test/", snippet: "It's here" }] },
    none: { results: [] },
    key: { message: having("Check the key") },
    marked: { results: [{ title: struck }] },
    busy: { message: having("Try later") },
    echo: { message: having(`Not for ${struck}`) },
  });
  expect(JSON.stringify(records)).not.toContain(key);
});
