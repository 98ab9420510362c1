import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { packed } from "../runtime/hosting/backup/format.ts";
import { restoreBackup } from "../runtime/hosting/backup/restore.ts";
import { itemsOf } from "../runtime/hosting/backup/walk.ts";
import { writeBackup } from "../runtime/hosting/backup/write.ts";
import { holdOffRemovals } from "../runtime/hosting/retention/lock.ts";
import { openServerStore } from "../runtime/hosting/store.ts";
import { loadSealKey } from "../runtime/seal-key.ts";
import { answered, echoing, stop, talked } from "./support/audited.ts";
import { nucleus, temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const quietly = { signal: new AbortController().signal, onProgress() {} };

test("a backup of a server at work restores elsewhere with its tokens, files, memory, conversations and ledger", async () => {
  const server = await hosted(
    (body) =>
      body.messages.at(-1).content === "think long" ? { text: "so far", hang: true } : echoing(body),
    { config: { idleSeconds: 500 } },
  );
  const member = server.as("member one", "member", [], 10_000_000);
  await member.post("/projects", { name: "algebra" });
  await member.put("/projects/algebra/file?path=notes.md", "Every field is a ring.\n");
  await member.post("/projects/algebra/memory", { text: "Rings have a unit." });
  const [ended, busy] = await Promise.all([
    talked(member, "algebra", "the first words"),
    member.post("/conversations", { project: "algebra", prompt: "think long" }),
  ]);
  await member.events(`/runs/${busy.id}/events`, { until: ({ type }) => type === "text" });

  const file = join(server.folder, "my backup.tar.gz");
  const made = await server.command(["backup", file, "--json"]).ended;
  expect(JSON.parse(made.stdout), made.stderr).toMatchObject({ ok: true, projects: 1, leftOut: [] });
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);
  expect(fs.readdirSync(server.folder).filter((name) => name.includes("partial"))).toEqual([]);
  expect(await server.command(["restore", file]).ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("a server is using"),
  });
  await stop(server);
  fs.rmSync(server.state, { recursive: true });

  const place = temporaryFolder();
  const restored = await nucleus(place, ["restore", file, "--state-dir", "staged"]).ended;
  expect(restored).toMatchObject({ status: 0, stdout: expect.stringContaining("its ledger is intact") });
  fs.renameSync(join(place, "staged"), join(place, "новое место"));
  const again = await hosted(echoing, { state: join(place, "новое место") });
  const [operator, client] = [again.client(server.operator.token), again.client(member.token)];
  expect(again.operator).toBeUndefined();
  expect(JSON.parse(fs.readFileSync(join(again.state, "server.json"), "utf8"))).toEqual({ idleSeconds: 500 });
  expect(await client.get("/me")).toMatchObject({
    person: "member one",
    projects: ["algebra"],
    budget: 10_000_000,
  });
  expect(await client.get("/projects/algebra/file?path=notes.md")).toBe("Every field is a ring.\n");
  expect((await client.get("/projects/algebra/memory")).notes).toMatchObject([
    { text: "Rings have a unit." },
  ]);
  expect(await answered(client, busy.id)).toContain("heard: ");
  expect((await client.get(`/runs/${busy.id}`)).attempts[0].status).toBe("interrupted");
  await client.post(`/conversations/${ended.id}/messages`, { text: "go on" });
  expect(await answered(client, ended.id)).toBe("heard: go on");
  const sent = JSON.stringify(again.model.requests.at(-1).body);
  for (const text of ["heard: the first words", "Rings have a unit."]) expect(sent).toContain(text);

  const [cut] = (await client.get(`/audit/${busy.id}`)).records;
  const paths = [
    `/ledger/verify?head=${JSON.parse(made.stdout).head}`,
    `${ended.audit}/verify`,
    `/audit/${busy.id}/${cut.id}/verify`,
  ];
  expect(await Promise.all(paths.map((path) => operator.get(path)))).toMatchObject([
    { status: "intact", runs: 2 },
    { status: "intact" },
    { status: "unsealed" },
  ]);
});

