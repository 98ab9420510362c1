/** `nucleus mcp`, with the official client, in the protocol's older and newer forms. */
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test } from "vitest";
import { chatProject, toolsIn } from "./support/chat.ts";
import { probeModule, withProbe } from "./support/own-tools.ts";
import { cli, eventually, nodeFlags, repository, writeFiles } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";
import { failure, having } from "./support/tools.ts";

const eras = { older: {}, newer: { versionNegotiation: { mode: { pin: "2026-07-28" } } } };

async function connect(chat, { args = [], era = "older", elicit } = {}) {
  const client = new Client(
    { name: "tester", version: "1" },
    { ...eras[era], capabilities: elicit ? { elicitation: {} } : {} },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params.message));
  const env = { ...process.env, ...chat.env };
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [...nodeFlags, cli, "mcp", ...args],
      cwd: chat.project,
      env,
      stderr: "ignore",
    }),
  );
  onTestFinished(() => client.close());
  return {
    client,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    async call(name, args, options) {
      const { content, isError } = await client.callTool({ name, arguments: args }, options);
      expect(Boolean(isError)).toBe(content[0].text.startsWith("Error ("));
      return content[0].text;
    },
    /** Closes it, and gives the records. */
    async records(out) {
      await client.close();
      const runs = join(chat.state, "runs");
      // A newer client first starts a server only to ask for its version.
      const used = () => readdirSync(runs).find((run) => existsSync(join(runs, run, "tools/toolbox")));
      return eventually(() => expectSealed(out ?? join(runs, used())));
    },
  };
}

test("it offers chat's tools under the same names, confined and on the record", async () => {
  const files = { a: "one\n", ".env": "SECRET", "p.png": Buffer.from("89504e470d0a1a0a00", "hex") };
  const chat = await chatProject(
    ["Done."],
    withProbe({ ops: ["get", "put"] }, { files, outside: { secret: "SECRET" } }),
  );
  await chat.run();
  const { client, names, call, records } = await connect(chat);
  const ofAgents = [
    "spawn",
    "prove",
    "ultramath",
    "memory_read",
    "memory_write",
    "context_occupancy",
    "context_compact",
  ];
  expect(await names()).toEqual(toolsIn(chat.bodies()[0]).filter((name) => !ofAgents.includes(name)));

  await call("edit_file", { path: "a", old_string: "one", new_string: "two" });
  await call("exec", { command: "export KEPT=1" });
  expect(await call("exec", { command: "echo $KEPT; cat a .env ../secret" })).toMatch(
    /^1\ntwo\n\[stderr\].*No such file/s,
  );
  expect(await call("read_file", { path: ".env" })).toEqual(failure("denied"));
  expect(await call("run_code", { code: 'return tools.probe_get({ key: "a" })' })).toBe("none");
  expect(await call("nothing", {})).toEqual(failure("not_found"));
  const { content } = await client.callTool({ name: "read_file", arguments: { path: "p.png" } });
  expect(content[1]).toMatchObject({ type: "image", mimeType: "image/png" });
  const denials = (await records()).filter(({ decision }) => decision === "deny");
  expect(denials).toMatchObject([{ process: "tools/toolbox", op: "read", target: ".env" }]);
});

test("--read-only offers nothing that changes, and its shell cannot write", async () => {
  const chat = await chatProject([], withProbe({ ops: ["get", "put"] }));
  const { names, call } = await connect(chat, { args: ["--read-only", "--project", chat.project] });
  expect((await names()).filter((name) => /write|edit|probe/.test(name))).toEqual(["probe_get"]);
  expect(await call("write_file", { path: "a", content: "" })).toEqual(failure("denied"));
  expect(await call("exec", { command: "touch a" })).toEqual(having("Read-only"));
});

