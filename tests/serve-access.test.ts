import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeGraph } from "../runtime/ask/graph.ts";
import { dial, head, logOf, metricOf, refusal, send } from "./support/http.ts";
import { eventually } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const bearer = ({ token }) => ({ authorization: `Bearer ${token}` });
const open = ["GET /api/v1/capabilities", "GET /api/v1/graph", "GET /healthz"];

/** Written out here, so that a route that names the wrong action fails. A new route is taken to be a member's. */
function rolesOf(route) {
  const line = route.replace("/api/v1", "");
  if (line === "GET /metrics") return ["operator", "monitor"];
  if (/^(PATCH|DELETE) \/projects\/\{project\}$/.test(line)) return ["operator"];
  if (/^GET \/(ledger|audit\/.*\/download$)/.test(line)) return ["operator", "reviewer"];
  if (/^GET \/(me|runs|projects|projects\/\{project\}|audit\/.*)$/.test(line))
    return ["operator", "member", "reviewer"];
  return ["operator", "member"];
}

function* objectsIn(value) {
  if (typeof value !== "object" || value === null) return;
  yield value;
  for (const member of Object.values(value)) yield* objectsIn(member);
}

test("every route of the OpenAPI document but three needs a token, and admits only its roles", async () => {
  const server = await hosted();
  const { body: document } = await send(server, "/openapi.json");
  const routes = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([name, operation]) => {
      const method = name.toUpperCase();
      return { line: `${method} ${path}`, method, path: path.replaceAll(/\{\w+\}/g, "1"), operation };
    }),
  );
  expect(routes.flatMap(({ line, operation }) => (operation.security.length > 0 ? [] : line)).sort()).toEqual(
    open,
  );
  for (const area of ["projects", "conversations", "runs", "approvals", "answers/stream", "audit", "ledger"])
    expect(Object.keys(document.paths)).toContainEqual(expect.stringContaining(`/api/v1/${area}`));

  const roles = ["operator", "member", "reviewer", "monitor"];
  const clients = roles.map((role) => server.as(role, role, ["*"]));
  for (const { line, method, path, operation } of routes) {
    const answer = (headers) => send(server, path, { method, headers });
    if (open.includes(line)) {
      expect((await answer()).status, line).toBe(200);
      continue;
    }
    const refused = await answer();
    expect(refused, line).toMatchObject(refusal(401, "unauthorized", /Authorization: Bearer/));
    expect(refused.headers["www-authenticate"]).toMatch(/^Bearer/);
    expect(await answer(bearer({ token: "nucleus_wrong" })), line).toMatchObject(
      refusal(401, "unauthorized", /not known/),
    );
    const statuses = await Promise.all(clients.map(async (client) => (await answer(bearer(client))).status));
    expect(
      roles.filter((_, index) => statuses[index] !== 403),
      line,
    ).toEqual(rolesOf(line));
    expect(
      statuses.filter((status) => status === 401 || status >= 500),
      line,
    ).toEqual([]);
    expect(operation.description, line).toBe(`Roles: ${rolesOf(line).join(", ")}.`);
  }
  const { token } = server.operator;
  expect(
    (await send(server, `/api/v1/me?access_token=${token}`, { headers: { cookie: `token=${token}` } }))
      .status,
  ).toBe(401);

  // No body has a place for a key or a model's address, and none lets an unknown field through.
  const resolved = (value) =>
    [...objectsIn(value)].flatMap((one) =>
      one.$ref ? resolved(document.components.schemas[one.$ref.split("/").pop()]) : one,
    );
  const shapes = routes
    .flatMap(({ operation }) => resolved(operation.requestBody))
    .filter(({ properties }) => properties);
  expect(shapes.length).toBeGreaterThan(10);
  expect(shapes.filter(({ additionalProperties }) => additionalProperties !== false)).toEqual([]);
  expect(
    shapes
      .flatMap(({ properties }) => Object.keys(properties))
      .filter((name) => /key|baseUrl|headers/i.test(name)),
  ).toEqual([]);
});

