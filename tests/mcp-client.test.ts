/** Real servers, and what the settings grant on them. */
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables this way
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, chatProject } from "./support/chat.ts";
import { everythingOf, listen, odd, oddServer, offered, official, tryServers } from "./support/mcp.ts";
import { nucleus, temporaryFolder, writeFiles } from "./support/project.ts";
import { expectSealed } from "./support/records.ts";
import { byTask, calling, converse, failure, having, resultsOf, taskOf } from "./support/tools.ts";

test("server-everything's tools reach the model and run_code, each behind ask until the settings allow it", async () => {
  const everything = {
    command: "node",
    args: [official("everything"), "stdio"],
    autoApprove: ["echo", "get-sum", "get-tiny-image", "get-structured-content"],
  };
  const code = `const { structuredContent } = await tools["mcp__everything__get-structured-content"]({ location: "Chicago" });
    return [typeof structuredContent.temperature, await tools["mcp__everything__get-env"]({}).catch(({ code }) => code)];`;
  const { said, bodies, find } = await tryServers(
    { everything },
    {
      echo: ["mcp__everything__echo", { message: "héllo" }],
      wrong: ["mcp__everything__get-sum", { a: "one" }],
      image: ["mcp__everything__get-tiny-image", {}],
      hinted: ["mcp__everything__get-env", {}],
      code: ["run_code", { code }],
    },
  );
  expect(said).toMatchObject({
    echo: "Echo: héllo",
    wrong: having("validation"),
    image: having("[An image.]"),
    hinted: failure("rejected"),
    code: expect.stringMatching(/number.*rejected/s),
  });
  expect(offered(bodies()[0]).length).toBeGreaterThan(10);
  expect(JSON.stringify(bodies()[1])).toContain("data:image/png;base64,iVBOR");
  expect(find("call", { op: "echo" })).toMatchObject([{ service: "mcp-everything", target: "echo" }]);
  expect(find("call", { op: "exec" })).toHaveLength(1);
});

test.each([[[]], [["--read-only"]]])(
  "server-filesystem, told to serve /, sees only its grant: %j",
  async (flags) => {
    const names = ["read_text_file", "list_directory", "write_file"];
    const fs = {
      ...{ command: "node", args: [official("filesystem"), "/"], read: ["docs"], write: ["out"] },
      ...{ autoApprove: ["*"], readOnly: names },
    };
    const files = {
      "docs/a.txt": "shown",
      "docs/.env": "KEY=unseen",
      "private.txt": "unseen",
      "out/keep": "",
    };
    const { said, project } = await tryServers(
      { fs },
      ({ project, folder }) => ({
        granted: ["mcp__fs__read_text_file", { path: join(project, "docs/a.txt") }],
        beside: ["mcp__fs__read_text_file", { path: join(project, "private.txt") }],
        env: ["mcp__fs__read_text_file", { path: join(project, "docs/.env") }],
        settings: ["mcp__fs__read_text_file", { path: join(folder, "config/nucleus/settings.json") }],
        top: ["mcp__fs__list_directory", { path: project }],
        inRead: ["mcp__fs__write_file", { path: join(project, "docs/b.txt"), content: "new" }],
        inWrite: ["mcp__fs__write_file", { path: join(project, "out/b.txt"), content: "new" }],
      }),
      { files, flags },
    );
    expect(said).toMatchObject({
      granted: "shown",
      beside: having("ENOENT"),
      settings: having("ENOENT"),
      top: "[DIR] docs\n[DIR] out",
      inRead: having("EROFS"),
    });
    expect(JSON.stringify(said)).not.toContain("unseen");
    // Even a tool that was wrongly declared read-only cannot write.
    expect(existsSync(join(project, "out/b.txt"))).toBe(flags.length === 0);
  },
);

test("a server with no grants sees neither the project nor the user's settings", async () => {
  const { said } = await tryServers({ s: odd() }, ({ project, folder }) => ({
    project: ["mcp__s__sees", { path: project }],
    settings: ["mcp__s__sees", { path: join(folder, "config") }],
  }));
  expect(said).toEqual({ project: "false", settings: "false" });
});

