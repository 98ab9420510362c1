/** The terms of a web handle, as they bear on a command that is lent it, and the audit of such runs. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { question } from "../cli/approve.ts";
import { loadComposition } from "../runtime/config/load.ts";
import { startRun } from "../runtime/run.ts";
import { audit, auditJson } from "./support/audit.ts";
import { site, workplace } from "./support/net.ts";
import { project, succeed, writeFiles } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";

const services = { web: { use: "web" }, shell: { use: "shell" } };
const net = (host, more) => ({
  service: "web",
  ops: ["fetch", "request", "connect"],
  scope: [host],
  ...more,
});
const status = "curl -s -o /dev/null -w '%{http_code} '";
const tunnelStatus = "curl -sp -o /dev/null -w '%{http_connect} '";

/** Runs each line with every web handle. */
const runEach = async ({ handles, args }) => {
  const lend = Object.fromEntries(Object.entries(handles).filter(([, { service }]) => service === "web"));
  const outputs = [];
  for (const line of args) {
    const running = handles.kernel.call("exec", "bash", { args: ["-c", line] }, { lend });
    outputs.push(
      await running.then(
        ({ stdout }) => stdout.trim(),
        ({ code }) => code,
      ),
    );
  }
  return outputs;
};
const endless = (_, response) => response.write("begun\n");

test("a budget is charged for each connection and not for the command, and another handle then takes over", async () => {
  const { host, url } = await site();
  const { value } = await succeed({
    services,
    grants: { few: net(host, { budget: { calls: 2 } }), one: net(host, { budget: { calls: 1 } }) },
    args: ["true", Array(5).fill(`${status} ${url}`).join(";"), "echo still runs"],
    main: runEach,
  });
  expect(value).toEqual(["", "200 200 403 200 403", "still runs"]);
});

test("each connection uses the handle that fits, and an except on a host forbids tunnels to it", async () => {
  const [a, b] = [await site(), await site()];
  const { value, find } = await succeed({
    services,
    grants: { a: net(a.host, { except: [`${a.url}/admin`] }), b: net(b.host) },
    args: [
      `${status} ${a.url}/x; ${status} ${a.url}/admin/x; ${tunnelStatus} ${a.url}; ${tunnelStatus} ${b.url}`,
    ],
    main: runEach,
  });
  expect(value).toEqual(["200 403 403 200"]);
  expect(a.requests).toHaveLength(1);
  const [{ grants }] = find("start", { isolation: "command" });
  expect(grants.map(({ name, ops }) => `${name}: ${ops}`)).toEqual([
    "a: request,connect",
    "b: request,connect",
  ]);
});

test("a handle that may only fetch gives a command no network", async () => {
  const { value, find } = await succeed({
    services,
    grants: { pages: net("pages.invalid", { ops: ["fetch"] }) },
    args: ["printenv HTTP_PROXY || echo none"],
    main: runEach,
  });
  expect([value, find("start")]).toEqual([["none"], [expect.anything()]]);
});

describe("ask", () => {
  test("on an op that a command would get gates the whole command, and on another op does not", async () => {
    const { host, url, requests } = await site();
    const run = async (ask) =>
      (
        await succeed({
          services,
          grants: { net: net(host, { ask }) },
          args: [`curl -s ${url}`],
          main: runEach,
        })
      ).value;
    expect([await run(["connect"]), requests.length]).toEqual([["rejected"], 0]);
    expect(await run(["fetch"])).toEqual(["GET /"]);
  });

  test("shows the hosts, and one yes covers all of that command's connections and no later command", async () => {
    const { host, url } = await site();
    const { folder, out } = project({
      services,
      grants: { net: net(host, { ask: ["request", "connect"] }) },
      args: [`curl -s -d a ${url}; curl -sp ${url}`, `curl -s ${url}`],
      main: runEach,
    });
    const questions = [];
    const composition = await loadComposition(join(folder, "config.json"), {
      stateDir: join(folder, "state"),
    });
    const run = await startRun(composition, {
      onApproval: (request) =>
        run.decide(request.id, request.digest, {
          approved: questions.push(question(request)) === 1,
          by: "the test",
        }),
    });
    expect((await run.done).programs.main.value).toEqual(["POST / a\nGET /", "rejected"]);
    expect(questions).toEqual(Array(2).fill(expect.stringContaining(`reaches:   ["${host}"]`)));
    expectSealed(out);
  });
});

