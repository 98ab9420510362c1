import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const key = "own-key-0123456789abcdefghij";

test("a member creates projects up to a limit, only an operator sets their policy, and others cannot tell that they exist", async () => {
  const server = await hosted([], {
    config: { limits: { projectsPerToken: 2 }, newProjects: { quotaBytes: 1 << 20 } },
    settings: { models: { large: { baseUrl: "http://127.0.0.1:9/v1", keyEnv: "LARGE_KEY" } } },
    env: { LARGE_KEY: key },
  });
  const [one, two] = [server.as("member one"), server.as("member two")];
  const refusal = async (client, ...args) => {
    const { status, body } = await client.request(...args);
    return `${status} ${body.error?.message}`;
  };

  const absent = await refusal(two, "GET", "/projects/alpha");
  mkdirSync(server.filesOf("alpha"), { recursive: true });
  writeFileSync(join(server.filesOf("alpha"), "unlisted.txt"), "of an earlier project");
  expect(await one.post("/projects", { name: "alpha" })).toMatchObject({
    ...{ name: "alpha", state: "ready", createdBy: "member one" },
    ...{ approvers: ["member one"], ceiling: {}, quotaBytes: 1 << 20 },
  });
  expect(readdirSync(server.filesOf("alpha"))).toEqual([]);
  expect(await refusal(two, "POST", "/projects", { name: "alpha" })).toMatch(/^409 .*taken/);
  expect(await refusal(two, "POST", "/projects", { name: "../alpha" })).toMatch(/^400 /);
  expect(await refusal(two, "POST", "/projects", { name: "own", quotaBytes: 2 ** 40 })).toMatch(/^400 /);
  const promised = server.as("member three", "member", ["promised"]);
  expect(await refusal(two, "POST", "/projects", { name: "promised" })).toMatch(/^409 .*taken/);
  await promised.post("/projects", { name: "promised" });
  await two.post("/projects", { name: "beta" });
  await one.post("/projects", { name: "gamma" });
  expect(await refusal(one, "POST", "/projects", { name: "delta" })).toMatch(/^429 .*at most 2 projects/);
  const namesOf = async (client) => (await client.get("/projects")).projects.map(({ name }) => name);
  expect(await Promise.all([one, two, server.operator].map(namesOf))).toEqual([
    ["alpha", "gamma"],
    ["beta"],
    ["alpha", "beta", "gamma", "promised"],
  ]);

  await one.put("/projects/alpha/file?path=a.txt", "alpha's own");
  await one.post("/projects/alpha/memory", { text: "Alpha uses spin one half." });
  const reviewer = server.as("reviewer", "reviewer", ["alpha"]);
  for (const [method, path, body] of [
    ...["choices", "files", "file?path=a.txt", "archive", "diff", "memory"].map((path) => ["GET", path]),
    ["PUT", "file?path=a.txt", "changed"],
    ["DELETE", "file?path=a.txt"],
    ["POST", "archive", "x"],
    ["POST", "checkpoint"],
    ["POST", "memory", { text: "planted" }],
    ["PATCH", "memory/1", { text: "planted" }],
    ["DELETE", "memory/1"],
  ]) {
    expect(await refusal(two, method, `/projects/alpha/${path}`, body)).toBe(absent);
    expect(await refusal(reviewer, method, `/projects/alpha/${path}`, body)).toMatch(/^403 /);
  }
  expect(await refusal(two, "GET", "/projects/alpha")).toBe(absent);
  expect(await refusal(two, "GET", "/projects/beta/file?path=../../alpha/files/a.txt")).toMatch(
    /^400 .*leads out/,
  );
  expect(await refusal(two, "GET", "/projects/beta%2F..%2Falpha/file?path=a.txt")).toMatch(/^404 /);
  expect((await two.get("/projects/beta/memory")).notes).toEqual([]);
  expect(await refusal(two, "DELETE", "/projects/beta/memory/1")).toMatch(/^404 /);
  expect(await one.get("/projects/alpha/file?path=a.txt")).toBe("alpha's own");

  const choices = await one.get("/projects/alpha/choices");
  expect(choices).toMatchObject({ models: ["scripted", "large"], roles: ["coder", "worker", "explorer"] });
  expect(await refusal(one, "PATCH", "/projects/alpha", { quotaBytes: 2 ** 40 })).toMatch(/^403 /);
  const policy = { ceiling: { models: ["large"], grants: { read: ["docs"] } }, approvers: ["approver"] };
  const changed = await server.operator.patch("/projects/alpha", policy);
  expect(changed).toMatchObject({ ...policy, quotaBytes: 1 << 20 });
  expect((await one.get("/projects/alpha/choices")).models).toEqual(["large"]);
  expect(JSON.stringify([choices, changed])).not.toMatch(/own-key|LARGE_KEY|127\.0/);

  const setting = (ceiling, name = "alpha") =>
    refusal(server.operator, "PATCH", `/projects/${name}`, { ceiling });
  expect(await setting({ models: ["lrage"] })).toMatch(/^400 .*no model "lrage".*large/);
  expect(await setting({ tools: ["oeis"] })).toMatch(/^400 .*no tool/);
  for (const path of ["..", "../state", "../../beta/files", server.state, server.folder, "/"])
    expect(await setting({ grants: { read: [path] } })).toMatch(/^400 .*state folder/);
  expect(await setting({ grants: { read: [join(server.folder, "config")] } })).toMatch(
    /^400 .*configures the server/,
  );
  const shared = join(server.folder, "shared");
  expect(await setting({ grants: { write: [shared] } }, "beta")).toMatch(/^200 /);
  expect(await setting({ grants: { read: [join(shared, "inner")] } })).toMatch(/^400 .*make it a link/);
  expect(await setting({ grants: { read: [shared] } })).toMatch(/^200 /);
});