test("tools can be turned off, picked, and budgeted singly or together", async () => {
  const { said, bodies } = await tryServers(
    {
      s: odd("plain", {
        disabledTools: ["crash"],
        toolBudgets: { echo: { calls: 1 } },
        budget: { calls: 3 },
      }),
      few: odd("plain", { tools: ["echo", "other"], autoApprove: ["echo", "count"], budget: { calls: 0 } }),
      off: odd("plain", { disabled: true }),
    },
    {
      first: ["mcp__s__echo", { text: "1" }],
      second: ["mcp__s__echo", { text: "2" }],
      off: ["mcp__s__crash", {}],
      other: ["mcp__s__other", {}],
      third: ["mcp__s__count", {}],
      fourth: ["mcp__s__count", {}],
      unpicked: ["mcp__few__count", {}],
      none: ["mcp__few__echo", {}],
    },
  );
  expect(said).toEqual({
    first: "1",
    second: failure("exhausted"),
    off: failure("denied"),
    other: "other",
    third: "3",
    fourth: failure("exhausted", "3 calls"),
    unpicked: failure("denied"),
    none: failure("exhausted"),
  });
  const names = offered(bodies()[0]);
  expect(names).not.toContain("mcp__s__crash");
  expect(names.filter((name) => !name.startsWith("mcp__s__"))).toEqual(["mcp__few__echo", "mcp__few__other"]);
});

test("--read-only grants the tools that the user calls read-only, whatever the server hints", async () => {
  const { said, bodies, stderr, find } = await tryServers(
    { s: odd("plain", { readOnly: ["echo"] }), undeclared: odd() },
    { echo: ["mcp__s__echo", { text: "hi" }], other: ["mcp__s__other", {}] },
    { flags: ["--read-only"] },
  );
  expect(said).toEqual({ echo: "hi", other: failure("denied") });
  expect(offered(bodies()[0])).toEqual(["mcp__s__echo"]);
  expect(stderr).toContain("undeclared is left out: this run is read-only");
  expect(find("call", { op: "exec" })).toHaveLength(1);
});

test("a role gets only the tools that it names, and they stay behind ask", async () => {
  const tries = [
    calling({
      echo: ["mcp__s__echo", { text: "hi" }],
      other: ["mcp__s__other", {}],
      count: ["mcp__s__count", {}],
    }),
    "Done.",
  ];
  const spawns = ["explorer", "picker", "reader"].map((role) => call("spawn", { role, prompt: role }));
  const chat = await chatProject(
    byTask({ "Go.": [...spawns, "Done."], explorer: tries, picker: tries, reader: tries }),
    {
      settings: {
        mcpServers: { s: odd("plain", { readOnly: ["echo"], autoApprove: ["echo", "count"] }) },
        roles: {
          picker: { description: "Picks.", tools: ["s.other"] },
          reader: { description: "Reads.", tools: ["read_file"] },
        },
      },
    },
  );
  const { track, find } = await chat.run();
  const toolsOf = (role) => offered(chat.bodies().find((body) => taskOf(body) === role));
  expect(["explorer", "picker", "reader"].map(toolsOf)).toEqual([["mcp__s__echo"], ["mcp__s__other"], []]);
  expect(resultsOf(track, "chat/agent/explorer-1")).toEqual({
    echo: "hi",
    other: failure("denied"),
    count: failure("denied"),
  });
  expect(resultsOf(track, "chat/agent/picker-2")).toEqual({
    echo: failure("denied"),
    other: failure("rejected"),
    count: failure("denied"),
  });
  expect(find("call", { op: "exec" })).toHaveLength(1);
});

test("a tool that appears later is offered and behind ask, and one that goes is no longer offered", async () => {
  const asked = [];
  const { conversation, bodies, said } = await converse(
    [
      calling({ grow: ["mcp__s__grow", {}], shrink: ["mcp__s__shrink", {}] }),
      calling({ late: ["mcp__s__late", { n: 1 }] }),
      "Done.",
    ],
    {
      settings: { mcpServers: { s: odd("plain", { autoApprove: ["grow", "shrink"] }) } },
      chat: { onApproval: (request) => asked.push(request) > 0 },
    },
  );
  await conversation.send("Go.");
  const [before, after] = bodies().map(offered);
  expect(after).toEqual([...before.filter((name) => name !== "mcp__s__other"), "mcp__s__late"]);
  expect(asked).toMatchObject([{ service: "mcp-s", op: "late", args: { n: 1 } }]);
  expect(said().late).toBe("I am new");
});

