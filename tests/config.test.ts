import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { publishedSchemas } from "../runtime/config/schema.ts";
import { serverConfigSchema } from "../runtime/hosting/config.ts";
import { settingsSchema } from "../runtime/settings/schema.ts";
import { nucleus, repository, temporaryFolder, writeFiles } from "./support/project.ts";

const valid = `{
  "version": 1,
  "services": {
    "fs": { "use": "files", "root": "data" }
  },
  "programs": {
    "agent": { "use": "script", "script": "agent.json" }
  },
  "start": [
    { "program": "agent",
      "grants": { "work": { "service": "fs", "ops": ["read"], "scope": ["work"] } } }
  ]
}`;
const usual = {
  "config.json": valid,
  "agent.json": { steps: [] },
  "data/secret.json": '"secret"',
  "data/code.js": "export default 1",
};

async function command(files, args = ["check", "config.json"], prepare = () => {}) {
  const folder = temporaryFolder();
  writeFiles(join(folder, "project"), { ...usual, ...files });
  prepare(folder);
  return { folder: join(folder, "project"), ...(await nucleus(join(folder, "project"), args).ended) };
}

test.each(
  [
    ['"scope"', '"scpoe"', '11:63: start[0].grants.work.scpoe: unknown key "scpoe". Did you mean "scope"?'],
    ['"services"', '"service"', '3:3: service: unknown key "service". Did you mean "services"?'],
    ['"root"', '"roots"', '4:29: services.fs.roots: unknown key "roots". Did you mean "root"?'],
    ['"use": "files"', '"uses": "files"', '4:13: services.fs.uses: unknown key "uses". Did you mean "use"?'],
    ['"ops": ["read"], ', "", "11:19: start[0].grants.work.ops: this key is missing"],
    ['["read"]', '"read"', "11:46: start[0].grants.work.ops: expected array, received string"],
    ['["read"]', '["raed"]', '11:54: start[0].grants.work.ops[0]: fs has no op "raed". Did you mean "read"?'],
    ['"scope": ["work"]', '"ask": ["remvoe"]', 'ask[0]: fs has no op "remvoe". Did you mean "remove"?'],
    ['["work"]', '["/work"]', "scope[0]: an absolute path is outside every grant. Write it relative"],
    ['"service": "fs"', '"service": "constructor"', 'there is no service "constructor"'],
    [
      '"program": "agent"',
      '"program": "agnet"',
      '10:7: start[0].program: there is no program "agnet". Did you mean "agent"?',
    ],
    ['"use": "files"', '"use": "file"', 'there is no built-in "file" of this kind. Did you mean "files"?'],
    ['"root": "data"', '"root": "nowhere"', "4:29: services.fs.root: there is no folder nowhere"],
    ['"fs": {', '"kernel": {', "4:5: services.kernel: the kernel has this name"],
    ['"agent": {', '"my agent": {', "7:5: programs.my agent: this name is not allowed"],
    ['"version": 1', '"version": 2', '2:3: version: this release reads "version": 1'],
    ['"version": 1,', '"version": 1', "3:3: a comma is missing"],
    ['"version": 1,', '"version": 1, "version": 1,', "2:17: version: this key is repeated"],
    ['"version": 1,', '"version": 1, "out": ".",', "out: this contains config.json"],
    ['"version": 1,', '"version": 1, "out": "data",', "services.fs.root: this overlaps data"],
    ['"version": 1,', `"version": 1, "x": ${"[".repeat(100_000)}`, "nests more than"],
    [valid, "\n", "it is empty. Write"],
  ].map(([from, to, message]) => [message, from, to]),
)("a fault is shown in place: %s", async (message, from, to) => {
  const { status, stderr, folder } = await command({ "config.json": valid.replace(from, to) }, [
    "run",
    "config.json",
  ]);
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).toMatch(/^nucleus: config.json:\d+:\d+: /);
  expect(existsSync(join(folder, "out"))).toBe(false);
});

