/** `nucleus exec --net`, with real programs. */
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commitAll } from "./support/chat.ts";
import { authority, listen, nodeToolchain, site, workplace } from "./support/net.ts";
import { eventually, nucleus, temporaryFolder, writeFiles } from "./support/project.ts";
import { sha256 } from "./support/records.ts";

const status = "curl -s -o /dev/null -w '%{http_code}\\n'";
const tunnelStatus = "curl -sp -o /dev/null -w '%{http_connect}\\n'";
const decisions = (calls) => calls.map(({ op, target, decision }) => `${decision} ${op} ${target}`);

/** For a script in Node: a tunnel through the proxy, once it is open. */
const tunnel = `
  import { once } from "node:events";
  import { connect } from "node:net";
  async function tunnel(host) {
    const port = new URL(process.env.HTTP_PROXY).port;
    const socket = connect({ port, host: "127.0.0.1", allowHalfOpen: true });
    socket.write("CONNECT " + host + " HTTP/1.1\\r\\n\\r\\n");
    await once(socket, "readable");
    socket.read(39);
    return socket;
  }`;

test("a command reaches the host that it is granted and no other, and each connection is on record", async () => {
  const [granted, other] = [await site(), await site()];
  const { lines, stderr, calls } = await workplace().run(
    ["--net", granted.host],
    `curl -s '${granted.url}/a?b=c'; curl -s -X PUT -d body ${granted.url}/put; curl -sp ${granted.url}/tunnel
     curl -si ${other.url}/x | tr -d '\\r' | sed -n '1p;$p'; ${status} ${other.url}/y; ${tunnelStatus} ${other.url}`,
  );
  expect(lines).toEqual([
    ...["GET /a?b=c", "PUT /put body", "GET /tunnel", `HTTP/1.1 403 Missing grant: host ${other.host}`],
    ...[expect.stringContaining(`The missing grant is "host ${other.host}"`), "403", "403"],
  ]);
  expect(stderr.trim().split("\n")).toEqual([
    `nucleus: the command may not reach ${other.host} (--net ${other.host} allows it)`,
    `nucleus: the command may not open a tunnel to ${other.host} (--net ${other.host} allows it)`,
  ]);
  expect(decisions(calls)).toEqual([
    ...[`allow request ${granted.url}/a`, `allow request ${granted.url}/put`],
    ...[`allow connect https://${granted.host}/`, `deny request ${other.url}/x`],
    ...[`deny request ${other.url}/y`, `deny connect https://${other.host}/`],
  ]);
  expect(other.connections()).toBe(0);
  expect(Object.keys(granted.requests[0].headers).join()).not.toContain("proxy");
});

test("the proxy is the only way out, and a command with no web handle has none", async () => {
  const { host, url, connections } = await site();
  const direct = `curl -s --noproxy '*' ${url}; echo $?; env | grep -ci proxy`;
  const holdsChannel = 'ls -l /proc/self/fd/ | grep -cF "$(readlink /proc/2/fd/3)"';
  expect((await workplace().run(["--net", host], `${direct}; ${holdsChannel}`)).lines).toEqual([
    "7",
    "7",
    "0",
  ]);
  const { lines, records } = await workplace().run([], direct);
  expect(lines).toEqual(["7", "0"]);
  expect(records.filter(({ type }) => type === "start")).toHaveLength(1);
  expect(connections()).toBe(0);
});

test("a grant on a path allows plain requests under it, and no tunnel", async () => {
  const { url, requests } = await site();
  const paths = ["pub/a", "private", "public", "pub/../private", "pub/%2e%2e/private", "pub/..%2fprivate"];
  const { lines } = await workplace().run(
    ["--net", `${url}/pub`],
    `${paths.map((path) => `${status} --path-as-is ${url}/${path}`).join(";")}; ${tunnelStatus} ${url}/pub/a`,
  );
  expect(lines).toEqual(["200", ...Array(6).fill("403")]);
  expect(requests.map((request) => request.url)).toEqual(["/pub/a"]);
});

test("a tunnel fits a grant on either scheme of its port", async () => {
  const { url } = await site();
  const { calls, lines } = await workplace().run(["--net", url], `curl -sp ${url}/a`);
  expect([lines, decisions(calls)]).toEqual([["GET /a"], [`allow connect ${url}/`]]);
});

