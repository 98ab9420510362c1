/** What the settings give tools, servers and hosts, against the rules that hold for agents. */
import { expect, test } from "vitest";
import { batchProject, task } from "./support/batch.ts";
import { chatProject } from "./support/chat.ts";
import { scripted } from "./support/model.ts";
import { probeModule, withProbe } from "./support/own-tools.ts";
import { failure, having, tryTools } from "./support/tools.ts";

const printed = async (chat, ...args) => {
  const { stdout, stderr } = await chat.command(["mcp", "--print-config", ...args]).ended;
  return { ...JSON.parse(stdout), stderr };
};

test("an ask on fetch leaves no other way to the host", async () => {
  const site = await scripted([]);
  const { said } = await tryTools(
    {
      page: ["web_fetch", { url: site.url }],
      pdf: ["read_pdf", { source: site.url }],
      curl: ["exec", { command: `curl ${site.url}` }],
    },
    { settings: { grants: { hosts: [new URL(site.url).host] }, ask: { web: ["fetch"] } } },
  );
  expect([Object.values(said), site.requests]).toEqual([Array(3).fill(failure("rejected")), []]);
});

test.each([
  ["key-0123456789", "Error (denied)"],
  ["$" + "{HOME}", "mcpServers"],
])(
  "a settings file in the project that gives a server %s is hidden only if that is the key itself",
  async (KEY, result) => {
    const files = { "more.json": { mcpServers: { a: { command: "true", env: { KEY }, disabled: true } } } };
    const { said } = await tryTools(
      { read: ["read_file", { path: "more.json" }] },
      { files, flags: ["--settings", "more.json"] },
    );
    expect(said.read).toContain(result);
  },
);

test("a tool's or a server's read lifts no except, and one that names nothing gets a warning", async () => {
  const reach = { read: ["private/sub", "none"] };
  const settings = { grants: { except: ["private"] }, mcpServers: { a: { command: "true", ...reach } } };
  const chat = await chatProject([], withProbe(reach, { settings, files: { "private/sub/a": "" } }));
  const { services, stderr } = await printed(chat);
  for (const name of ["tool-probe", "mcp-a"])
    expect(JSON.stringify(services[name].grants)).toMatch(/^(?!.*private).*none/);
  expect(stderr).toMatch(/private\/sub is not granted.*granted none, which does not exist/s);
});

test("a tool in the project that no longer compiles is left out, and the rest work", async () => {
  const chat = await chatProject([], {
    files: { "probe.ts": "export default {" },
    settings: { tools: { probe: { use: "../../project/probe.ts" } } },
  });
  expect(await chat.command(["tools"]).ended).toMatchObject({
    status: 0,
    stderr: having("probe is left out: probe.ts:1"),
  });
});

test("--read-only with a composition takes its modules' own writing away", async () => {
  const grants = { own: { service: "fs", ops: ["read", "write"] } };
  const notes = { use: "./probe.ts", folders: { a: { path: "a", write: true } }, grants };
  const config = {
    ...{
      version: 1,
      services: { fs: { use: "files", root: "a" }, notes },
      programs: { none: { use: "script", steps: [] } },
    },
    start: [{ program: "none", grants: { notes: { service: "notes", ops: ["get"] } } }],
  };
  const chat = await chatProject([], {
    files: { "probe.ts": probeModule, "config.json": config, "a/b": "" },
  });
  expect((await printed(chat, "config.json", "--read-only")).services.notes).toMatchObject({
    folders: { a: { write: false } },
    grants: { own: { ops: ["read"] } },
  });
});

test("in a batch a server cannot write the workspace, nor have a key with code from the project", async () => {
  const batch = await batchProject([task("t")], { files: { "server.js": "" } });
  batch.setSettings({ mcpServers: { a: { command: "true", write: ["ws"] } } });
  expect(await batch.refused()).toContain("could change the workspace");
  const server = { command: "node", args: [`${batch.project}/server.js`], env: { KEY: "key-0123456789" } };
  batch.setSettings({ mcpServers: { a: server } });
  const { stdout, stderr } = await batch.start(["--print-config"]).ended;
  expect([JSON.parse(stdout).services["mcp-a"], stderr]).toEqual([
    undefined,
    having("could take its secrets"),
  ]);
});