describe("a live tunnel", () => {
  /** It tells its parent once the server has spoken. */
  const worker = async ({ handles, args }) => {
    const lend = { net: handles.net };
    const call = handles.kernel.stream(
      "exec",
      "curl",
      { args: ["-spN", args.url], stream: "text" },
      { lend },
    );
    const chunks = call[Symbol.asyncIterator]();
    while (!(await chunks.next()).value.stdout);
    if (args.detach) return call.detach();
    await handles.parent.call("tell", "live");
    return codeOf(call.result);
  };
  const main = async ({ spawn, serve, args, adopted, handles }) => {
    const live = Promise.withResolvers();
    const tell = { description: "Tells.", input: z.object({}), run: () => live.resolve() };
    const parent = await serve("parent", { targets: "name", ops: { tell } });
    const grants = { net: { from: "net", ttlMs: args.ttlMs }, kernel: handles.kernel, parent };
    const child = await spawn("worker", { args, grants });
    if (!args.detach) {
      await live.promise;
      if (!args.ttlMs) await child.revoke("net");
      return child.wait();
    }
    const { result } = await adopted();
    await child.wait();
    await handles.net.call("request", `${args.url}/after`);
    if (args.revoke) await child.revoke("net");
    return result.then(
      ({ stdout }) => stdout,
      ({ code }) => code,
    );
  };
  const run = ({ host, url }, args) =>
    succeed({
      services,
      grants: { net: net(host, { delegate: 1 }) },
      programs: { worker },
      main,
      args: { url, ...args },
    });
  const tunnelResult = ({ find }) => find("result", { id: find("call", { op: "connect" })[0].id })[0];

  test("is cut by a revocation", async () => {
    const ran = await run(await site(endless));
    expect([ran.value, tunnelResult(ran).code]).toEqual(["cancelled", "cancelled"]);
  });

  test("is cut by an expiry", async () => {
    const ran = await run(await site(endless), { ttlMs: 8000 });
    expect([ran.value, tunnelResult(ran).code]).toEqual(["cancelled", "cancelled"]);
    expect(ran.find("revoke", { by: "kernel" })[0].reason).toContain("has expired");
  });

  test("of a detached command outlives its worker, and not a revocation", async () => {
    const held = [];
    const finishing = await site((request, response) => {
      if (request.url === "/after") return response.end(() => held[0].end("ended\n"));
      held.push(response);
      endless(request, response);
    });
    expect((await run(finishing, { detach: true })).value).toBe("begun\nended\n");
    const open = await site((request, response) =>
      request.url === "/after" ? response.end() : endless(request, response),
    );
    expect((await run(open, { detach: true, revoke: true })).value).toBe("cancelled");
  });
});

test("a proxy takes no name of its caller's, and gives back its place in the tree", async () => {
  const { value } = await succeed({
    services,
    grants: { net: net("granted.invalid", { delegate: 1 }) },
    limits: { processes: 2, sandboxes: 2 },
    programs: { proxy: async () => "mine" },
    main: async ({ handles: { kernel, net }, spawn }) => {
      const codes = [];
      for (let count = 0; count < 3; count++)
        codes.push(await codeOf(kernel.call("exec", "true", {}, { lend: { net } })));
      return [...codes, await (await spawn("proxy", { as: "proxy" })).wait()];
    },
  });
  expect(value).toEqual(["ok", "ok", "ok", "mine"]);
});

test("a shell's job has the hosts that were lent with it, and the log says whose connections they were", async () => {
  const { host, url } = await site();
  const { value, folder } = await succeed({
    services,
    grants: { net: net(host), shell: { service: "shell", ops: ["start"] } },
    args: { url },
    main: ({ handles: { shell, net }, args }) =>
      shell.call("start", "job", { command: `curl -s ${args.url}` }, { lend: { net } }),
  });
  expect(value.stdout).toBe("GET /\n");
  const { records } = await auditJson(folder, "log", "out", "--type", "call", "--target", host);
  expect(records[0]).toMatchObject({ op: "request", process: "_services/shell/_proxy-2", for: "main" });
});

describe("the audit of a command's connections", () => {
  test("explains one from the composition's grant down to the proxy, and reports it", async () => {
    const { host, url } = await site();
    const { run, folder } = workplace();
    await run(["--net", host], `curl -s ${url}; curl -s http://other.invalid`);
    const allowed = await auditJson(folder, "explain", "out", "call-2");
    expect(allowed.chain.map(({ holder, how }) => `${holder} ${how}`)).toEqual([
      "exec composition",
      "exec lent",
      "exec/_proxy-1 lent",
    ]);
    expect((await auditJson(folder, "explain", "out", "call-3")).decided).toMatchObject({
      by: "kernel",
      hop: 0,
    });
    expect((await audit(folder, "explain", "out", "call-1")).stdout).toContain(`reaching ${host}`);
    expect((await audit(folder, "report", "out", "-o", "report.html")).status).toBe(0);
    expect(readFileSync(join(folder, "report.html"), "utf8")).toContain("<html");
  });

  test("suggests only the hosts and ops that were used, and says what another policy would change", async () => {
    const [used, unused, refused] = [await site(), await site(), await site()];
    const { folder, run } = project({
      services,
      grants: { net: net(used.host, { scope: [used.host, unused.host] }) },
      args: [`${status} ${used.url}/a; ${status} ${refused.url}`, `${status} ${used.url}/b`],
      main: runEach,
    });
    const written = JSON.parse(readFileSync(join(folder, "config.json"), "utf8"));
    const { value } = await run();
    const whatIf = (more) => {
      Object.assign(written.start[0].grants.net, more);
      writeFiles(folder, { "other.json": written });
      return auditJson(folder, "whatif", "out", "--config", "other.json");
    };
    const targets = (differences) => differences.map(({ target }) => target);
    expect(await whatIf({})).toMatchObject({ refused: [], changed: [], loosened: [], asked: [] });
    const other = await whatIf({ scope: [`${used.url}/b`, refused.host] });
    expect([targets(other.refused), targets(other.loosened)]).toEqual([
      [`${used.url}/a`],
      [`${refused.url}/`],
    ]);
    expect(other.changed[0].reason).toBe(`it would reach ${used.url}/b, ${refused.host}`);
    expect(targets((await whatIf({ ops: ["fetch"] })).refused)).toEqual([`${used.url}/a`, `${used.url}/b`]);

    const { stdout } = await audit(folder, "suggest", "out");
    expect(JSON.parse(stdout).start[0].grants.net).toMatchObject({
      ops: ["request"],
      scope: [`${used.url}/a`, `${used.url}/b`],
    });
    writeFiles(folder, { "config.json": stdout });
    expect((await run()).value).toEqual(value);
  });
});