test("Host and Origin are checked, and the open routes and pages give away nothing", async () => {
  const server = await hosted([], { config: { origins: ["https://Nucleus.example.org/"] } });
  const { port } = new URL(server.url);
  const statusWith = async (headers, path = "/healthz") => (await send(server, path, { headers })).status;
  for (const host of [
    "localhost:8080",
    `127.0.0.1:${port}`,
    "[::1]:1",
    "nucleus.example.org",
    "NUCLEUS.example.org:443",
  ])
    expect(await statusWith({ host }), host).toBe(200);
  for (const host of [
    "other.example",
    "localhost.other.example",
    "127.0.0.1.other.example",
    "a.nucleus.example.org",
  ])
    for (const path of ["/healthz", "/", "/api/v1/me"])
      expect(await send(server, path, { headers: { host, ...bearer(server.operator) } }), host).toMatchObject(
        refusal(403, "forbidden", /Host.*"origins"/),
      );
  expect(await statusWith({ host: "other.example", "x-forwarded-host": "localhost" })).toBe(403);
  for (const origin of [server.url, "https://nucleus.example.org"])
    expect(await statusWith({ origin }), origin).toBe(200);
  expect(await statusWith({ host: "localhost:8080", origin: "http://localhost:8080" })).toBe(200);
  for (const origin of [
    "null",
    "https://other.example",
    "http://nucleus.example.org",
    "http://localhost:3000",
  ])
    expect(
      await server.operator.request("POST", "/projects", { name: "a" }, { headers: { origin } }),
      origin,
    ).toMatchObject(refusal(403, "forbidden", /Origin/));
  expect(await statusWith({ host: "nucleus.example.org", origin: "http://nucleus.example.org" })).toBe(403);
  const preflight = await send(server, "/api/v1/me", {
    method: "OPTIONS",
    headers: { origin: "https://nucleus.example.org", "access-control-request-method": "GET" },
  });
  expect(Object.keys(preflight.headers).filter((name) => name.startsWith("access-control"))).toEqual([]);

  const [capabilities, graph, document] = await Promise.all(
    ["/api/v1/capabilities", "/api/v1/graph", "/openapi.json"].map((path) => send(server, path)),
  );
  expect(graph.body).toEqual(describeGraph());
  expect(capabilities.body).toMatchObject({
    kinds: ["chat", "prove", "ultramath", "quorum", "ask"],
    statuses: expect.arrayContaining(["verified"]),
    tools: expect.arrayContaining([expect.objectContaining({ name: expect.stringMatching(/^math_/) })]),
    server: { limits: { bodyBytes: 1 << 20 }, approvalSeconds: 3600 },
  });
  for (const hidden of [server.folder, server.model.url, "scripted"])
    expect(JSON.stringify([capabilities, graph, document])).not.toContain(hidden);
  expect(capabilities.headers).toMatchObject({
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    "content-security-policy": expect.stringContaining("sandbox"),
  });

  for (const page of ["/", "/docs"]) {
    const { headers, body } = await send(server, page);
    expect(headers["content-security-policy"]).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|\*|http/);
    expect(await statusWith({ "if-none-match": headers.etag }, page)).toBe(304);
    const links = [...body.matchAll(/(?:src|href)="(?!data:)([^"]+)"/g)].map(
      ([, link]) => new URL(link, server.url + page),
    );
    expect(links.length).toBeGreaterThan(1);
    for (const { origin, pathname } of links)
      expect([origin, await statusWith({}, pathname)]).toEqual([server.url, 200]);
  }
  expect((await send(server, "/docs/LICENSE")).body).toContain("Apache License");
  for (const path of ["/../server.cjs", "/docs/..%2fserver.cjs", "/%2e%2e/cli.cjs", "/docs/%00", "/%"])
    expect(await send(server, path), path).toMatchObject(
      refusal(expect.toBeOneOf([400, 404]), expect.any(String)),
    );
});

