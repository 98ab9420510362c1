import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dial, head, logOf, refusal, send } from "./support/http.ts";
import { scripted } from "./support/model.ts";
import { descendantsOf, isRunning } from "./support/processes.ts";
import { cli, eventually, launch, nucleus, temporaryFolder, writeFiles } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";
import { hosted } from "./support/server.ts";

const serve = (folder, ...args) =>
  nucleus(folder, ["serve", "--port", "0", ...args], { env: { XDG_CONFIG_HOME: folder } });
const tokenPattern = /nucleus_[\w-]{43}/;

async function urlOf(started) {
  await started.shows("Console");
  return /Console +(\S+)\//.exec(started.output.stdout)[1];
}

test("only the first start prints an operator's token, and listening beyond loopback is warned of", async () => {
  const folder = temporaryFolder();
  writeFiles(folder, { "state/nucleus/server.json": '\ufeff{\r\n// Of this group.\r\n"version": 1,\r\n}' });
  const first = serve(folder);
  await urlOf(first);
  first.child.kill("SIGINT");
  const { status, stdout, stderr } = await first.ended;
  expect([status, tokenPattern.test(stderr), stderr.includes('"warn"')]).toEqual([0, false, false]);
  expect(stdout).toMatch(/Models +none.*nucleus init/);

  const { url: baseUrl } = await scripted([]);
  const second = serve(folder, "--host", "0.0.0.0", "--base-url", baseUrl, "--model", "small");
  const url = await urlOf(second);
  await second.shows("without TLS");
  const headers = { authorization: `Bearer ${tokenPattern.exec(stdout)}` };
  expect((await send({ url }, "/api/v1/me", { headers })).body.role).toBe("operator");
  expect(second.output.stdout).not.toMatch(tokenPattern);
  expect(second.output.stdout).toMatch(/Models +small\n/);
  expect((await nucleus(folder, ["serve", "--help"]).ended).stdout).toMatch(/"127.0.0.1".*3921/s);
});

test("no token is made when the output is systemd's journal", async () => {
  const folder = temporaryFolder();
  const script = ': >journal; JOURNAL_STREAM=$(stat -c %d:%i journal) exec "$@" >journal';
  const started = launch(
    "sh",
    ["-c", script, "sh", process.execPath, cli, "serve", "--port", "0", "--state-dir", "state"],
    {
      cwd: folder,
      env: { XDG_CONFIG_HOME: folder },
    },
  );
  await started.shows("nucleus token create");
  await eventually(() => expect(readFileSync(join(folder, "journal"), "utf8")).toContain("Console"));
  expect(readFileSync(join(folder, "journal"), "utf8")).not.toMatch(tokenPattern);
});

test("a start that cannot work names the cause, and exits with 2", async () => {
  const server = await hosted();
  const folder = temporaryFolder();
  writeFiles(folder, {
    "misspelt.json": { limits: { bodyByte: 1 } },
    "path.json": { origins: ["https://example.org/nucleus", "example.org"] },
  });
  const faults = [
    [["--port", "65536"], /0 to 65535/],
    [["--host", "localhost:80"], /no scheme or port/],
    [["--host", ""], /name or an IP address/],
    [["--port", new URL(server.url).port], /127.0.0.1:\d+: the port is in use/],
    [["--host", "[2001:db8::1]"], /\[2001:db8::1\]:0: this machine has no/],
    [["--state-dir", server.state], /another server is using/],
    [["--config", "misspelt.json"], /misspelt.json:3.*bodyBytes/],
    [["--config", "path.json"], /no path.*such as https/s],
    [["--config", "absent.json"], /absent.json/],
  ];
  for (const [args, words] of faults)
    expect(await serve(folder, ...args).ended, args.join(" ")).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(words),
    });
  expect(existsSync(join(folder, "state"))).toBe(false);
});

test("a log that nobody reads does not stop the server", async () => {
  const server = await hosted();
  server.process.child.stderr.pause();
  const connection = await dial(server);
  for (let sent = 0; sent < 3000; sent += 30) {
    connection.socket.write(head("GET /healthz").repeat(29) + head("GET /api/v1/none"));
    for (let seen = ""; !/"error"/.test(seen); ) seen = String(await once(connection.socket, "data"));
  }
  server.process.child.stderr.resume();
  await eventually(() => expect(logOf(server).filter(({ msg }) => msg === "request")).toHaveLength(3000));
});

async function inMidTurn() {
  const server = await hosted([{ text: "Thinking about it. ", hang: true }]);
  await server.operator.post("/projects", { name: "a" });
  const { id } = await server.operator.post("/runs", { project: "a", kind: "chat", prompt: "Go." });
  const stream = await dial(server, head(`GET /api/v1/runs/${id}/events`, server.operator));
  await eventually(() => expect(server.model.requests).toHaveLength(1));
  const { attempts } = await server.operator.get(`/runs/${id}`);
  const records = join(server.state, "projects/a/state/runs", attempts[0].records[0].id);
  return { server, stream, records, family: descendantsOf(server.process.child.pid) };
}

test("SIGTERM refuses new work, seals the live runs, tells their streams and exits with 0", async () => {
  const { server, stream, records, family } = await inMidTurn();
  const runner = Number(family[0]);
  // While its run is held, the server is seen in the middle of stopping.
  process.kill(runner, "SIGSTOP");
  try {
    server.process.child.kill("SIGTERM");
    await server.process.shows("stopping");
    for (const path of ["/healthz", "/api/v1/me"])
      expect(await send(server, path)).toMatchObject(refusal(503, "unavailable", /stopping/));
  } finally {
    process.kill(runner, "SIGCONT");
  }
  expect((await server.process.ended).status).toBe(0);
  expect(await stream.closed).toMatch(/"interrupted".*\r\n0\r\n\r\n$/s);
  expectSealed(records);
  expect(family.filter(isRunning)).toEqual([]);
  expect(logOf(server).at(-1).msg).toBe("stopped");
});

test("a second signal stops it without waiting, and leaves no process", async () => {
  const { server, family } = await inMidTurn();
  const runner = Number(family[0]);
  process.kill(runner, "SIGSTOP");
  try {
    server.process.child.kill("SIGINT");
    await server.process.shows("stopping");
    server.process.child.kill("SIGINT");
    expect(await server.process.ended).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("stopping at once"),
    });
  } finally {
    if (isRunning(runner)) process.kill(runner, "SIGCONT");
  }
  await eventually(() => expect(family.filter(isRunning)).toEqual([]));
});
