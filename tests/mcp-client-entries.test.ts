/** Entries of `mcpServers` as people have them: each works, or is left out with the cure. */
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables this way
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { chatProject } from "./support/chat.ts";
import { listen, odd, oddServer, offered, tryServers } from "./support/mcp.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";
import { failure } from "./support/tools.ts";

const source = readFileSync(oddServer, "utf8");
const executable = `#!/usr/bin/env node\n${source}`;
const echoes = (...names) =>
  Object.fromEntries(names.map((name) => [name, [`mcp__${name}__echo`, { text: name }]]));
const echoed = (...names) => Object.fromEntries(names.map((name) => [name, name]));

const python = `
import json, sys, helper
for line in sys.stdin:
    m = json.loads(line)
    if "id" not in m: continue
    p = m.get("params", {})
    result = {
        "initialize": lambda: {"protocolVersion": p["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "py", "version": "1"}},
        "tools/list": lambda: {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]},
        "tools/call": lambda: {"content": [{"type": "text", "text": p["arguments"]["text"]}]},
    }[m["method"]]()
    print(json.dumps({"jsonrpc": "2.0", "id": m["id"], "result": result}), flush=True)
`;

async function planOf(mcpServers, { files, settings, env } = {}) {
  const chat = await chatProject([], { files, settings: { ...settings, mcpServers } });
  const ended = await chat.command(["chat", ...chat.flags, "--print-config"], { env }).ended;
  const { services = {} } = JSON.parse(ended.stdout || "{}");
  const names = Object.keys(services).filter((name) => name.startsWith("mcp-"));
  return { ...ended, services, names };
}

test("a script, a script with a cwd, and an installed package's command all start", async () => {
  const folder = temporaryFolder();
  writeFiles(folder, {
    "lib/node_modules/odd/cli.mjs": executable,
    "app/package.json": { type: "module" },
    "app/build/index.js": 'import "dependency";',
    "app/node_modules/dependency/package.json": { type: "module", main: "main.js" },
    "app/node_modules/dependency/main.js": source,
  });
  chmodSync(join(folder, "lib/node_modules/odd/cli.mjs"), 0o755);
  mkdirSync(join(folder, "bin"));
  symlinkSync("../lib/node_modules/odd/cli.mjs", join(folder, "bin/odd-server"));
  const { said } = await tryServers(
    {
      beside: {
        command: "node",
        args: ["server.mjs"],
        alwaysAllow: ["echo"],
        timeout: 60,
        transportType: "stdio",
      },
      built: {
        type: "stdio",
        command: "node",
        args: ["build/index.js"],
        cwd: "${APP}",
        autoApprove: ["echo"],
      },
      global: { command: "odd-server", env: {}, autoApprove: ["echo"] },
    },
    echoes("beside", "built", "global"),
    {
      outside: { "config/nucleus/server.mjs": source },
      env: { PATH: `${join(folder, "bin")}:${process.env.PATH}`, APP: join(folder, "app") },
    },
  );
  expect(said).toEqual(echoed("beside", "built", "global"));
});

test("a Python server starts from its virtual environment, and one that lacks its modules is told so", async () => {
  const folder = temporaryFolder();
  execFileSync("python3", ["-m", "venv", "--without-pip", join(folder, "venv")]);
  const command = join(folder, "venv/bin/python");
  const packages = execFileSync(command, ["-c", "import site; print(site.getsitepackages()[0], end='')"]);
  writeFiles(String(packages), { "helper.py": "", "served.py": python });
  writeFiles(folder, { "app/server.py": python, "app/helper.py": "" });
  const script = { command: "python3", args: [join(folder, "app/server.py")], autoApprove: ["*"] };
  const { said, stderr } = await tryServers(
    {
      venv: { command, args: ["-m", "served"], autoApprove: ["*"] },
      lacking: script,
      mended: { ...script, read: [join(folder, "app")] },
      absent: { command: "no-such-program" },
    },
    echoes("venv", "mended"),
  );
  expect(said).toEqual(echoed("venv", "mended"));
  expect(stderr).toMatch(
    /lacking cannot be listed: .*?No module named 'helper'\s+It sees only its own program/s,
  );
  expect(stderr).toMatch(/absent cannot be listed: .*?not found\s+Its program.* full path in "command"/s);
});

test("npx fetches a server from a registry in its hosts, and a server reaches those hosts alone", async () => {
  const folder = temporaryFolder();
  const manifest = { name: "odd-server", version: "1.0.0", bin: { "odd-server": "cli.mjs" } };
  writeFiles(folder, { "package/package.json": manifest, "package/cli.mjs": executable });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: folder });
  const registry = await listen(({ url }, response) => {
    const version = { ...manifest, dist: { tarball: `${registry.url}/odd.tgz` } };
    const packument = {
      name: manifest.name,
      "dist-tags": { latest: "1.0.0" },
      versions: { "1.0.0": version },
    };
    response.end({ "/odd.tgz": tarball, "/odd-server": JSON.stringify(packument) }[url] ?? "{}");
  });
  const other = await listen((_, response) => response.end("reached"));
  const { said, stderr } = await tryServers(
    {
      fetched: {
        ...{ command: "npx", args: ["-y", "odd-server"], env: { npm_config_registry: registry.url } },
        ...{ hosts: [registry.host], autoApprove: ["*"] },
      },
    },
    {
      ...echoes("fetched"),
      granted: ["mcp__fetched__get", { url: `${registry.url}/ping` }],
      other: ["mcp__fetched__get", { url: other.url }],
    },
  );
  expect(said, stderr).toMatchObject({ fetched: "fetched", granted: "{}" });
  expect(other.requests).toEqual([]);
});

