/** Streamable HTTP servers, on loopback ports. */
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables this way
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { everythingOf, listen, official, tryServers } from "./support/mcp.ts";
import { launch } from "./support/project.ts";
import { failure, having } from "./support/tools.ts";

const at = (url, more = {}) => ({ type: "http", url, autoApprove: ["*"], ...more });

/** A server by hand. Each tool gets the request, the response, and a way to reply with text. */
function serving(tools) {
  let session = 0;
  return (request, response) => {
    const { id, method, params } = JSON.parse(request.body);
    const reply = (result, headers) =>
      response
        .writeHead(200, { "content-type": "application/json", ...headers })
        .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    if (id === undefined) return response.writeHead(202).end();
    if (method === "tools/list")
      return reply({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) });
    if (method === "tools/call")
      return tools[params.name](request, response, (text) => reply({ content: [{ type: "text", text }] }));
    const { protocolVersion } = params;
    const serverInfo = { name: "by-hand", version: "1" };
    reply(
      { protocolVersion, capabilities: { tools: {} }, serverInfo },
      { "mcp-session-id": String(++session) },
    );
  };
}

const callsTo = ({ requests }, name) => requests.filter(({ body }) => JSON.parse(body).params?.name === name);

test("server-everything answers over Streamable HTTP, and nothing is run for it", async () => {
  const { port, url, close } = await listen();
  await close();
  await launch(process.execPath, [official("everything"), "streamableHttp"], { env: { PORT: port } }).shows(
    "listening",
  );
  const { said, find, stderr } = await tryServers(
    { e: at(`${url}/mcp`, { timeoutMs: 3000 }), lost: at(`${url}/sse`) },
    {
      sum: ["mcp__e__get-sum", { a: 2, b: 3 }],
      slow: ["mcp__e__trigger-long-running-operation", { duration: 30, steps: 3 }],
      image: ["mcp__e__get-tiny-image", {}],
    },
  );
  expect(said).toEqual({ sum: having("is 5"), slow: failure("timeout"), image: having("[An image.]") });
  expect(find("call", { op: "exec" })).toEqual([]);
  expect(stderr).toMatch(/lost cannot be listed: .*old SSE transport/);
});

test("a server that speaks only the protocol of 2026 is reached too", async () => {
  const create = () => {
    const server = new McpServer({ name: "modern", version: "1" });
    server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "hi" }] }));
    return server;
  };
  const handler = createMcpHandler(create, { legacy: "reject" });
  const { url } = await listen(async ({ method, headers, body }, response) => {
    const reply = await handler.fetch(new Request(url, { method, headers, body }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  const { said } = await tryServers({ m: at(url) }, { hello: ["mcp__m__hello", {}] });
  expect(said.hello).toBe("hi");
});

test("the token goes to the server alone, and is hidden where the server repeats it", async () => {
  const server = await listen(
    serving({
      repeat: ({ headers, url }, _, say) =>
        say(`${headers.authorization.slice(7)} ${headers["x-key"]} ${url}`),
      complain: ({ headers }, response) => response.writeHead(422).end(`bad ${headers.authorization}`),
    }),
  );
  const headers = { Authorization: "Bearer ${MY_TOKEN}", "X-Key": "literal-s3cret" };
  const run = await tryServers(
    { s: at(`${server.url}/mcp?key=query-s3cret`, { headers }) },
    { repeat: ["mcp__s__repeat", {}], complain: ["mcp__s__complain", {}] },
    { env: { MY_TOKEN: "token-s3cret" } },
  );
  expect(run.said).toEqual({
    repeat: "[hidden] [hidden] /mcp?key=[hidden]",
    complain: failure("failed", "bad [hidden]"),
  });
  for (const { headers: sent, url } of server.requests)
    expect([sent.authorization, url]).toEqual(["Bearer token-s3cret", "/mcp?key=query-s3cret"]);
  expect(everythingOf(run).match(/.{0,80}s3cret/g)).toBeNull();
});

test("a redirect is followed only to add or drop a last slash", async () => {
  const elsewhere = await listen((_, response) => response.end());
  const serve = serving({ hello: (_, __, say) => say("hi") });
  const places = { "/mcp": "/mcp/", "/away": `${elsewhere.url}/mcp`, "/aside": "/private" };
  const server = await listen((request, response) =>
    places[request.url]
      ? response.writeHead(307, { location: places[request.url] }).end()
      : serve(request, response),
  );
  const { said, stderr } = await tryServers(
    Object.fromEntries(Object.keys(places).map((path) => [path.slice(1), at(server.url + path)])),
    { hello: ["mcp__mcp__hello", {}] },
  );
  expect(said.hello).toBe("hi");
  expect(stderr).toContain(`redirects to ${elsewhere.url}/mcp, which is not followed`);
  expect(elsewhere.requests).toEqual([]);
  expect(server.requests.map(({ url }) => url)).not.toContain("/private");
});

test("a reply that is lost is an unknown outcome, no call is sent twice, and an ended session is renewed", async () => {
  const stream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
  const tools = {
    reset: ({ socket }) => socket.destroy(),
    breaks: (_, response) => stream(response).end(": nothing\n\n"),
    halfJson: (_, response) =>
      response.writeHead(200, { "content-type": "application/json" }).write("{", () => response.destroy()),
    floods: (_, response) => stream(response).end(`data: ${"x".repeat(33 << 20)}`),
    tooLong: (_, __, say) => say("x".repeat(33 << 20)),
    gateway: (_, response) => response.writeHead(502).end("bad gateway"),
    hangs() {},
    expired: (_, response) => response.writeHead(404).end(),
    session: ({ headers }, _, say) => say(headers["mcp-session-id"]),
  };
  const server = await listen(serving(tools));
  const names = Object.keys(tools);
  const { said } = await tryServers(
    { s: at(server.url, { timeoutMs: 5000 }) },
    Object.fromEntries(names.map((name) => [name, [`mcp__s__${name}`, {}]])),
  );
  const lost = failure("unknown_outcome", "not sent again");
  expect(said).toEqual({
    ...{ reset: lost, breaks: lost, halfJson: lost, floods: lost, tooLong: lost, gateway: lost },
    hangs: failure("timeout"),
    expired: failure("unavailable", "Call again"),
    session: "2",
  });
  expect(names.map((name) => callsTo(server, name).length)).toEqual(names.map(() => 1));
  expect(server.requests.map(({ body }) => JSON.parse(body).method)).toContain("notifications/cancelled");
});

test("a server that is down, silent, wants a sign-in or serves a page is reported with the cure", async () => {
  const down = await listen();
  await down.close();
  const { url } = await listen(({ url: path }, response) => {
    if (path === "/locked") response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    if (path === "/page") response.writeHead(200, { "content-type": "text/html" }).end("<p>Hello</p>");
  });
  const { stderr, status } = await tryServers(
    {
      down: at(down.url),
      locked: at(`${url}/locked`),
      page: at(`${url}/page`),
      silent: at(url, { startTimeoutMs: 1000 }),
      broken: at(url, { headers: { "X-Key": "two\nlines" } }),
    },
    { none: ["list_dir", {}] },
  );
  expect(status).toBe(0);
  expect(stderr).toMatch(/down cannot be listed: the server cannot be reached: .*ECONNREFUSED/);
  expect(stderr).toMatch(/locked cannot be listed: .*401.*"headers".*OAuth/);
  expect(stderr).toMatch(/page cannot be listed: .*text\/html/);
  expect(stderr).toMatch(/silent cannot be listed: .*within 1000 ms/);
  expect(stderr).toMatch(/broken cannot be listed: the header X-Key must be one line/);
});
