import { expect, test } from "vitest";
import { networkOf } from "../server/addresses.ts";
import { jsonLimits } from "../server/body.ts";
import { dial, head, logOf, metricOf, refusal, send } from "./support/http.ts";
import { eventually, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const json = "Content-Type: application/json";
const streamsAre = (server, count) =>
  eventually(async () => expect(await metricOf(server, "nucleus_streams_open")).toBe(count));
/** More than the sockets between a server and its client can hold. */
const large = Buffer.alloc(24 << 20);

test.each([false, true])(
  "each token and each address has its own rate, with trustProxy %s",
  async (trustProxy) => {
    const server = await hosted([], {
      config: { trustProxy, limits: { requestsPerMinute: 3, openRequestsPerMinute: 2 } },
    });
    const from = async (addresses) =>
      (await send(server, "/api/v1/me", { headers: { "x-forwarded-for": addresses } })).status;
    expect([await from("192.0.2.1"), await from("192.0.2.1"), await from("192.0.2.9, 192.0.2.1")]).toEqual([
      401, 401, 429,
    ]);
    expect(await from("192.0.2.2")).toBe(trustProxy ? 401 : 429);
    await eventually(() => expect(logOf(server).at(-1).address).toBe(trustProxy ? "192.0.2.2" : "127.0.0.1"));
    for (let count = 0; count < 4; count++) expect((await send(server, "/healthz")).status).toBe(200);

    for (let count = 0; count < 3; count++) await server.operator.get("/me");
    const refused = await server.operator.request("GET", "/me");
    expect(refused).toMatchObject(refusal(429, "limit", /3 requests a minute/));
    expect(refused.headers.get("retry-after")).toMatch(/^[1-9]\d?$/);
    await server.as("member one").get("/me");
  },
);

test("an IPv6 network counts as one address, and an IPv4 address as itself however it is written", () => {
  expect(networkOf("2001:db8::1")).toBe(networkOf("2001:db8:0:0:ffff::2"));
  expect(networkOf("2001:db8::1")).not.toBe(networkOf("2001:db8:0:1::1"));
  expect(networkOf("::ffff:192.0.2.1")).toBe("192.0.2.1");
});

test("a body over its limit is refused before it has all been sent, chunked or not", async () => {
  const bodyBytes = 100_000;
  const server = await hosted([], { config: { limits: { bodyBytes, uploadBytes: 10 } } });
  const { operator } = server;
  const post = (body) =>
    operator.request("POST", "/projects", body, { headers: { "content-type": "application/json" } });
  const padded = (name, size) => JSON.stringify({ name }).padEnd(size);
  expect((await post(padded("a", bodyBytes))).status).toBe(201);
  expect((await post(new Blob([padded("b", bodyBytes)]).stream())).status).toBe(201);
  expect(await post(padded("c", bodyBytes + 1))).toMatchObject(refusal(413, "too_large", /100000 bytes/));

  const unfinished = [
    head("POST /api/v1/projects", operator, json, `Content-Length: ${bodyBytes + 1}`),
    `${head("POST /api/v1/projects", operator, json, "Transfer-Encoding: chunked")}fffff\r\n${padded("d", bodyBytes + 1)}`,
    head("PUT /api/v1/projects/a/file?path=x", operator, "Content-Length: 11"),
  ];
  for (const received of await Promise.all(unfinished.map(async (sent) => (await dial(server, sent)).closed)))
    expect(received).toMatch(/^HTTP\/1.1 413.*"too_large"/s);

  const nested = (depth) => `${"[".repeat(depth)}1${"]".repeat(depth)}`;
  expect((await post(nested(jsonLimits.depth))).status).toBe(400);
  expect(await post(nested(jsonLimits.depth + 1))).toMatchObject(
    refusal(413, "too_large", /nested at most 64/),
  );
  const approvers = (count) => operator.request("PATCH", "/projects/a", { approvers: Array(count).fill(0) });
  expect(await approvers(100)).toMatchObject(refusal(400, "invalid", /approvers\[4\].*and 95 more$/));
  expect((await approvers(jsonLimits.values - 2)).status).toBe(400);
  expect(await approvers(jsonLimits.values - 1)).toMatchObject(refusal(413, "too_large", /20000 values/));
});

test("connections are limited for each address and in all, and a closed one gives back its place", async () => {
  const server = await hosted([], { config: { limits: { connections: 3, connectionsPerAddress: 2 } } });
  const from = (localAddress) => dial(server, head("GET /healthz"), { localAddress });
  async function accepted(localAddress) {
    const connection = await from(localAddress);
    await connection.shows(/^HTTP\/1.1 200/);
    return connection;
  }
  const [first] = [await accepted("127.0.0.2"), await accepted("127.0.0.2")];
  await (await from("127.0.0.2")).shows(/^HTTP\/1.1 429.*2 connections/s);
  await accepted("127.0.0.3");
  await (await from("127.0.0.3")).shows(/^HTTP\/1.1 503.*3 connections/s);
  first.socket.end();
  await eventually(async () =>
    expect((await send(server, "/healthz", { localAddress: "127.0.0.2" })).status).toBe(200),
  );
});

test("slow clients are dropped and hold up nobody, but a quiet stream is not", async () => {
  const server = await hosted([], { config: { limits: { slowClientSeconds: 1, uploadSeconds: 3.5 } } });
  const { operator } = server;
  await operator.post("/projects", { name: "a" });
  writeFiles(server.filesOf("a"), { large });
  const { id } = await operator.post("/runs", { project: "a", kind: "chat" });
  const quiet = await dial(server, head(`GET /api/v1/runs/${id}/events`, operator));
  await quiet.shows(/^HTTP\/1.1 200/);

  const notReading = await dial(server, head("GET /api/v1/projects/a/file?path=large", operator));
  notReading.socket.pause();
  const trickling = await dial(
    server,
    head("PUT /api/v1/projects/a/file?path=x", operator, "Content-Length: 200"),
  );
  const drip = setInterval(() => trickling.socket.write("a"), 100);
  trickling.closed.then(() => clearInterval(drip));
  const slow = await Promise.all([
    dial(server),
    dial(server, "GET /healthz HTTP/1.1\r\nHost: loc"),
    dial(server, `${head("POST /api/v1/projects", operator, json, "Content-Length: 100")}{`),
    dial(server, `${head("PUT /api/v1/projects/a/file?path=x", operator, "Content-Length: 100")}a`),
  ]);
  expect((await send(server, "/healthz")).status).toBe(200);
  const [, headers, body, stalled] = await Promise.all(slow.map(({ closed }) => closed));
  for (const received of [headers, body, await trickling.closed])
    expect(received).toMatch(/^HTTP\/1.1 408.*"error"/s);
  expect(stalled).toBe("");
  await streamsAre(server, 1);
  notReading.socket.resume();
  expect((await notReading.closed).length).toBeLessThan(large.length);
  expect((await operator.request("GET", "/projects/a/file?path=x")).status).toBe(404);

  await operator.post(`/runs/${id}/cancel`);
  await quiet.shows(/"cancelled"/);
  expect(logOf(server).filter(({ level }) => level !== "info")).toEqual([]);
});

test("streams are limited for each token and in all, and end with their client or their token", async () => {
  const server = await hosted([], { config: { limits: { streams: 3, streamsPerToken: 2 } } });
  const { operator } = server;
  await operator.post("/projects", { name: "a" });
  writeFiles(server.filesOf("a"), { large });
  const [one, two] = ["member one", "member two"].map((person) => server.as(person, "member", ["a"]));
  const { id } = await operator.post("/runs", { project: "a", kind: "chat" });
  const events = `/runs/${id}/events`;
  const follow = (client, times = 1) => dial(server, head(`GET /api/v1${events}`, client).repeat(times));

  const [watching, downloading] = [
    await follow(one),
    await dial(server, head("GET /api/v1/projects/a/file?path=large", one)),
  ];
  downloading.socket.pause();
  await streamsAre(server, 2);
  const refused = await one.request("GET", events);
  expect(refused).toMatchObject(refusal(429, "limit", /a token may have 2 streams/));
  expect(refused.headers.has("retry-after")).toBe(true);
  const pipelined = await follow(two, 3);
  await streamsAre(server, 3);
  expect(await two.request("GET", events)).toMatchObject(refusal(429, "limit", /limit of 3 streams/));
  expect(await metricOf(server, 'nucleus_runs_live{kind="chat"}')).toBe(1);
  pipelined.socket.destroy();
  await streamsAre(server, 2);
  await (await follow(two, 40)).closed;
  await (await dial(server, head("GET /healthz").repeat(3))).shows(/(HTTP\/1.1 200.*){3}/s);
  expect((await two.fetchRaw("HEAD", events)).status).toBe(200);
  await streamsAre(server, 2);

  await server.command(["token", "revoke", one.id]).ended;
  await operator.post(`/runs/${id}/messages`, { text: "After the revocation." });
  expect(await watching.closed).not.toMatch(/After the revocation|\r\n0\r\n\r\n$/);
  await streamsAre(server, 0);
  expect(logOf(server).filter(({ level }) => level !== "info")).toEqual([]);
});