test("a bad request is told its cause, and no key, token or body reaches a response or the log", async () => {
  const key = 'model-key-"0123456789abcdef';
  const server = await hosted([], { env: { NUCLEUS_API_KEY: key } });
  const { operator } = server;
  const post = (body, headers) =>
    operator.request("POST", "/projects", body, {
      headers: { "content-type": "application/json", ...headers },
    });
  const faults = [
    ['{"name": private-text}', /not JSON/],
    ["", /empty/],
    ['\ufeff{"name":"a"}', /byte order mark/],
    [Buffer.from('\ufeff{"name":"a"}', "utf16le"), /UTF-16/],
    [Buffer.from('{"name":"é"}', "latin1"), /not UTF-8/],
    ["[]", /expected object/],
    [{ name: "Not A Name" }, /name: write up to 64/],
    [{ name: "a", apiKey: "private-text" }, /"apiKey"/],
    [{ name: "a", git: { url: `https://${key}@example.org/a` } }, /server's keys/],
    [JSON.stringify({ name: "a", [key]: 1 }).replace("model", "\\u006dodel"), /server's keys/],
  ];
  for (const [body, words] of faults) {
    const answer = await post(body);
    expect(answer, String(words)).toMatchObject(refusal(400, "invalid", words));
    expect(answer.body.error.message).not.toMatch(/private-text|0123456789/);
  }
  expect(await post("{}", { "content-type": "text/plain" })).toMatchObject(
    refusal(415, "invalid", /application\/json.*text\/plain/),
  );
  expect(await post("{}", { "content-encoding": "gzip" })).toMatchObject(
    refusal(415, "invalid", /uncompressed/),
  );
  expect(await operator.request("GET", `/projects/${encodeURIComponent(key)}`)).toMatchObject(
    refusal(400, "invalid", /server's keys/),
  );
  expect((await post("{}", { "content-type": key })).body.error.message).toContain("[a key]");
  expect(await operator.request("GET", `/nothing/${operator.token}`)).toMatchObject(
    refusal(404, "not_found", /\/docs/),
  );
  const wrongMethod = await operator.request("DELETE", "/me");
  expect(wrongMethod).toMatchObject(refusal(405, "invalid", /GET.*not DELETE/));
  expect(wrongMethod.headers.get("allow")).toBe("GET, HEAD");
  expect(await send(server, "/healthz", { headers: { cookie: "a".repeat(20_000) } })).toMatchObject(
    refusal(431, "too_large", /16384/),
  );
  await (await dial(server, "hello\r\n\r\n")).shows(/^HTTP\/1.1 400.*"code":"invalid"/s);
  await (await dial(server, "GET /healthz HTTP/1.1\r\n\r\n")).shows(/^HTTP\/1.1 400.*Host/s);
  expect((await operator.get("/projects")).projects).toEqual([]);
  expect((await post({ name: "a" }, { "content-type": "Application/JSON; charset=utf-8" })).status).toBe(201);

  const { id } = await operator.get("/me?note=private-text");
  const line = {
    method: "GET",
    route: "GET /api/v1/me",
    status: 200,
    token: id,
    address: "127.0.0.1",
    level: "info",
  };
  await eventually(() => expect(logOf(server).at(-1)).toMatchObject(line));
  expect(logOf(server).filter(({ route }) => route === "POST /api/v1/projects")).toHaveLength(
    faults.length + 4,
  );
  for (const secret of [operator.token, "private-text", "0123456789abcdef"])
    expect(server.process.output.stderr).not.toContain(secret);

  expect(
    await metricOf(server, 'nucleus_http_requests_total{route="POST /api/v1/projects",status="400"}'),
  ).toBe(faults.length);
  expect(await metricOf(server, 'nucleus_http_response_seconds_count{route="unknown"}')).toBe(2);
  const { body: metrics, headers } = await send(server, "/metrics", {
    headers: bearer(server.as("prometheus", "monitor")),
  });
  expect(headers["content-type"]).toMatch(/^text\/plain; version=0.0.4/);
  expect(metrics).toMatch(/^nodejs_eventloop_lag_p99_seconds \d/m);
  expect(metrics).not.toMatch(/nothing|private-text/);
});

test("nucleus token makes, lists and revokes tokens beside a running server, and stores only their hashes", async () => {
  const server = await hosted();
  const token = (...words) => server.command(["token", ...words]).ended;
  const [plain, asJson] = await Promise.all([
    token("create", "--person", "成员 one", "--project", "a,b", "--project", "c", "--budget", "5000"),
    token("create", "--person", "reviewer one", "--role", "reviewer", "--project", "*", "--json"),
  ]);
  const [member, reviewer] = [plain.stdout.trim(), JSON.parse(asJson.stdout).token].map(server.client);
  const me = await member.get("/me");
  expect(me).toMatchObject({
    person: "成员 one",
    role: "member",
    projects: ["a", "b", "c"],
    budget: 5000,
    spent: 0,
  });
  expect(await reviewer.get("/me")).toMatchObject({ role: "reviewer", projects: ["*"] });

  const late = await dial(
    server,
    head(
      "POST /api/v1/projects",
      member,
      "Content-Type: application/json",
      "Content-Length: 15",
      "Expect: 100-continue",
    ),
  );
  await late.shows(/100 Continue/);
  const revoked = await Promise.all([token("revoke", me.id), token("revoke", reviewer.token, "--json")]);
  expect(revoked.map(({ status }) => status)).toEqual([0, 0]);
  late.socket.write('{"name":"late"}');
  await late.shows(/HTTP\/1.1 401/);
  for (const client of [member, reviewer])
    expect(await client.request("GET", "/me")).toMatchObject(refusal(401, "unauthorized", /revoked/));

  const faults = [
    [["create", "--person", "a\x1b[2J"], /--person "a\\.*letters/],
    [["create", "--person", "a", "--role", "operator", "--project", "a"], /every project/],
    [["create", "--person", "a", "--budget", "5k"], /whole number/],
    [["revoke", "00000000"], /no such token/],
  ];
  for (const [words, message] of faults)
    expect(await token(...words)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  const [table, list] = await Promise.all([token("list"), token("list", "--json")]);
  expect(table.stdout).toContain("spent or reserved");
  expect(table.stdout).toMatch(
    new RegExp(`^${me.id} +成员 one +member +a,b,c +0 +5000 +[\\d-]{10} +[\\d-]{10}$`, "m"),
  );
  expect(JSON.parse(list.stdout).tokens.map(({ revoked }) => revoked !== undefined)).toEqual([
    false,
    true,
    true,
  ]);
  const stored = readdirSync(server.state)
    .filter((name) => name.startsWith("server.db"))
    .map((name) => readFileSync(join(server.state, name), "latin1"))
    .join();
  expect(stored).toContain(me.id);
  for (const { token } of [member, reviewer, server.operator])
    expect(
      [stored, list.stdout, ...revoked.map(({ stdout }) => stdout)].join().includes(token.slice(8)),
    ).toBe(false);
});
