/** What stands around a tool of the user's: its `fetch`, and the striking out of its variables. */
import { expect, test } from "vitest";
import { fetchFor } from "../services/tool/fetch.ts";
import { secretsIn } from "../services/tool/secrets.ts";
import { succeed } from "./support/project.ts";

/** A `fetch` whose handle is a stand-in, so nothing is dialled. `locationOf` says where a target redirects. */
function fetching(locationOf, variables = {}, isLent = false) {
  const calls = [];
  const web = {
    async *stream(_, target, args, { input }) {
      calls.push({ target, args, headers: [...input][0].headers.map(([name]) => name) });
      const location = calls.length < 50 && locationOf(target);
      yield { status: location ? 307 : 200, headers: location ? [["location", location]] : [] };
    },
  };
  const call = { handles: { web }, lent: isLent ? { web } : {}, signal: new AbortController().signal };
  return { calls, fetch: fetchFor(() => call, secretsIn(variables)) };
}

test("a redirect to another origin carries no header that could hold a key", async () => {
  const next = { "https://a.test/": "/near", "https://a.test/near": "http://a.test/far" };
  const { fetch, calls } = fetching((target) => next[target]);
  await fetch("https://a.test/", { headers: { accept: "text/plain", "x-key": "k" } });
  expect(calls.map(({ headers }) => headers)).toEqual([["accept", "x-key"], ["accept", "x-key"], ["accept"]]);
});

test("a tool with no hosts sends nothing through a caller's loan named web", async () => {
  const { fetch, calls } = fetching(() => undefined, {}, true);
  await expect(fetch("https://a.test/", { headers: { "x-key": "k" } })).rejects.toThrow("has no hosts");
  expect(calls).toEqual([]);
});

test("ten redirects are followed, and no more", async () => {
  const { fetch, calls } = fetching(() => "/again");
  await expect(fetch("https://a.test/")).rejects.toThrow("redirects more often");
  expect(calls).toHaveLength(11);
});

test("a key in a query is off the record, however the query was written", async () => {
  const KEY = "aB3~x/y+z=(0123 456)";
  const { fetch, calls } = fetching(() => undefined, { KEY });
  for (const query of [`k=${KEY}`, `k=${encodeURIComponent(KEY)}`, new URLSearchParams({ k: KEY })])
    await fetch(`https://a.test/?${query}`);
  expect(calls.map(({ args }) => args.query)).toEqual(Array(3).fill("k=[KEY]"));
});

test.each([
  [
    "begins with another",
    { BASE: "https://a.test/hooks", HOOK: "https://a.test/hooks/s3cret" },
    "to https://a.test/hooks/s3cret",
    "to [HOOK]",
  ],
  ["is a number", { ID: "123456789012" }, { id: 123456789012, n: 1 }, { id: "[ID]", n: 1 }],
  ["is quoted as JSON", { PEM: "first line\nsecond" }, '{"pem":"first line\\nsecond"}', '{"pem":"[PEM]"}'],
  ["is a key", { KEY: "twelve chars" }, [{ "twelve chars": null }], [{ "[KEY]": null }]],
  ["is short", { KEY: "eleven char" }, "eleven char", "eleven char"],
])("striking out a value that %s", (_, variables, said, expected) => {
  expect(secretsIn(variables).struckOut(said)).toEqual(expected);
});

test("an error that ends the tool's process is recorded without its key", async () => {
  const code = () => ({
    targets: "name",
    ops: {
      crash: {
        run() {
          setTimeout(() => {
            throw new Error(`bad key ${process.env.PROBE_KEY}`);
          });
          return sleep(20_000);
        },
      },
    },
  });
  const { records, stderr } = await succeed(
    {
      services: { tool: { code, as: "tool", env: ["PROBE_KEY"] } },
      grants: { tool: { service: "tool", ops: ["crash"] } },
      main: ({ handles }) => codeOf(handles.tool.call("crash")),
    },
    { env: { PROBE_KEY: "probe-key-5f1d8c0a9b" } },
  );
  expect(JSON.stringify(records)).toContain("bad key [PROBE_KEY]");
  expect(JSON.stringify([records, stderr])).not.toContain("5f1d8c0a9b");
});