test.each([
  [
    { call: "work", op: "read", expcet: "ok" },
    'agent.json:6:7: steps[0].expcet: unknown key "expcet". Did you mean "expect"?',
  ],
  [{ call: "work", op: "read", expect: "deny" }, "steps[0].expect: use one of ok, bad_handle"],
  [{ spwan: "agent" }, 'Did you mean "spawn"?'],
  [{ wait: "a", kill: "a" }, "exactly one of"],
  [{ readHostFile: "nowhere" }, "there is no file nowhere"],
  [{ call: "work", op: "read", background: "job", returns: {} }, "this would check nothing"],
])("a fault in the script step %j is shown in place", async (step, message) => {
  const { status, stderr } = await command({ "agent.json": { steps: [step] } });
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test("comments, trailing commas, a BOM and CRLF change nothing, and UTF-16 is named", async () => {
  const untidy = `\ufeff// note\n${valid.replace('["work"]', '["work", /* more */ ]')}\n\n`.replaceAll(
    "\n",
    "\r\n",
  );
  const clean = await command({});
  expect(await command({ "config.json": untidy })).toMatchObject({ status: 0, stdout: clean.stdout });
  expect((await command({ "config.json": untidy.replace("scope", "scop") })).stderr).toContain(
    "config.json:12:63:",
  );
  expect((await command({ "config.json": Buffer.from(untidy, "utf16le") })).stderr).toContain(
    "Save it as UTF-8",
  );
});

test("check says who may reach what, and runs nothing", async () => {
  const { stdout, folder } = await command({});
  expect(stdout).toContain(
    'agent (process) starts with\n  "work": read on fs: work\nservice fs (files) has\n  data (read-only)',
  );
  expect(["out", "state"].filter((name) => existsSync(join(folder, name)))).toEqual([]);
  const report = JSON.parse((await command({}, ["check", "--json", "config.json"])).stdout);
  expect(report).toMatchObject({
    ok: true,
    start: [{ name: "agent", grants: [{ scope: ["work"], delegate: 0 }] }],
  });
});

test.each([
  [[]],
  [["run"]],
  [["walk"]],
  [["run", "none.json"]],
  [["run", "data"]],
  [["setup", "x"]],
  [["init", "--example", "x"]],
])("bad usage exits 2: %j", async (args) => {
  const { status, stdout, stderr } = await command({}, args);
  expect([status, stdout, stderr.length > 0]).toEqual([2, "", true]);
});

test("the published JSON Schemas are current (npm run schema writes them)", () => {
  const more = { "settings.schema.json": settingsSchema, "server.schema.json": serverConfigSchema };
  for (const [name, schema] of Object.entries(publishedSchemas(more))) {
    expect(JSON.parse(readFileSync(join(repository, "schema", name), "utf8"))).toEqual(schema);
  }
});

describe("a user's module", () => {
  const asProgram = valid.replace('"use": "script", "script": "agent.json"', '"use": "./agent.ts"');
  const withProgram = (source, files, prepare) =>
    command(
      { "config.json": asProgram, "agent.ts": source, ...files },
      ["run", "--json", "config.json"],
      prepare,
    );

  test.each(["process", "isolate"])(
    "in TypeScript runs in a %s, with its own files and packages",
    async (isolation) => {
      const { stdout, stderr } = await withProgram(
        `\ufeffimport { defineProgram } from "nucleus-runtime/sdk";\r
       import { z } from "zod";
       import { double } from "./lib/helper.js";
       import three from "three";
       enum Kind { Sum = "sum" }
       const four: number = await Promise.resolve(4);
       export default defineProgram(async () => ({ [Kind.Sum]: z.number().parse(double(three) + four) }));`,
        {
          "config.json": asProgram.replace('"./agent.ts"', `"./agent.ts", "isolation": "${isolation}"`),
          "lib/helper.ts": "export const double = (n: number) => 2 * n;",
          "node_modules/three/index.js": 'module.exports = require("./three.json");',
          "node_modules/three/three.json": "3",
        },
      );
      expect(JSON.parse(stdout).programs?.agent, stderr).toEqual({ ok: true, value: { sum: 10 } });
    },
  );

  test.each([
    ['import x from "./data/secret.json"', "belongs to a service"],
    ['import x from "./data/code.js"', "belongs to a service"],
    ['import x from "./agent.json"', "is not code"],
    ['import x from "./other.js" with { type: "text" }', "is not code"],
    ['import x from "../outside.js"', "outside the module's project"],
    ['import x from "./link.js"', "outside the module's project"],
    ['import x from "https://example.invalid/x.js"', "cannot be imported"],
    ['import x from "absent"', 'agent.ts:1:15: Could not resolve "absent"'],
    ["const x = ;", "agent.ts:1:11: Unexpected"],
  ])("is refused for %s", async (line, message) => {
    const { status, stderr } = await withProgram(
      `${line}; export default async () => x;`,
      { "other.js": "", "../outside.js": "export default 1" },
      (folder) => symlinkSync("../outside.js", join(folder, "project/link.js")),
    );
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr).toContain("config.json:7:16: programs.agent.use:");
  });

  test("with no default export is told to add one", async () => {
    expect((await withProgram("export const x = 1;")).stderr).toContain("no default export");
  });

  test.each(["check", "run"])("never runs outside a sandbox, under %s", async (verb) => {
    const source = (marker, exported) =>
      `import fs from "node:fs"; try { fs.writeFileSync(${JSON.stringify(marker)}, "") } catch {}; export default ${exported};`;
    const config = asProgram.replace('"use": "files", "root": "data"', '"use": "./service.ts"');
    const { status, folder } = await command({ "config.json": config }, [verb, "config.json"], (outer) => {
      const marker = join(outer, "project/marker");
      writeFiles(join(outer, "project"), {
        "agent.ts": source(marker, 'async ({ handles }) => handles.work.call("read", "work")'),
        "service.ts": source(marker, '{ targets: "path", ops: { read: { run() {} } } }'),
      });
    });
    expect([status, existsSync(join(folder, "marker"))]).toEqual([0, false]);
  });

  test.each([
    [
      'export default { targets: "path", ops: { reed: { run() {} } } }',
      "",
      'fs has no op "read". Did you mean "reed"?',
    ],
    ['export default { targets: "file", ops: {} }', "", '"targets" is one of path, url, name'],
    ['throw new Error("boom"); export default 1', "", "the service did not load: boom"],
    ["export default 1", ', "folders": { "all": { "path": "." } }', "which holds records or keys"],
    [
      "export default 1",
      ', "env": ["NUCLEUS_TEST_UNSET"]',
      "env[0]: the environment has no NUCLEUS_TEST_UNSET",
    ],
  ])("as a service is checked: %s%s", async (source, more, message) => {
    const config = valid.replace('"use": "files", "root": "data"', `"use": "./service.ts"${more}`);
    const { status, stderr } = await command({ "config.json": config, "service.ts": source });
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});

test("a key's variable that is not set is shown at its own key", async () => {
  const model =
    '"use": "model", "models": { "a": { "baseUrl": "http://127.0.0.1:1", "keyEnv": "NUCLEUS_TEST_UNSET" } }';
  const { stderr } = await command({ "config.json": valid.replace('"use": "files", "root": "data"', model) });
  expect(stderr).toContain("services.fs.models.a.keyEnv: the environment has no NUCLEUS_TEST_UNSET");
});
