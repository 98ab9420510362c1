import { createServer } from "node:net";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { having } from "./support/tools.ts";
import { callWeb, grant, listen, redirect, site, typed } from "./support/web.ts";

const run = async (...what) => (await callWeb(...what)).value;

test("a request is passed on as it is, but for the headers that could lead it elsewhere", async () => {
  const zipped = gzipSync("squeezed");
  const server = await site({
    "/moved": redirect("/else"),
    "/zipped": typed("text/plain", zipped, { "content-encoding": "gzip", "set-cookie": ["a=1", "b=2"] }),
    "*": ({ body }) => `got ${body}`,
  });
  const request = (path, ...rest) => ["web", "request", server.url + path, ...rest];
  const headers = Object.entries({ Host: "other.test", Upgrade: "h2c", "X-Mine": "1" });
  const said = await run(
    { web: grant([server.host]) },
    {
      streamed: request("/a", { method: "POST", query: "x=1 2#3", headers }, ["one ", "two"]),
      whole: request("/b", { method: "put", base64: btoa("all") }),
      sized: request("/c", { headers: [["Content-Length", "4"]] }, ["fo", "ur"]),
      moved: request("/moved"),
      zipped: request("/zipped"),
      head: request("/zipped", { method: "HEAD" }),
      trace: request("/", { method: "trace" }),
      connect: request("/", { method: "connect" }),
      length: request("/", { headers: [["content-length", "-1"]] }),
      inInput: request("/", { headInInput: true }, [{ headers: [["a", "b\r\nc: d"]] }]),
      split: request("/", { headers: [["a", "b\r\nc: d"]] }),
    },
  );
  expect(said).toMatchObject({
    streamed: { code: "ok", status: 200, body: "got one two" },
    whole: { body: "got all" },
    sized: { body: "got four" },
    moved: { status: 302, headers: expect.arrayContaining([["location", "/else"]]) },
    zipped: { body: zipped.toString("latin1"), headers: expect.arrayContaining([["set-cookie", "b=2"]]) },
    head: { code: "ok", body: "" },
    trace: { code: "invalid" },
    connect: { code: "invalid" },
    length: { code: "invalid" },
    inInput: { code: "invalid" },
    split: { code: "invalid" },
  });
  expect(server.paths()).toEqual(["/a?x=1%202%233", "/b", "/c", "/moved", "/zipped", "/zipped"]);
  expect(server.requests[0].headers).toEqual({
    ...{ host: server.host, "x-mine": "1" },
    ...{ "transfer-encoding": "chunked", connection: "close" },
  });
});

test("a body cannot carry a second request, and a path that no target spells needs the whole origin", async () => {
  const server = await site({ "*": "Here." });
  const second = "GET /secret HTTP/1.1\r\nHost: x\r\n\r\n";
  const odd = { path: "/@scope%2fname" };
  const said = await run(
    { all: grant([server.host]), most: grant([server.host], { except: [`${server.host}/secret`] }) },
    {
      long: ["most", "request", `${server.url}/a`, { headers: [["content-length", "0"]] }, [second]],
      short: ["most", "request", `${server.url}/a`, { headers: [["content-length", "9"]] }, ["a"]],
      unframed: ["most", "request", `${server.url}/a`, {}, [second]],
      odd: ["all", "request", server.url, odd],
      carved: ["most", "request", server.url, odd],
      below: ["all", "request", `${server.url}/a`, odd],
    },
  );
  expect(said).toMatchObject({
    long: { code: "invalid", message: having("content-length") },
    short: { code: "invalid" },
    unframed: { code: "ok" },
    odd: { code: "ok" },
    carved: { code: "denied" },
    below: { code: "invalid" },
  });
  expect(server.paths().filter((path) => path !== "/a")).toEqual([odd.path]);
});

test("a tunnel carries bytes both ways, half-closes, and needs the whole origin under either scheme", async () => {
  const server = await listen(
    createServer({ allowHalfOpen: true }, (socket) => {
      let heard = "";
      socket.on("data", (bytes) => (heard += bytes)).on("end", () => socket.end(heard.toUpperCase()));
    }),
  );
  const { host } = server;
  const tunnel = (handle, path = "", input = ["one ", "two"]) => [
    handle,
    "connect",
    `https://${host}${path}`,
    {},
    input,
  ];
  const refused = {
    part: grant([`${host}/public`]),
    carved: grant([host], { except: [`https://${host}/secret`] }),
    schemeless: grant([host], { except: [`${host}/secret`] }),
    plain: grant([host], { except: [`http://${host}/secret`] }),
    unnamed: grant(["."]),
    asking: grant([host], { ask: ["connect"] }),
  };
  const said = await run(
    { ...refused, web: grant([host], { except: ["127.0.0.1:1/secret"] }) },
    {
      ...Object.fromEntries(Object.keys(refused).map((name) => [name, tunnel(name)])),
      open: tunnel("web"),
      path: tunnel("part", "/public"),
      junk: tunnel("web", "", [{ text: "a" }]),
    },
  );
  expect(said.open).toEqual({ code: "ok", connected: true, body: "ONE TWO", sent: 7, received: 7 });
  for (const name of Object.keys(refused)) expect(said[name], name).toMatchObject({ code: "denied" });
  expect(said.asking.message).toContain("needs approval");
  expect([said.path.code, said.junk.code]).toEqual(["invalid", "invalid"]);
  expect(server.sockets.size).toBe(2);
});

test("a silent server ends a request and a tunnel, and a dead one is named", async () => {
  const silent = await listen(createServer({ allowHalfOpen: true }));
  const rude = await listen(createServer((socket) => socket.resume().end("Not HTTP.\r\n\r\n")));
  const said = await run(
    { web: grant([silent.host, rude.host]) },
    { request: ["web", "request", silent.url], tunnel: ["web", "connect", silent.url] },
    { idleTimeoutMs: 200 },
  );
  const timeout = { code: "timeout", message: having("idleTimeoutMs") };
  expect(said).toMatchObject({ request: timeout, tunnel: timeout });
  expect(await run({ web: grant([rude.host]) }, { rude: ["web", "request", rude.url] })).toMatchObject({
    rude: { code: "failed", message: having(`${rude.host}: its reply is not valid HTTP`) },
  });
});
