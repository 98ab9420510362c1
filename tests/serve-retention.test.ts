import { cpSync, existsSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { followMove } from "../runtime/hosting/backup/relocate.ts";
import { eraseRemains } from "../runtime/hosting/retention/erase.ts";
import { holdOffRemovals } from "../runtime/hosting/retention/lock.ts";
import { openServerStore } from "../runtime/hosting/store.ts";
import { openStore as openSearches } from "../runtime/prove/store.ts";
import { openStore } from "../runtime/ultramath/store.ts";
import { answered, echoing, filesHolding, folderOf, stop, talked } from "./support/audited.ts";
import { eventually, repository, temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

function age({ state }, ...runs) {
  const database = new Database(join(state, "server.db"));
  for (const { id } of runs)
    database.prepare("UPDATE runs SET updated = '2020-01-01T00:00:00.000Z' WHERE id = ?").run(id);
  database.close();
}

test("an old run is listed as deleted and then wholly removed, even if the server is killed in between", async () => {
  const server = await hosted(echoing, { config: { retentionDays: 30 } });
  const { operator, state } = server;
  await operator.post("/projects", { name: "algebra" });
  const [old, recent] = await Promise.all(
    ["the old words", "recent words"].map((text) => talked(operator, "algebra", text)),
  );
  await operator.post("/projects/algebra/memory", { text: "Rings have a unit." });
  await stop(server);
  expect(filesHolding(state, "the old words").length).toBeGreaterThan(3);
  age(server, old);

  // A history that cannot be opened stops the deletion half way.
  const history = join(state, "projects/algebra/state/history.db");
  renameSync(history, `${history}.aside`);
  writeFileSync(history, "this is no database");
  await server.start();
  await server.process.shows("will be tried again");
  expect(existsSync(folderOf(state, old))).toBe(true);
  for (const [path, body] of [["resume"], ["messages", { text: "more" }]])
    expect((await operator.request("POST", `/runs/${old.id}/${path}`, body)).status).toBe(404);
  const listed = { status: "intact", runs: 2, deletions: [{ run: old.id, why: "retention" }] };
  expect(await operator.get("/ledger/verify")).toMatchObject(listed);
  await stop(server, "SIGKILL");

  renameSync(`${history}.aside`, history);
  await server.start();
  await server.process.shows("runs were deleted");
  expect(await operator.get("/ledger/verify")).toMatchObject(listed);
  expect((await operator.get("/projects/algebra/memory")).notes).toMatchObject([
    { text: "Rings have a unit." },
  ]);
  await operator.post(`/conversations/${recent.id}/messages`, { text: "go on" });
  await answered(operator, recent.id);
  expect(JSON.stringify(server.model.requests.at(-1).body)).toContain("heard: recent words");
  await stop(server);
  expect(filesHolding(state, "the old words")).toEqual([]);
  expect(
    readdirSync(state, { recursive: true }).filter(
      (path) => path.includes(old.id) || path.includes(old.records),
    ),
  ).toEqual([]);
});

test("retention spares a live run and waits for a backup, and deleting a project lists each of its runs", async () => {
  const server = await hosted(echoing, { config: { retentionDays: 1e-6 } });
  const { operator, state } = server;
  const member = server.as("member one");
  for (const name of ["algebra", "topology"]) await member.post("/projects", { name });
  const [ending, live, other] = await Promise.all(
    ["algebra", "algebra", "topology"].map((project) => talked(member, project, "hello", { live: true })),
  );
  const statusOf = async (client, method, path) => (await client.request(method, path)).status;

  const backup = await holdOffRemovals(state);
  await member.post(`/runs/${ending.id}/cancel`);
  age(server, ending, live, other);
  expect(await statusOf(member, "DELETE", "/projects/algebra")).toBe(403);
  expect(await statusOf(operator, "DELETE", "/projects/algebra")).toBe(409);
  expect(await operator.get("/ledger/verify")).toMatchObject({ status: "intact", deleted: 0 });
  backup[Symbol.dispose]();
  await eventually(() => expect(existsSync(folderOf(state, ending))).toBe(false));
  expect(await member.get(`/runs/${live.id}`)).toMatchObject({ status: "idle" });

  await operator.remove("/projects/algebra");
  expect(readdirSync(join(state, "projects"))).toEqual(["topology"]);
  expect((await member.get("/runs")).runs).toMatchObject([{ id: other.id, status: "idle" }]);
  expect(await statusOf(operator, "DELETE", "/projects/algebra")).toBe(404);
  await operator.post("/projects", { name: "algebra" });
  expect(await operator.get("/ledger/verify")).toMatchObject({
    status: "intact",
    deletions: [
      { run: ending.id, why: "retention" },
      { run: live.id, why: "project", by: "operator" },
    ],
  });
});

test("an exploration follows a state folder that moves, and it, a proof's tree and a team's files go with their run", async () => {
  const root = temporaryFolder();
  const [files, state] = ["files", "state"].map((name) => join(root, "projects/algebra", name));
  const gone = ["runs/one/seal.json", "aside/kernel/made", "quorum/one/change.patch", "kept/run/original/a"];
  writeFiles(
    state,
    Object.fromEntries([...gone, "runs/two/seal.json"].map((path) => [path, { run: "kernel" }])),
  );
  writeFiles(root, { "location.json": { v: 1, root: "/old" } });
  cpSync(join(repository, "tests/stored/ultramath-v1.db"), join(state, "ultramath.db"));
  using explorations = openStore(state, false);
  using searches = openSearches(state);
  const { setup } = explorations.load(explorations.find(true, "/example/project")).state;
  const runs = [{ run: "kernel", out: "/old/projects/algebra/state/runs/one" }];
  explorations.create({ ...setup, id: "moved", project: "/old/projects/algebra/files", runs });
  for (const search of ["ours", "other"]) {
    searches.open(search, "a problem", false);
    searches.spend(search, 7);
  }

  const database = openServerStore(root);
  database.exec("INSERT INTO projects (name, policy, created, created_by) VALUES ('algebra', '{}', '', '')");
  followMove(root, database);
  database.close();
  expect(explorations.load(explorations.find(true, files)).state.setup).toMatchObject({
    id: "moved",
    project: files,
  });

  await eraseRemains({
    root,
    removals: [{ run: "run", project: "algebra", records: ["one"], search: "ours" }],
  });
  expect(() => explorations.find(true, files)).toThrow("no exploration");
  expect(explorations.find(true, "/example/project")).toBe(setup.id);
  expect([searches.tokens("ours"), searches.tokens("other")]).toEqual([0, 7]);
  expect([...gone, "runs/two/seal.json"].filter((path) => existsSync(join(state, path)))).toEqual([
    "runs/two/seal.json",
  ]);
});