test("--net refuses what is no host, and says what it takes", async () => {
  for (const written of ["", ".", "*", "ftp://a.invalid", "a.invalid:port", "user@a.invalid"]) {
    const { status, stderr } = await nucleus(temporaryFolder(), ["exec", "--net", written, "true"]).ended;
    expect([written, status, stderr]).toEqual([written, 2, expect.stringContaining("--net takes HOST")]);
  }
});

test("a server that hangs up is a 502, a malformed request is a 400, and the proxy goes on", async () => {
  const [rude, fine] = [await listen(createServer((socket) => socket.destroy())), await site()];
  const raw = (line) =>
    `(exec 3<>/dev/tcp/127.0.0.1/\${HTTP_PROXY##*:}; env printf '${line}\\r\\nhost: a\\r\\n\\r\\n' >&3; head -c 12 <&3; echo)`;
  const { lines, stderr } = await workplace().run(
    ["--net", rude.host, "--net", fine.host],
    [
      `${status} ${rude.host}`,
      ...["GET / HTTP/1.1", "CONNECT a/b HTTP/1.1", "junk"].map(raw),
      `curl -s ${fine.url}`,
    ].join(";"),
  );
  expect(lines).toEqual(["502", ...Array(3).fill("HTTP/1.1 400"), "GET /"]);
  expect(stderr).toContain(`a connection failed: ${rude.host}`);
});

test("a body that the server cuts short does not pass for a whole one", async () => {
  const { host, url } = await site((request, response) =>
    response.write("part", () => request.socket.destroy()),
  );
  expect((await workplace().run(["--net", host], `curl -s ${url}`)).status).toBeGreaterThan(0);
});

test("https needs a trusted certificate, and a private authority is passed on without its key", async () => {
  const { tls, env } = authority();
  const { host, url } = await site(undefined, tls);
  const { run } = workplace();
  const bundle = "grep -c 'BEGIN CERT' /etc/ssl/certs/ca-certificates.crt";
  const untrusted = await run(["--net", host], `curl -s ${url}; echo $?; ${bundle}`, {
    env: { NODE_EXTRA_CA_CERTS: "" },
  });
  expect(untrusted.lines[0]).toBe("60");
  const { lines } = await run(
    ["--net", host, ...nodeToolchain],
    `curl -s ${url}/curl; node -e 'fetch("${url}/node").then((r) => r.text()).then((t) => console.log(t.trim()))'
     grep -c 'BEGIN CERT' $SSL_CERT_FILE; cat /dev/nucleus/*.pem | grep -c PRIVATE`,
    { env },
  );
  expect(lines).toEqual(["GET /curl", "GET /node", String(Number(untrusted.lines[1]) + 1), "0"]);
});