test("an entry that cannot work is left out with the cure, and the others stay", async () => {
  const cases = {
    npx: [{ command: "npx", args: ["-y", "some-server"] }, '"hosts": ["registry.npmjs.org"]'],
    uvx: [{ command: "uvx", args: ["some-server"] }, '"hosts": ["pypi.org","files.pythonhosted.org"]'],
    docker: [{ command: "docker", args: ["run", "-i", "image"] }, "run the container yourself"],
    sse: [{ type: "sse", url: "https://example.org/sse" }, "old SSE transport"],
    socket: [{ type: "ws", url: "wss://example.org" }, 'Use "stdio" or "http"'],
    empty: [{}, 'either "command" or "url"'],
    unset: [odd("plain", { env: { KEY: "${NEVER_SET_HERE}" } }), "has no NEVER_SET_HERE"],
    input: [odd("plain", { env: { KEY: "${input:key}" } }), "does not prompt"],
    script: [{ command: "node", args: ["missing.js"] }, "Write its full path"],
    program: [{ command: "./missing" }, "is not a program"],
    disk: [odd("plain", { read: ["/"] }), "whole disk"],
    password: [{ url: "https://me:hunter22@example.org" }, "move the password"],
  };
  const entries = Object.fromEntries(Object.entries(cases).map(([name, [entry]]) => [name, entry]));
  const { stderr, names, services } = await planOf({
    ...entries,
    kept: {
      serverUrl: "http://example.org/mcp",
      headers: { Key: "hunter22" },
      oauth: {},
      budgets: 1,
      timeout: 30,
    },
    off: { command: "docker", enabled: false },
  });
  for (const [name, [, cure]] of Object.entries(cases))
    expect(stderr).toMatch(new RegExp(`server ${name} is left out: .*${RegExp.escape(cure)}`));
  expect(names).toEqual(["mcp-kept"]);
  expect(services["mcp-kept"].callTimeoutMs).toBe(30_000);
  for (const words of ['"oauth" is not supported', 'Did you mean "budget"', "unencrypted"])
    expect(stderr).toContain(words);
  expect(stderr).not.toMatch(/hunter22|server off/);
});

test("code that agents may change gets no secrets or hosts, unless the entry accepts that", async () => {
  const inProject = (more) => ({ command: "node", args: ["${workspaceFolder}/server.mjs"], ...more });
  const { names, stderr, services } = await planOf(
    {
      plain: inProject({ env: { NODE_ENV: "production" } }),
      secrets: inProject({ env: { KEY: "hunter22" } }),
      hosts: inProject({ hosts: ["example.org"] }),
      module: {
        command: "python3",
        args: ["-m", "server"],
        cwd: "${workspaceFolder}",
        hosts: ["example.org"],
      },
      searched: odd("plain", { env: { KEY: "hunter22", NODE_PATH: "${workspaceFolder}" }, read: ["."] }),
      folders: inProject({ read: [temporaryFolder()] }),
      accepted: inProject({ hosts: ["example.org"], allowWritableCode: true }),
      npx: { command: "npx", args: ["-y", "server"], hosts: ["example.org"], write: ["."] },
    },
    { files: { "server.mjs": source } },
  );
  expect(names).toEqual(["mcp-plain", "mcp-folders", "mcp-accepted", "mcp-npx"]);
  expect(stderr).toMatch(/secrets is left out: agents may change server.mjs.*"allowWritableCode"/);
  expect(stderr).toMatch(/server folders: agents may change/);
  expect(services["mcp-npx"].cwd).toBeUndefined();
});

test("a server's secret can be neither given to every command nor read from its file", async () => {
  const s = odd("plain", { env: { KEY: "${MY_KEY}" } });
  const { status, stderr } = await planOf(
    { s },
    { settings: { env: ["MY_KEY"] }, env: { MY_KEY: "hunter22" } },
  );
  expect([status, stderr]).toEqual([2, expect.stringContaining("MY_KEY, a key")]);

  const { said, bodies } = await tryServers(
    ({ project }) => ({ s: odd("plain", { envFile: join(project, "keys.txt") }) }),
    { read: ["read_file", { path: "keys.txt" }] },
    { files: { "keys.txt": "KEY=hunter22" } },
  );
  expect(said.read).toEqual(failure("denied"));
  expect(offered(bodies()[0])).toContain("mcp__s__echo");
});