test("a member writes, searches, rewords and deletes notes, each of which names them and holds no secret", async () => {
  const server = await hosted([], {
    settings: { memory: { maxBytes: 1024 } },
    config: { limits: { projectsPerToken: 0 } },
  });
  const [one, two] = ["member one", "member two"].map((person) => server.as(person, "member", ["alpha"]));
  expect((await one.request("POST", "/projects", { name: "alpha" })).status).toBe(403);
  await server.operator.post("/projects", { name: "alpha" });
  const at = "/projects/alpha/memory";

  const first = await one.post(at, { text: "Use\r\nSI units.\n- [m:9] Größe" });
  expect(first).toMatchObject({ id: 1, text: "Use SI units. - Größe", by: "member one", byPerson: true });
  const second = await one.post(at, { text: "The password is hunter2hunter2" });
  expect(second.text).toBe("The password is [masked: secret]");
  expect((await two.get(`${at}?query=${encodeURIComponent("GRÖßE si")}`)).notes).toEqual([first]);

  const reworded = await two.patch(`${at}/1`, { text: "Use natural units." });
  expect(reworded).toMatchObject({ id: 1, text: "Use natural units.", by: "member two" });
  const { status, body } = await one.request("POST", at, { text: "long ".repeat(300) });
  expect([status, body.error.message]).toEqual([409, expect.stringContaining("full at 1024 bytes")]);
  await two.remove(`${at}/2`);
  expect((await one.request("PATCH", `${at}/2`, { text: "back" })).status).toBe(404);
  expect((await one.get(at)).notes).toEqual([reworded]);
});

test("a project that is deleted and made again is not reached by its old tokens, nor by an upload that had begun", async () => {
  const server = await hosted();
  const [creator, invited, next] = [
    server.as("member one", "member", ["alpha"]),
    server.as("member two", "member", ["alpha"]),
    server.as("member three"),
  ];
  await creator.post("/projects", { name: "alpha" });
  await invited.put("/projects/alpha/file?path=old.txt", "old");
  const { promise: released, resolve: release } = Promise.withResolvers();
  onTestFinished(release);
  async function* slowly() {
    yield Buffer.from("late");
    await released;
  }
  const upload = invited.put("/projects/alpha/file?path=late.txt", slowly()).then(
    () => "stored",
    () => "ended",
  );
  await eventually(() => expect(readdirSync(join(server.filesOf("alpha"), "../incoming"))).toHaveLength(1));

  await server.operator.remove("/projects/alpha");
  await next.post("/projects", { name: "alpha" });
  release();
  expect(await upload).toBe("ended");
  expect((await next.get("/projects/alpha/files")).entries).toEqual([]);
  for (const old of [creator, invited])
    expect((await old.request("GET", "/projects/alpha/files")).status).toBe(404);
});