describe.each(["http", "https"])("over %s", (scheme) => {
  const secured = () => (scheme === "https" ? authority() : {});

  test("git clones and pushes", async () => {
    const root = temporaryFolder();
    writeFiles(root, { "repo/a": "first" });
    commitAll(join(root, "repo"));
    const { tls, env } = secured();
    const { host, url } = await site(async ({ url, method, headers }, response, body) => {
      const [PATH_INFO, QUERY_STRING = ""] = url.split("?");
      const backend = spawn("git", ["http-backend"], {
        env: {
          ...{
            PATH: process.env.PATH,
            GIT_PROJECT_ROOT: root,
            GIT_HTTP_EXPORT_ALL: "1",
            REMOTE_USER: "test",
          },
          ...{ PATH_INFO, QUERY_STRING, REQUEST_METHOD: method, CONTENT_TYPE: headers["content-type"] },
        },
      });
      backend.stdin.on("error", () => {}).end(body);
      const output = Buffer.concat(await backend.stdout.toArray());
      const end = output.indexOf("\r\n\r\n");
      response
        .writeHead(200, output.toString("latin1", 0, end).split(/\r\n|: /))
        .end(output.subarray(end + 4));
    }, tls);
    // Over 1 MiB, git sends its pack in chunks of no stated length.
    const { status, stdout, stderr } = await workplace().run(
      ["--net", host],
      `git clone -q ${url}/repo && cd repo && cat a && head -c 2000000 /dev/urandom >b && git add b &&
       git -c user.name=T -c user.email=t@example.com commit -qm Second && git push -q origin HEAD:refs/heads/more`,
      { env },
    );
    expect([status, stdout], stderr).toEqual([0, "first"]);
    expect(String(execFileSync("git", ["cat-file", "-s", "more:b"], { cwd: join(root, "repo") }))).toBe(
      "2000000\n",
    );
  });

  test("npm installs a scoped package", async () => {
    const source = temporaryFolder();
    const manifest = { name: "@lab/answer", version: "1.0.0" };
    writeFiles(source, { "package/package.json": manifest, "package/index.js": "module.exports = 42" });
    const tarball = execFileSync("tar", ["cz", "package"], { cwd: source });
    const { tls, env } = secured();
    const { port, requests } = await site((request, response) => {
      const versions = { "1.0.0": { ...manifest, dist: { tarball: `${url}/answer.tgz` } } };
      const described = { name: manifest.name, "dist-tags": { latest: "1.0.0" }, versions };
      response.end(request.url.endsWith(".tgz") ? tarball : JSON.stringify(described));
    }, tls);
    // Behind a proxy, npm checks a certificate against a name, and never an address.
    const [host, url] = [`localhost:${port}`, `${scheme}://localhost:${port}`];
    const { stdout, stderr } = await workplace({ "package.json": {} }).run(
      ["--net", host, ...nodeToolchain],
      `npm install @lab/answer --registry ${url} --fetch-retries 0 --no-audit --no-update-notifier >&2 && node -p 'require("@lab/answer")'`,
      { env },
    );
    expect(stdout, stderr).toBe("42\n");
    expect(requests.map((request) => request.url)).toContain("/@lab%2fanswer");
  });
});

describe("traffic", () => {
  test("large bodies arrive whole in both directions, plain and through a tunnel", async () => {
    const { host, url } = await site((_, response, body) => response.end(body));
    const bytes = randomBytes(24 << 20);
    const send = (flags) => `curl -sS ${flags} --data-binary @big ${url} | sha256sum | cut -c-64`;
    const { lines } = await workplace({ big: bytes }).run(["--net", host], `${send("")}; ${send("-p")}`);
    expect(lines).toEqual([sha256(bytes), sha256(bytes)]);
  });

  test("a command that does not read holds the server back", async () => {
    const [piece, total] = [Buffer.alloc(1 << 20), 128];
    let sent = 0;
    const { host } = await listen(
      createServer(async (socket) => {
        for (; sent < total; sent++) await new Promise((resolve) => socket.write(piece, resolve));
        socket.end();
      }),
    );
    const script = `${tunnel}
      const socket = await tunnel("${host}");
      await once(process.stdin, "data");
      let bytes = 0;
      for await (const chunk of socket) bytes += chunk.length;
      console.log(bytes);`;
    const { start, finish } = workplace({ "read.mjs": script });
    const started = start(["--net", host, ...nodeToolchain], "node read.mjs");
    let [before, still] = [0, 0];
    await eventually(() => {
      [before, still] = [sent, sent > 0 && sent === before ? still + 1 : 0];
      expect(still).toBeGreaterThan(25);
    });
    expect(sent).toBeLessThan(total / 2);
    started.child.stdin.end("\n");
    expect((await finish(started)).lines).toEqual([String(total << 20)]);
  });

  test("a server still answers after the command has closed its half of a tunnel", async () => {
    const { host } = await listen(
      createServer({ allowHalfOpen: true }, (socket) => {
        const heard = [];
        socket
          .on("data", (text) => heard.push(text))
          .on("end", () => socket.end(heard.join("").toUpperCase()));
      }),
    );
    const script = `${tunnel}; (await tunnel("${host}")).end("all of it").pipe(process.stdout);`;
    const { stdout } = await workplace({ "half.mjs": script }).run(
      ["--net", host, ...nodeToolchain],
      "node half.mjs",
    );
    expect(stdout).toBe("ALL OF IT");
  });

  test("128 connections run at once, and more wait their turn", async () => {
    const held = [];
    let released = false;
    const count = (socket) => {
      socket.resume().on("end", () => socket.end(String(socket.bytesRead)));
    };
    const server = await listen(
      createServer({ allowHalfOpen: true }, (socket) => (released ? count(socket) : held.push(socket))),
    );
    const script = `${tunnel}
      const sizes = await Promise.all(Array.from({ length: 150 }, async () =>
        (await (await tunnel("${server.host}")).end(Buffer.alloc(300_000)).toArray()).join("")));
      console.log(sizes.filter((size) => size === "300000").length);`;
    const { start, finish } = workplace({ "many.mjs": script });
    const started = start(["--net", server.host, ...nodeToolchain], "node many.mjs");
    await eventually(() => expect(held).toHaveLength(128));
    released = true;
    held.forEach(count);
    const { lines, records } = await finish(started);
    expect(lines).toEqual(["150"]);
    let [open, most] = [0, 0];
    for (const { type } of records.filter(({ process }) => process.includes("_proxy"))) {
      open += Number(type === "call") - Number(type === "result");
      most = Math.max(most, open);
    }
    expect(most).toBe(128);
  });
});