/** A state folder with one project, and no server. */
function quietState(files = {}) {
  const folder = temporaryFolder();
  const root = join(folder, "state");
  const database = openServerStore(root);
  database.exec("INSERT INTO projects (name, policy, created, created_by) VALUES ('algebra', '{}', '', '')");
  database.close();
  loadSealKey(root);
  const inProject = join(root, "projects/algebra/files");
  writeFiles(inProject, { "notes.md": "Every field is a ring.\n", ...files });
  return { folder, root, inProject, file: join(folder, "backup"), target: join(folder, "new/state") };
}

test("a backup keeps any name, mode, time and link, follows no link, and says what it leaves out", async () => {
  const names = [
    "two\nlines",
    "\ufeffmarked",
    "back\\slash",
    " ",
    "...",
    "数学/😀",
    "é".repeat(120),
    "x.db",
    "x.db-wal",
    "seal.json.new",
  ];
  const { folder, root, inProject, file, target } = quietState({
    ...Object.fromEntries(names.map((name) => [name, name])),
    ...{ empty: "", zeros: Buffer.alloc(3 << 20), [`${"folder/".repeat(60)}far`]: "far", "run.sh": "true" },
  });
  writeFiles(folder, { "outside/private": "not the project's" });
  const at = (name) => Buffer.from(`${inProject}/${name}`, "latin1");
  fs.writeFileSync(at("caf\xe9"), "not UTF-8");
  const links = {
    out: join(folder, "outside"),
    far: "1".repeat(200),
    odd: at("caf\xe9"),
    marked: "\ufeffa/",
    none: "./a//b",
  };
  for (const [name, to] of Object.entries(links)) fs.symlinkSync(to, at(name));
  fs.chmodSync(at("run.sh"), 0o751);
  fs.utimesSync(at("notes.md"), 1e9, 1e9);
  const listing = (cwd) =>
    execFileSync(
      "sh",
      ["-c", "find . -printf '%p %y %m %l\\0' -type f -printf '%p %Ts\\0' -exec cksum -z {} + | sort -z"],
      { cwd, encoding: "latin1" },
    );
  const before = listing(inProject);
  execFileSync("mkfifo", [join(inProject, "pipe")]);
  fs.writeFileSync(at("holes"), "");
  fs.truncateSync(at("holes"), 2 ** 30 + 1);

  expect((await writeBackup(root, file, quietly)).leftOut).toMatchObject([
    { path: "projects/algebra/files/holes" },
  ]);
  expect(gunzipSync(fs.readFileSync(file)).includes("not the project's")).toBe(false);
  expect(
    execFileSync("tar", ["-xzOf", file, "state/projects/algebra/files/run.sh"], { encoding: "utf8" }),
  ).toBe("true");
  await restoreBackup(file, target, quietly);
  expect(listing(join(target, "projects/algebra/files"))).toBe(before);
});

test("holes and hard links, which cost no quota, add at most 1 GiB to a backup", async () => {
  const { root, inProject } = quietState({ real: randomBytes(8 << 20), a: "", b: "" });
  for (const name of ["a", "b"]) fs.truncateSync(join(inProject, name), 600 << 20);
  for (let count = 0; count < 200; count++)
    fs.linkSync(join(inProject, "real"), join(inProject, `twin ${count}`));
  const leftOut = [];
  const items = await Array.fromAsync(
    itemsOf(["projects"], { root, wants: () => true, onLeftOut: (path) => leftOut.push(path) }),
  );
  expect(items.reduce((sum, { size }) => sum + size, 0) >> 20).toBe(1024 + 8);
  expect(leftOut).toHaveLength(148);
});

