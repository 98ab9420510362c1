/** A server and a backup on a real disk that has no room. */
import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openServerStore } from "../runtime/hosting/store.ts";
import { smallDisks } from "./support/disks.ts";
import { descendantsOf } from "./support/processes.ts";
import { cli, eventually, launch, nodeFlags, temporaryFolder, writeFiles } from "./support/project.ts";
import { isRunner, refusal } from "./support/runs.ts";
import { hosted } from "./support/server.ts";

test("a run whose end cannot be stored shows as interrupted, and no request waits for room", async () => {
  const disk = temporaryFolder();
  const { enter, leave, restore } = await smallDisks([disk]);
  const server = await hosted(() => ({ hang: true }), { state: join(disk, "state"), enter });
  const { get, post, put, request } = server.operator;
  for (const name of ["alpha", "beta"]) await post("/projects", { name });
  await put("/projects/alpha/file?path=notes", "Some words.");
  const { id } = await post("/conversations", { project: "alpha", prompt: "Go." });
  await eventually(() => expect(server.model.requests).not.toEqual([]));

  // One that ended by itself would free the pages of its databases' logs.
  const runner = descendantsOf(server.process.child.pid).map(Number).find(isRunner);
  process.kill(runner, "SIGSTOP");
  try {
    leave(disk, 0);
  } finally {
    process.kill(runner, "SIGKILL");
  }
  const full = refusal(507, "disk is full");
  expect(await request("POST", `/runs/${id}/cancel`)).toMatchObject(full);
  const run = await get(`/runs/${id}`);
  const error = expect.stringContaining("cannot store");
  expect(run).toMatchObject({ status: "interrupted", error, attempts: [{ status: "interrupted" }] });
  expect(await get("/runs")).toMatchObject({ runs: [{ status: "interrupted", seconds: run.seconds }] });
  const refused = await Promise.all([
    request("POST", `/runs/${id}/resume`),
    request("POST", `/runs/${id}/messages`, { text: "More." }),
    request("POST", "/projects/alpha/checkpoint"),
    request("POST", "/projects/beta/memory", { text: "A first note." }),
    request("GET", `/audit/${id}/${run.attempts[0].records[0].id}/verify`),
  ]);
  expect(refused).toMatchObject(refused.map(() => full));
  expect(await request("DELETE", "/projects/alpha")).toMatchObject(full);
  expect(await request("GET", "/projects/alpha/file?path=notes")).toMatchObject({ status: 200 });

  restore(disk);
  await eventually(async () => expect((await get(`/runs/${id}`)).attempts[0].ended).toBeDefined());
});

test("a backup whose own disk runs out says so, names the place, and leaves nothing", async () => {
  const [disk, state] = [temporaryFolder(), temporaryFolder()];
  openServerStore(state).close();
  writeFiles(state, { "server.json": randomBytes(1 << 20) });
  const { enter, seen, leave, restore } = await smallDisks([disk]);
  const words = [
    ...enter.slice(1),
    process.execPath,
    ...nodeFlags,
    cli,
    "backup",
    join(disk, "b"),
    "--state-dir",
    state,
  ];
  // For the database's copy, for that copy's side files, and for the archive.
  for (const room of [
    [1, "inodes"],
    [3, "inodes"],
    [100, "pages"],
  ]) {
    leave(disk, ...room);
    const { status, stderr } = await launch(enter[0], words).ended;
    expect([status, stderr]).toEqual([2, expect.stringMatching(`^nucleus: .*no space left.*${disk}.*\n$`)]);
    expect(readdirSync(seen(disk))).toEqual([".page"]);
    restore(disk);
  }
});