describe("a command's own loopback", () => {
  const serving = (port, script) => `
    node -e 'http.createServer((_, r) => r.end("own\\n")).listen(${port}, "127.0.0.1", () => fs.writeFileSync("up", ""))' &
    for i in $(seq 600); do [ -e up ] || sleep 0.1; done; ${script}`;

  test("bypasses the proxy when no grant names the host's", async () => {
    const { lines, calls } = await workplace().run(
      ["--net", "granted.invalid", ...nodeToolchain],
      serving(3000, "curl -s localhost:3000; curl -s 127.0.0.1:3001; echo $?"),
    );
    expect([lines, calls]).toEqual([["own", "7"], []]);
  });

  test("comes before a granted port of the host's, for as long as the command listens there", async () => {
    const { host, port, url } = await site();
    const { lines, calls } = await workplace().run(
      ["--net", host, ...nodeToolchain],
      serving(port, `curl -s ${url}; curl -sp ${url}; kill $!; wait; curl -s ${url}/host`),
    );
    expect([lines, decisions(calls)]).toEqual([["own", "own", "GET /host"], [`allow request ${url}/host`]]);
  });
});

test("the proxy outlives a SIGTERM, and a command that kills it goes on with no network", async () => {
  const { host, url } = await site();
  const { start, finish } = workplace();
  const proxy = "$(grep -l nucleus-proxy /proc/[0-9]*/comm | cut -d/ -f3)";
  const started = start(
    ["--net", host],
    `kill ${proxy}; curl -s ${url}; kill -9 ${proxy}; read -t 90; curl -s ${url}; echo $?`,
  );
  await started.shows("has lost its network");
  started.child.stdin.end("\n");
  const { lines, records, status } = await finish(started);
  expect([status, lines]).toEqual([0, ["GET /", "7"]]);
  expect(records).toContainEqual(
    expect.objectContaining({ type: "exit", process: "exec/_proxy-1", ok: false }),
  );
});

test("the end of a command closes its tunnels, and one that is stopped before its proxy listens never runs", async () => {
  const { host, sockets, connections } = await listen(
    createServer((socket) => socket.resume().write("hi\n")),
  );
  const { run, work } = workplace({ ran: "" });
  const open = `exec 3<>/dev/tcp/127.0.0.1/\${HTTP_PROXY##*:}; printf 'CONNECT ${host} HTTP/1.1\\r\\n\\r\\n' >&3; head -3 <&3`;
  expect((await run(["--net", host], open)).lines.at(-1)).toBe("hi");
  await eventually(() => expect([connections(), sockets.size]).toEqual([1, 0]));
  const starved = await run(["--net", host, "--timeout", "0.001"], "echo yes >ran");
  expect([starved.status, readFileSync(join(work, "ran"), "utf8")]).toEqual([124, ""]);
});

test("the network works whatever the command's handles show of the host", async () => {
  const { host, url } = await site();
  for (const flags of [
    ["--read", "/"],
    ["--read", "/etc", "--read", "/tmp"],
  ])
    expect((await workplace().run(["--net", host, ...flags], `curl -s ${url}`)).lines).toEqual(["GET /"]);
});