test("a backup waits for a deletion, leaves records that began after it to the next, and leaves nothing if it is stopped", async () => {
  const { folder, root, file, target } = quietState();
  const runs = (state) => join(state, "projects/algebra/state/runs");
  writeFiles(runs(root), { "earlier/seal.json": "{}" });
  const deletion = await holdOffRemovals(root);
  const seen = [];
  function onProgress(doing) {
    seen.push(doing);
    if (seen.length === 1) deletion[Symbol.dispose]();
    if (seen.length === 2) writeFiles(runs(root), { "later/seal.json": "{}" });
  }
  await writeBackup(root, file, { ...quietly, onProgress });
  expect(seen.slice(0, 2)).toEqual([
    expect.stringContaining("waiting for a deletion"),
    expect.stringContaining("copied"),
  ]);
  await restoreBackup(file, target, quietly);
  expect(fs.readdirSync(runs(target))).toEqual(["earlier"]);

  const stopping = new AbortController();
  await expect(
    writeBackup(root, `${file}2`, { signal: stopping.signal, onProgress: () => stopping.abort() }),
  ).rejects.toThrow();
  await expect(writeBackup(root, file, quietly)).rejects.toThrow("replaces nothing");
  await expect(writeBackup(root, join(root, "projects/algebra/files/b"), quietly)).rejects.toThrow(
    "signing key",
  );
  await expect(writeBackup(folder, `${file}2`, quietly)).rejects.toThrow("has no server.db");
  expect(fs.readdirSync(folder).sort()).toEqual(["backup", "new", "state"]);
});

test("a backup that is damaged, cut short, forged or of a later format is refused, and nothing is left of it", async () => {
  const { folder, root, file, target } = quietState();
  await writeBackup(root, file, quietly);
  const good = fs.readFileSync(file);
  const tar = gunzipSync(good).toString("latin1");
  const zipped = (text) => gzipSync(Buffer.from(text, "latin1"));
  const flipped = (at) => good.map((byte, index) => (index === at ? byte ^ 1 : byte));
  async function forged(...items) {
    const whole = items.map((item) => ({ type: "File", mode: 0o600, mtime: new Date(), size: 0, ...item }));
    return gzipSync(Buffer.concat(await Array.fromAsync(packed({ created: "", release: "" }, whole))));
  }
  const link = { path: "link", type: "SymbolicLink", link: folder };
  const cases = [
    ...[good.length - 1, good.length - 9, good.length >> 1].map((end) => [
      good.subarray(0, end),
      /damaged or cut short|not a backup/,
    ]),
    ...[good.length - 6, good.length >> 1].map((at) => [flipped(at), /damaged or cut short|not a backup/]),
    [zipped(tar.replace("Every field", "Every wheel")), "its digest differs"],
    [zipped(tar.slice(0, tar.lastIndexOf("end.json"))), "it ends early"],
    [zipped(tar.replace('"v":1', '"v":2')), "format version 2"],
    [Buffer.alloc(0), "is not a backup"],
    [Buffer.from("plain text"), "is not a backup"],
    [execFileSync("tar", ["-cz", "keys"], { cwd: root }), "it has no manifest"],
    [await forged({ path: "../../../escaped" }), "in no folder of its own"],
    [await forged(link, { path: "link/escaped" }), "in no folder of its own"],
    [await forged({ ...link, link: join(folder, "escaped") }, { path: "link" }), "EEXIST"],
    [await forged({ path: "notes" }), "lacks the server's database"],
  ];
  for (const [bytes, why] of cases) {
    fs.writeFileSync(file, bytes);
    await expect(restoreBackup(file, target, quietly)).rejects.toThrow(why);
    expect(fs.readdirSync(folder).sort()).toEqual(["backup", "state"]);
  }

  fs.mkdirSync(target, { recursive: true });
  fs.writeFileSync(file, good.subarray(0, -20));
  expect(await nucleus(folder, ["restore", file, "--state-dir", target]).ended).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Nothing was restored"),
  });
  expect(fs.readdirSync(target)).toEqual([]);
  fs.writeFileSync(file, good);
  await expect(restoreBackup(file, root, quietly)).rejects.toThrow("is not empty");
  // What a restore that was killed leaves is in no later one's way.
  writeFiles(target, { ".restoring/server.db": "half" });
  await restoreBackup(file, target, quietly);
  expect(fs.readdirSync(target).sort()).toEqual(["keys", "projects", "server.db"]);
});
