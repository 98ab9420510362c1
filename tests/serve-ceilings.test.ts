import { existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { termsOf } from "../runtime/hosting/projects/terms.ts";
import { operatorSettings } from "../runtime/hosting/settings.ts";
import { settingsSchema } from "../runtime/settings/schema.ts";
import { site } from "./support/net.ts";
import { eventually, temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const settings = {
  model: "large",
  models: { large: { baseUrl: "https://large.example" }, small: { baseUrl: "https://small.example" } },
  roles: { expert: { description: "", model: "large", tools: ["read_file", "oeis.lookup", "papers"] } },
  grants: { write: ["/srv"], hosts: ["."], plugins: "allow", writeGit: true, except: ["private"] },
  ask: { web: ["all"] },
  tools: { oeis: { use: "./oeis.ts" }, exec: false },
  mcpServers: { papers: { url: "https://papers.example" } },
  memory: { model: "large" },
  web: {
    search: { use: "brave", keyEnv: "SEARCH" },
    credentials: { "api.example.org": { keyEnv: "NAMED" }, "other.example": { keyEnv: "UNNAMED" } },
  },
};
const ceiling = {
  ...{ readOnly: true, models: ["small"], tools: ["papers"], ask: { shell: ["all"] } },
  grants: { tokens: 1000, hosts: ["*.example.org", "https://lab.example/data"], fetch: ["."] },
};

test("a run gets only the models, tools, credentials and grants that its ceiling names, and every restriction", () => {
  const terms = termsOf(settings, ceiling, { ask: { shell: [], files: ["changes"] } }, 5000);
  expect(terms).toEqual({
    ...{ maxTokens: 1000, readOnly: true },
    settings: {
      ...{ model: "small", models: { small: settings.models.small }, memory: {} },
      roles: { expert: { description: "", tools: ["read_file", "papers"] } },
      grants: { ...ceiling.grants, except: ["private"] },
      ask: { web: ["all"], shell: ["all"], files: ["changes"] },
      ...{ tools: { exec: false }, mcpServers: settings.mcpServers },
      web: { credentials: { "api.example.org": { keyEnv: "NAMED" } }, publicOnly: [] },
    },
  });
  const usual = termsOf(settings, { tools: ["web_search"] }, {}, 5000);
  expect(usual).toMatchObject({ maxTokens: 5000, readOnly: false, settings: { model: "large" } });
  expect(usual.settings.web).toEqual({ search: settings.web.search, credentials: {}, publicOnly: [] });
  // A new key of the settings must be given a rule.
  expect(["$schema", "version", ...Object.keys(usual.settings)].sort()).toEqual(
    Object.keys(settingsSchema.shape).sort(),
  );
});

test("a request may narrow its ceiling, and one that passes it is refused whole with all that is over", () => {
  const hosts = ["A.example.org", "https://lab.example/data/2"];
  const within = termsOf(
    settings,
    ceiling,
    { maxTokens: 1000, model: "small", hosts, fetch: [] },
    5000,
  ).settings;
  expect([within.grants, within.web.publicOnly]).toMatchObject([{ hosts, fetch: [] }, ["a.example.org"]]);

  const over = { maxTokens: 1001, model: "large", role: "expert", readOnly: false };
  const beyond = ["example.org", "a.example.org:8443", "lab.example/data", "."];
  expect(() => termsOf(settings, ceiling, { ...over, hosts: [...hosts, ...beyond] }, 5000)).toThrow(
    /: hosts has example.org,.*:8443,.*has lab.example\/data,.*has \.,.*model "large".*role "expert".*1001.*read-only/,
  );
  expect(() => termsOf(settings, {}, { fetch: ["example.org"] }, 5000)).toThrow(
    /fetch has example.org.*nothing/,
  );
  expect(() => termsOf(settings, {}, { model: "unlisted" }, 5000)).toThrow(/model "unlisted"/);
});

test("a server does not start if sandboxes could see its state folder or a key", () => {
  const folder = temporaryFolder();
  const state = join(folder, "state");
  writeFiles(folder, { "state/projects/alpha/files/key": "", "keys/key": "", "tools/bin/tool": "" });
  symlinkSync(state, join(folder, "alias"));
  const starting = (given, root = state) => {
    writeFiles(folder, { "etc/settings.json": given });
    return () => operatorSettings({ settings: join(folder, "etc/settings.json") }, root);
  };
  const keyed = (keyFile) => ({ models: { large: { baseUrl: "https://large.example", keyFile } } });
  expect(starting({ ...keyed("../keys/key"), toolchains: ["../tools"] })).not.toThrow();
  for (const root of ["/usr/local/var/nucleus", "/etc/ssl/certs/nucleus"])
    expect(starting({}, root)).toThrow(/which sandboxes can read/);
  for (const [given, expected] of [
    [{ toolchains: [".."] }, /state folder/],
    [{ skills: ["../alias/projects"] }, /state folder/],
    [{ mcpServers: { files: { command: "true", read: ["../../alpha/files"] } } }, /state folder/],
    [{ tools: { own: { use: "./own.ts", folders: { all: { path: "../state" } } } } }, /state folder/],
    [{ ...keyed("../keys/key"), skills: ["../keys"] }, /key file/],
    [keyed("/usr/local/etc/key"), /which sandboxes can read/],
    [keyed("../state/projects/alpha/files/key"), /among the projects' files/],
    [{ env: ["NUCLEUS_API_KEY"] }, /no command may have/],
  ])
    expect(starting(given)).toThrow(expected);
  vi.stubEnv("NUCLEUS_API_KEY", "key");
  expect(starting({ models: settings.models })).toThrow(/several model servers/);
  vi.unstubAllEnvs();
});

test("an agent reaches no other project, key or unnamed private host, and is stopped at the project's quota", async () => {
  const key = "own-key-0123456789abcdefghij";
  const [named, unnamed] = [await site(), await site()];
  const filling = "mkdir closed; head -c 3000000 /dev/urandom > closed/noise; chmod 0 closed; sleep 30";
  const calls = (...all) => ({ calls: all.map(([name, args]) => ({ name, args })) });
  const server = await hosted(
    [
      calls(
        ...[named, unnamed].map(({ url }) => ["web_fetch", { url }]),
        ["read_file", { path: "../../beta/files/other.txt" }],
        ["exec", { command: "cat ../../beta/files/other.txt; ls ../../.. ..; env; grep -r . ../state" }],
      ),
      "Done.",
      calls(["exec", { command: filling }]),
    ],
    { env: { NUCLEUS_API_KEY: key } },
  );
  const member = server.as("member one");
  for (const name of ["alpha", "beta"]) await member.post("/projects", { name });
  await member.put("/projects/beta/file?path=other.txt", "beta's own text");
  await Promise.all([
    member.post("/projects/alpha/memory", { text: "Alpha counts from zero." }),
    member.post("/projects/beta/memory", { text: "This is beta's own note." }),
  ]);
  const policy = { ceiling: { grants: { fetch: [".", named.host] } }, quotaBytes: 2 << 20 };
  await server.operator.patch("/projects/alpha", policy);

  const request = { project: "alpha", kind: "chat", prompt: "Look around." };
  const refused = await member.request("POST", "/runs", { ...request, hosts: [named.host] });
  expect([refused.status, (await member.get("/runs")).runs]).toEqual([403, []]);
  const { id } = await member.post("/runs", { ...request, fetch: [named.host, unnamed.host] });
  const events = await member.events(`/runs/${id}/events`, { until: ({ type }) => type === "turn" });
  const seen = JSON.stringify([server.model.requests.map(({ body }) => body), events]);
  expect(seen).toMatch(/Alpha counts from zero.*not public/);
  expect(seen).not.toMatch(/beta's own|own-key|server\.db|seal\./);
  expect([named.requests.length, unnamed.connections()]).toEqual([1, 0]);

  await member.post(`/runs/${id}/messages`, { text: "Fill the disk." });
  await member.events(`/runs/${id}/events`);
  await eventually(async () =>
    expect(await member.get(`/runs/${id}`)).toMatchObject({
      ...{ status: "interrupted", error: expect.stringContaining("of its quota of 2 MiB") },
    }),
  );
  expect((await member.request("POST", "/runs", request)).status).toBe(507);
  await member.remove("/projects/alpha/file?path=closed");
  expect((await member.get("/projects/alpha")).usedBytes).toBeLessThan(policy.quotaBytes);

  server.process.child.kill("SIGTERM");
  await server.process.ended;
  const state = join(server.folder, "moved");
  renameSync(server.state, state);
  writeFiles(state, { "projects/alpha/scratch/run/copy": "", "projects/alpha/incoming/upload/part": "" });
  const moved = (await hosted([], { state })).client(member.token);
  expect((await moved.get("/projects/alpha/memory")).notes).toMatchObject([
    { text: "Alpha counts from zero." },
  ]);
  const isLeft = (path) => existsSync(join(state, "projects/alpha", path));
  await eventually(() => expect(["scratch/run", "incoming/upload"].filter(isLeft)).toEqual([]));
});