test("secrets reach the server whole, and no record, message or model, even if it repeats them", async () => {
  const awkward = "first-line-of-pem\n'\"$(exit 1)` é second-line-of-pem\\n";
  const s = odd("plain", {
    args: [oddServer, "plain", "postgres://me:${DB_WORD}@db/${DB_NAME:-main}"],
    env: {
      TOKEN: "literal-s3cret",
      PEM: awkward,
      MIXED: "x-${env:FROM_HOST}",
      LEVEL: 1,
      REGION: "eu-central-1",
    },
    envFile: "more.env",
    notSecret: ["REGION"],
  });
  const env = { DB_WORD: "word-of-the-db", FROM_HOST: "host-s3cret" };
  const backwards = (name) => ["mcp__s__backwards", { name }];
  const run = await tryServers(
    { s, dead: odd("dies", { env: { TOKEN: "dying-s3cret" } }) },
    {
      ...{ pem: backwards("PEM"), mixed: backwards("MIXED"), arg: backwards(0), filed: backwards("FILED") },
      all: ["mcp__s__secrets", {}],
      refuse: ["mcp__s__refuse", {}],
      crash: ["mcp__s__crash", {}],
      shell: ["exec", { command: "env" }],
    },
    { env, outside: { "config/nucleus/more.env": "FILED=filed-s3cret\n" } },
  );
  const forwards = (label) => [...run.said[label]].reverse().join("");
  expect(["pem", "mixed", "arg", "filed"].map(forwards)).toEqual([
    awkward,
    "x-host-s3cret",
    "postgres://me:word-of-the-db@db/main",
    "filed-s3cret",
  ]);
  expect(JSON.parse(run.said.all)[0]).toMatchObject({
    TOKEN: "[hidden]",
    LEVEL: "1",
    REGION: "eu-central-1",
  });
  expect(run.said.crash).toContain("on fire [hidden]");
  const printed = await run.command(["chat", ...run.flags, "--print-config"], { env }).ended;
  expect(printed.stdout).toContain('"mcp-s"');
  expect(
    (everythingOf(run) + printed.stdout).match(/.{0,80}(s3cret|line-of-pem|word-of-the-db)/g),
  ).toBeNull();
});

test("a secret that a server sends to one of its hosts over plain HTTP is in no record", async () => {
  const { host, url, requests } = await listen((_, response) => response.end());
  const run = await tryServers(
    { s: odd("plain", { env: { TOKEN: "sent-s3cret" }, hosts: [host] }) },
    { signIn: ["mcp__s__signIn", { url }] },
  );
  expect(run.said.signIn).toBe("200");
  expect(requests.map((sent) => [sent.url, sent.headers.authorization])).toEqual([
    ["/?key=sent-s3cret", "sent-s3cret"],
  ]);
  expect(run.find("call", { op: "request" })).toHaveLength(1);
  expect(everythingOf(run).match(/.{0,80}s3cret/g)).toBeNull();
});

test("in a composition, a script can test a policy on a server's tools", async () => {
  const folder = temporaryFolder();
  const tool = (handle, op, more) => ({ call: handle, op, target: op, ...more });
  const says = (text) => ({ content: [{ type: "text", text }] });
  writeFiles(folder, {
    "code/server.mjs": readFileSync(oddServer, "utf8"),
    "data/private.txt": "",
    key: "from-a-key-file\n",
    "script.json": {
      steps: [
        tool("most", "sees", {
          args: { path: join(folder, "data") },
          lend: { data: { from: "data" } },
          returns: says("false"),
        }),
        tool("one", "echo", { args: { text: "hi" }, returns: says("hi") }),
        tool("one", "other", { expect: "denied" }),
        tool("one", "tools/list", { expect: "denied" }),
        tool("one", "echo"),
        tool("one", "echo", { expect: "exhausted" }),
        tool("most", "backwards", { args: { name: "TOKEN" }, returns: says("elif-yek-a-morf") }),
        tool("most", "crash", { expect: "denied" }),
        tool("most", "crash", { target: "echo", expect: "denied" }),
        tool("most", "tools/any", { expect: "invalid" }),
        tool("most", "echo", { args: ["no object"], expect: "invalid" }),
        tool("most", "missing", { expect: "invalid" }),
        tool("most", "hang", { timeoutMs: 200, expect: "timeout" }),
        tool("most", "cancelled", { returns: says("1") }),
        tool("empty", "tools/list", { expect: "unavailable" }),
      ],
    },
    "config.json": {
      version: 1,
      services: {
        fs: { use: "files", root: "." },
        empty: { use: "mcp" },
        server: {
          ...{ use: "mcp", command: "node", args: [join(folder, "code/server.mjs")] },
          env: { TOKEN: { keyFile: "key" } },
          grants: { code: { service: "fs", ops: ["read", "list"], scope: ["code"] } },
        },
      },
      commands: { toolchains: [join(process.execPath, "../..")] },
      programs: { main: { use: "script", script: "script.json" } },
      start: [
        {
          program: "main",
          grants: {
            one: { service: "server", ops: ["echo"], budget: { calls: 2 } },
            most: { service: "server", ops: ["tools/any"], except: ["crash"] },
            data: { service: "fs", ops: ["read", "list"], scope: ["data"] },
            empty: { service: "empty", ops: ["tools/list"] },
          },
        },
      ],
    },
  });
  const { status, stdout, stderr } = await nucleus(folder, ["run", "config.json"]).ended;
  expect(status, stdout + stderr).toBe(0);
  expectSealed(join(folder, "out"));
});