describe.each(Object.keys(eras))("with the %s protocol", (era) => {
  const settings = { ask: { files: ["changes"] } };
  const write = (path) => ["write_file", { path, content: "new \x1b[2J\n" }];

  test("an approval is elicited, with the whole call, and only a yes allows it", async () => {
    const chat = await chatProject([], { settings });
    const answers = [
      { action: "accept", content: { allow: true } },
      { action: "accept", content: { allow: false } },
      { action: "decline" },
    ];
    const asked = [];
    const { call, records } = await connect(chat, {
      era,
      elicit: (message) => answers[asked.push(message) - 1],
    });
    expect(await call(...write("a"))).toMatch(/^Wrote/);
    expect([await call(...write("b")), await call(...write("c"))]).toEqual(
      Array(2).fill(failure("rejected")),
    );
    expect(asked[0]).toMatch(/create "a" on files.*\+new \\u\{1b\}\[2J/s);
    expect(readdirSync(chat.project)).toEqual(["a"]);
    expect((await records()).find(({ type }) => type === "approval")).toMatchObject({
      by: "the user of the MCP client tester",
    });
  });

  test("calls at once each get their own verdict", async () => {
    const chat = await chatProject([], { settings });
    const elicit = (message) => ({ action: "accept", content: { allow: /"yes\d"/.test(message) } });
    const { call } = await connect(chat, { era, elicit });
    await Promise.all(["yes1", "no1", "yes2", "no2"].map((path) => call(...write(path))));
    expect(readdirSync(chat.project)).toEqual(["yes1", "yes2"]);
  });

  test("a question does not hold up a call that needs none", async () => {
    const chat = await chatProject([], withProbe({ ask: ["put"] }));
    const [asked, answer] = [Promise.withResolvers(), Promise.withResolvers()];
    const elicit = () => {
      asked.resolve();
      return answer.promise;
    };
    const { call } = await connect(chat, { era, elicit });
    const free = call("exec", { command: "for i in $(seq 600); do [ -e go ] || sleep 0.1; done" });
    const waiting = call("probe_put", { key: "a", text: "b" });
    await asked.promise;
    writeFiles(chat.project, { go: "" });
    expect(await free).toBe("[Exit status 0.]");
    answer.resolve({ action: "decline" });
    expect(await waiting).toEqual(failure("rejected"));
  });

  test("a client with no elicitation is told why the call was rejected", async () => {
    const { call } = await connect(await chatProject([], { settings }), { era });
    expect(await call(...write("a"))).toEqual(failure("rejected", "no elicitation"));
  });

  test("a cancellation ends the command", async () => {
    const chat = await chatProject([]);
    const { call, records } = await connect(chat, { era });
    const stop = new AbortController();
    const running = call("exec", { command: "touch begun; sleep 60" }, { signal: stop.signal });
    await eventually(() => expect(existsSync(join(chat.project, "begun"))).toBe(true));
    stop.abort();
    await expect(running).rejects.toThrow();
    expect(await call("exec", { command: "echo next" })).toMatch(/^next/);
    expect((await records()).filter(({ code }) => code === "cancelled").length).toBeGreaterThan(0);
  });
});

test("with a composition it offers that file's handles, such as the slice's", async () => {
  const chat = await chatProject([]);
  cpSync(join(repository, "examples/slice"), chat.project, {
    recursive: true,
    filter: (path) => !/\/(out|log)[^/]*$/.test(path),
  });
  const { names, call, records } = await connect(chat, { args: ["config.json"], era: "newer" });
  expect(await names()).toEqual(["read_file", "write_file", "list_dir", "run_code"]);
  expect(await call("write_file", { path: "work/new.txt", content: "new" })).toMatch(/^Wrote/);
  expect(await call("read_file", { path: "work/new.txt" })).toBe("new");
  expect(await call("read_file", { path: "secret.txt" })).toEqual(failure("denied"));
  await records(join(chat.project, "out"));
});

test("a composition's own module becomes tools, and --read-only narrows them", async () => {
  const config = {
    ...{
      version: 1,
      services: { notes: { use: "./probe.ts" } },
      programs: { none: { use: "script", steps: [] } },
    },
    start: [{ program: "none", grants: { notes: { service: "notes", ops: ["get", "put"], scope: ["a"] } } }],
  };
  const chat = await chatProject([], { files: { "probe.ts": probeModule, "config.json": config } });
  const { names, call } = await connect(chat, { args: ["config.json", "--read-only"] });
  expect(await names()).toEqual(["run_code", "notes_get"]);
  expect([await call("notes_get", { key: "A" }), await call("notes_get", { key: "b" })]).toEqual([
    "none",
    failure("denied"),
  ]);
});

test("it ends when its input does, with nothing on standard output", async () => {
  const chat = await chatProject([]);
  const started = chat.command(["mcp"], { stdio: "pipe" });
  started.child.stdin.end();
  expect(await started.ended).toMatchObject({ status: 0, stdout: "", stderr: having("Records:") });
});
