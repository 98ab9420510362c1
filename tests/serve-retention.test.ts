import { existsSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { holdOffRemovals } from "../runtime/hosting/retention/lock.ts";
import { answered, echoing, filesHolding, folderOf, stop, talked } from "./support/audited.ts";
import { eventually } from "./support/project.ts";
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
