import { createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { requireDialable, specialRange } from "../services/web/addresses.ts";
import { createStriker, credentialFor } from "../services/web/credentials.ts";
import { dial } from "../services/web/dial.ts";
import { requireWholeOrigin } from "../services/web/scope.ts";
import { createVisitor } from "../services/web/visit.ts";
import { listen } from "./support/web.ts";

// These are only ever classified. Nothing here dials them.
const special = [
  ...["127.0.0.1", "127.255.0.9", "0.0.0.0", "10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1"],
  ...["169.254.0.1", "100.64.0.1", "192.0.0.1", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"],
  ...[
    "::",
    "::1",
    "fe80::1",
    "fe80::1%eth0",
    "fc00::1",
    "fd12::1",
    "fec0::1",
    "ff02::1",
    "2001:db8::1",
    "100::1",
  ],
  ...["::ffff:127.0.0.1", "::ffff:a00:1", "::ffff:0:a00:1", "::7f00:1", "::10.0.0.1"],
  ...["64:ff9b::10.0.0.1", "64:ff9b::7f00:1", "64:ff9b:1::808:808", "2002:7f00:1::", "2001::1", "nonsense"],
];
const ordinary = [
  "93.184.215.14",
  "172.15.255.255",
  "172.32.0.0",
  "100.128.0.0",
  "2606:2800::1",
  "64:ff9b::5db8:d70e",
];

test("every special range is known, in each way that IPv6 can spell it", () => {
  expect(special.filter((address) => !specialRange(address))).toEqual([]);
  expect(ordinary.filter(specialRange)).toEqual([]);
});

test("a special address is allowed only if the root grant names its host and covers the target", () => {
  const allows = (rootScope, addresses = ["10.0.0.1"], allowPrivate = false) => {
    try {
      return requireDialable("https://a.example.test/docs/x", addresses, { rootScope, allowPrivate }) ?? true;
    } catch ({ code }) {
      return code;
    }
  };
  for (const entry of ["a.example.test", "https://a.example.test/docs"])
    expect(allows([".", entry])).toBe(true);
  const others = ["a.example.test:8443", "http://a.example.test", "a.example.test/other", "example.test"];
  for (const entry of [".", "*.example.test", "https://*.example.test", ...others])
    expect(allows([".", entry]), entry).toBe("denied");
  expect(allows(undefined)).toBe("denied");
  expect(allows(["."], ordinary)).toBe(true);
  expect(allows(["."], [...ordinary, "::1"])).toBe("denied");
  expect(allows(["."], special, true)).toBe(true);
});

test("a name is resolved once, and the address that was checked is the one dialled", async () => {
  const server = await listen(createServer((socket) => socket.end("Here.")));
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  const resolve = vi
    .fn()
    .mockResolvedValueOnce([{ address: "127.0.0.1", family: 4 }])
    .mockResolvedValue([]);
  const route = { resolve, signal: ending.signal, rootScope: [`site.test:${server.port}`] };
  const socket = await dial(`http://site.test:${server.port}/`, route);
  expect(String(await socket.toArray())).toBe("Here.");
  expect(resolve.mock.calls).toEqual([["site.test"]]);
});

test("a name under a wildcard that resolves to loopback gets no connection", async () => {
  const server = await listen(createServer());
  for (const found of [
    { address: "127.0.0.1", family: 4 },
    { address: "::ffff:127.0.0.1", family: 6 },
  ]) {
    const route = {
      resolve: async () => [found],
      signal: new AbortController().signal,
      rootScope: [`*.site.test:${server.port}`],
    };
    await expect(dial(`http://a.site.test:${server.port}/`, route)).rejects.toMatchObject({ code: "denied" });
  }
  expect(server.sockets.size).toBe(0);
});

test("an entry in publicOnly reaches no private address, though it names its host", async () => {
  const { host, url, sockets } = await listen(createServer());
  const visiting = createVisitor(undefined, new Map(), createStriker([]));
  const call = { target: `${url}/`, rootScope: [host], signal: new AbortController().signal };
  const dialling = (publicOnly) =>
    visiting({ ...call, settings: { publicOnly } }, "fetchTimeoutMs", (visit) => dial(call.target, visit));
  await expect(dialling([`${host}/`])).rejects.toMatchObject({ code: "denied" });
  expect(sockets.size).toBe(0);
  await dialling(["other.test"]);
});

test("a resolver that never answers does not hold up a cancellation", async () => {
  const ending = new AbortController();
  const dialling = dial("http://site.test/", { resolve: () => new Promise(() => {}), signal: ending.signal });
  ending.abort(new Error("Enough."));
  await expect(dialling).rejects.toThrow("Enough.");
});

test("an except counts against an origin if it is on the same host and port", () => {
  const check = (entry) => () =>
    requireWholeOrigin("https://a.site.test/", { scope: ["."], except: [entry] });
  for (const entry of ["a.site.test/x", "*.site.test/x", "http://a.site.test:443/x", "a.site.test:443/x"])
    expect(check(entry), entry).toThrow("needs the whole");
  for (const entry of ["http://a.site.test/x", "a.site.test:8443", "b.site.test", "*.a.site.test"])
    expect(check(entry), entry).not.toThrow();
});

test("the narrowest credential is chosen, and none for plain http unless its entry says so", () => {
  const credentials = {
    "*.site.test": { keyEnv: "K" },
    "a.site.test": { keyEnv: "K", header: "X-Key" },
    "a.site.test/v2": { keyEnv: "K", prefix: "token " },
    "http://plain.test": { keyEnv: "K" },
  };
  const keys = new Map(Object.keys(credentials).map((name, index) => [name, `key${index}`]));
  const at = (target) => credentialFor(target, { credentials }, keys)?.join(": ");
  expect(at("https://b.site.test/")).toBe("authorization: Bearer key0");
  expect(at("https://a.site.test/v22")).toBe("x-key: key1");
  expect(at("https://a.site.test/v2/x")).toBe("authorization: token key2");
  expect(at("http://plain.test/")).toBe("authorization: Bearer key3");
  for (const target of [
    "http://a.site.test/",
    "http://a.site.test:443/",
    "https://a.site.test:8443/",
    "https://site.test/",
  ])
    expect(at(target), target).toBeUndefined();
});

test("a key is struck out wherever the chunks are cut, and nothing else changes", async () => {
  const bytes = Buffer.from("é se/cret se%2Fcret se\\/cret se/cre");
  for (let cut = 0; cut <= bytes.length; cut++) {
    const parts = await Array.fromAsync(
      createStriker(["se/cret"]).bytes([bytes.subarray(0, cut), bytes.subarray(cut)]),
    );
    expect(String(Buffer.concat(parts))).toBe("é ******* ********* ******** se/cre");
  }
});

test("what a stream holds back does not tell whether it begins a key, and a whole line is not held", async () => {
  const first = async (text) =>
    String(
      (
        await createStriker(["secret"])
          .bytes([Buffer.from(text), Buffer.from("!")])
          .next()
      ).value,
    );
  expect([await first("a sec"), await first("a xyz"), await first("a sec\n")]).toEqual([
    "a ",
    "a ",
    "a sec\n",
  ]);
});
