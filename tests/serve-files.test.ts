import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { Header } from "tar";
import { expect, onTestFinished, test } from "vitest";
import { unpack } from "../runtime/hosting/projects/archives/unpack.ts";
import { createChores } from "../server/chores/index.ts";
import { eventually, launch, temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const kib = 1024;
const key = "own-key-0123456789abcdefghij";

async function withProject(config) {
  const server = await hosted([], { config, env: { NUCLEUS_API_KEY: key } });
  const member = server.as("member one");
  await member.post("/projects", { name: "alpha" });
  const files = server.filesOf("alpha");
  return {
    ...{ server, member, files },
    at: (path, route = "file") => `/projects/alpha/${route}?path=${encodeURIComponent(path)}`,
    async refusal(...args) {
      const { status, body } = await member.request(...args);
      expect(JSON.stringify(body)).not.toMatch(/hosted state|\/proc\//);
      return `${status} ${body.error?.message}`;
    },
    drafts: () => readdirSync(join(files, "../incoming")),
  };
}

const tarOf = (...entries) =>
  Buffer.concat([
    ...entries.flatMap(({ text = "", ...data }) => {
      const header = new Header({ type: "File", mode: 0o644, size: text.length, ...data });
      header.encode();
      return [header.block, Buffer.concat([Buffer.from(text)], Math.ceil(text.length / 512) * 512)];
    }),
    Buffer.alloc(1024),
  ]);
const treeOf = (folder) => readdirSync(folder, { recursive: true }).sort();

test("files of any name go up and come down whole, and nothing that an agent leaves leads out of the project", async () => {
  const { server, member, files, at, refusal, drafts } = await withProject();
  const [name, bytes] = ['Übung 1/定理 "a";\r\nX: y\u202e.html', randomBytes(600 * kib)];
  await member.put(at(name), bytes);
  const response = await member.fetchRaw("GET", at(name));
  expect(Buffer.from(await response.arrayBuffer()).equals(bytes)).toBe(true);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    ...{ "content-type": "application/octet-stream", "x-content-type-options": "nosniff" },
    "content-disposition": `attachment; filename="__ _a____X_ y_.html"; filename*=UTF-8''%E5%AE%9A%E7%90%86%20%22a%22%3B__X%3A%20y_.html`,
  });

  const outside = join(server.folder, "outside");
  writeFiles(outside, { "secret.txt": "not the project's" });
  symlinkSync(outside, join(files, "folder-link"));
  symlinkSync(join(outside, "secret.txt"), join(files, "file-link"));
  execFileSync("mkfifo", [join(files, "pipe")]);
  writeFileSync(Buffer.concat([Buffer.from(`${files}/caf`), Buffer.of(0xe9)]), "Latin-1");
  writeFiles(files, { "closed/run.sh": "old" });
  chmodSync(join(files, "closed/run.sh"), 0o755);
  chmodSync(join(files, "closed"), 0);
  expect((await member.get("/projects/alpha/files")).entries.map(Object.values)).toEqual([
    ["caf\ufffd", "file", 7],
    ["closed", "folder", 0],
    ["file-link", "link", 0],
    ["folder-link", "link", 0],
    ["pipe", "other", 0],
    ["Übung 1", "folder", 0],
  ]);
  expect(await member.get(at("caf\ufffd"))).toBe("Latin-1");
  await member.put(at("closed/run.sh"), "new");
  expect(statSync(join(files, "closed/run.sh")).mode & 0o777).toBe(0o755);

  for (const [method, path, expected] of [
    ["GET", at("file-link"), /^409 .*links are not followed/],
    ["GET", at("folder-link/secret.txt"), /^409 .*links are not followed/],
    ["GET", at("folder-link", "files"), /^409 .*links are not followed/],
    ["PUT", at("folder-link/new.txt"), /^409 .*links are not followed/],
    ["DELETE", at("folder-link/secret.txt"), /^409 .*links are not followed/],
    ["GET", at("pipe"), /^409 .*FIFO/],
    ["PUT", at("closed"), /^409 .*is a folder/],
    ["GET", at("absent"), /^404 /],
    ["PUT", at("../state/planted"), /^400 .*leads out/],
    ["GET", at(join(outside, "secret.txt")), /^400 .*leads out/],
    ["GET", at("a\0b"), /^400 .*NUL/],
    ["PUT", at("n".repeat(256)), /^400 .*255 bytes/],
    ["DELETE", at("."), /^400 /],
  ])
    expect(await refusal(method, path, method === "PUT" ? "x" : undefined), path).toMatch(expected);

  // It spans two of the pieces in which a file is read.
  const around = (text) => `${" ".repeat(256 * kib - 9)}${text}\n`;
  const masked = around("[a key]".padEnd(key.length, "*"));
  writeFiles(files, { "closed/found": around(key) });
  expect((await member.get(at("closed/found"))) === masked).toBe(true);
  async function* inHalves() {
    yield Buffer.from(key.slice(0, 9));
    await eventually(() =>
      expect(drafts().map((one) => statSync(join(files, "../incoming", one, "upload")).size)).toEqual([9]),
    );
    yield Buffer.from(key.slice(9));
  }
  expect(await refusal("PUT", at(".env"), inHalves())).toMatch(/^400 .*server's keys/);

  const long = `${"long name ".repeat(20)}/${"名".repeat(80)}`;
  await member.put(at(long), "");
  const copy = temporaryFolder();
  const archive = await member.fetchRaw("GET", "/projects/alpha/archive");
  const packed = Buffer.from(await archive.arrayBuffer());
  execFileSync("tar", ["-xz"], { cwd: copy, input: packed });
  expect(readFileSync(join(copy, "closed/found"), "utf8") === masked).toBe(true);
  expect(readFileSync(join(copy, name)).equals(bytes)).toBe(true);
  expect([readlinkSync(join(copy, "folder-link")), statSync(join(copy, long)).size]).toEqual([outside, 0]);
  expect(existsSync(join(copy, "pipe"))).toBe(false);

  await member.post("/projects", { name: "again" });
  await member.post("/projects/again/archive", packed);
  const again = server.filesOf("again");
  expect(readFileSync(join(again, name)).equals(bytes)).toBe(true);
  expect(readlinkSync(join(again, "folder-link"))).toBe(outside);

  writeFiles(files, { "closed/large": randomBytes(16 << 20) });
  for (const path of [at("closed/large"), "/projects/alpha/archive"]) {
    const reader = (await member.fetchRaw("GET", path)).body.getReader();
    await reader.read();
    await reader.cancel();
  }
  const descriptors = `/proc/${server.process.child.pid}/fd`;
  const held = () => readdirSync(descriptors).map((one) => readlinkSync(join(descriptors, one)));
  await eventually(() => expect(held().filter((path) => path.startsWith(files))).toEqual([]));

  await member.put(at("file-link"), "in its place");
  for (const path of ["folder-link", "closed", "caf\ufffd", "pipe"]) await member.remove(at(path));
  expect(readdirSync(files).sort()).toEqual(["file-link", long.split("/")[0], "Übung 1"]);

  writeFiles(files, { "real/secret.txt": "the project's" });
  symlinkSync(outside, join(files, "link"));
  const swap = `for (const end = Date.now() + 20_000; Date.now() < end; )
    for (const name of ["real", "link"]) try {
      fs.renameSync(name, "swapped");
      fs.renameSync("swapped", name);
    } catch { fs.rmSync("swapped", { recursive: true, force: true }); }`;
  const swapper = launch(process.execPath, ["-e", swap], { cwd: files });
  onTestFinished(async () => {
    swapper.child.kill();
    await swapper.ended;
  });
  const seen = new Set();
  for (let round = 0; round < 80; round++) {
    const got = await member.request("GET", at("swapped/secret.txt")).catch(() => ({ status: "cut" }));
    seen.add(got.status === 200 ? got.body : got.status);
  }
  expect([...seen].filter((one) => !["the project's", 404, 409, "cut"].includes(one))).toEqual([]);
  expect([treeOf(outside), readFileSync(join(outside, "secret.txt"), "utf8")]).toEqual([
    ["secret.txt"],
    "not the project's",
  ]);
});

test("archives from any system unpack, become the start of diffs, and a bad one changes nothing", async () => {
  const { server, member, files, at, refusal, drafts } = await withProject({
    ...{ newProjects: { quotaBytes: 4096 * kib }, limits: { archiveEntries: 20 } },
  });
  const [archive, diff] = ["/projects/alpha/archive", "/projects/alpha/diff"];
  const text = (value) => Buffer.from(value);
  const large = Buffer.alloc(1100 * kib, "lemma\n");
  const zip = Buffer.from(
    zipSync({
      "paper\\main.tex": text("\ufeffone\r\n"),
      "paper/GrXXe.txt": [text("stored"), { level: 0 }],
      "paper/UUber.txt": text(""),
      "paper/large.txt": large,
      "__MACOSX/paper/._main.tex": text("resource fork"),
      "run.sh": [text("true\n"), { os: 3, attrs: 0o104755 << 16 }],
      "empty/": text(""),
    }),
  ).toString("latin1");
  // Windows writes its code page, and macOS UTF-8 with no mark.
  const native = zip.replaceAll("GrXXe", "Gr\x94\xe1e").replaceAll("UUber", "\xc3\x9cber");
  expect(await member.post(archive, Buffer.from(native, "latin1"))).toMatchObject({ files: 5 });
  const tree = [
    "empty",
    "paper",
    "paper/Größe.txt",
    "paper/large.txt",
    "paper/main.tex",
    "paper/Über.txt",
    "run.sh",
  ];
  expect(treeOf(files)).toEqual(tree);
  expect(readFileSync(join(files, "paper/large.txt")).equals(large)).toBe(true);
  expect(statSync(join(files, "run.sh")).mode & 0o7100).toBe(0o100);

  const outside = temporaryFolder();
  symlinkSync(outside, join(files, "link"));
  const good = { path: "first.txt", text: "would be written first" };
  const link = { path: "l", type: "SymbolicLink", linkpath: outside };
  const zippedLink = (to) => [text(to), { os: 3, attrs: 0o120777 << 16 }];
  for (const [body, expected] of [
    [tarOf(good, { path: "../state/planted" }), /^400 .*leads out/],
    [zipSync({ "C:\\planted": text("x") }), /^400 .*leads out/],
    [tarOf(good, link, { path: "l/planted" }), /^400 .*"l" as both a link and a folder/],
    [tarOf(good, link, { path: "l" }), /^400 .*"l" as both a link and a file/],
    [zipSync({ l: zippedLink(outside), "l/planted": text("x") }), /^400 .*both a link and a folder/],
    [tarOf(good, { path: "h", type: "Link", linkpath: "../../../../server.db" }), /^400 .*leads out/],
    [tarOf(link, { path: "h", type: "Link", linkpath: "l/any" }), /^400 .*not in the archive/],
    [tarOf(good, { path: "pipe", type: "FIFO" }), /^400 "pipe" is a special file/],
    [
      gzipSync(tarOf(good, { path: ".env", text: `KEY=${key}` })),
      /^400 ".env" holds one of the server's keys/,
    ],
    [tarOf(good, { path: "link/planted" }), /^409 .*links are not followed/],
    [tarOf(good, { path: `${"deep/".repeat(19)}x` }), /^413 .*at most 20 files/],
    [gzipSync(tarOf(good, { path: "zeros", text: Buffer.alloc(8192 * kib) })), /^507 .*quota/],
    [gzipSync(tarOf(good)).subarray(0, -12), /^400 .*cut short/],
    [Buffer.from(zip.replace("stored", "Stored"), "latin1"), /^400 .*damaged/],
    [text("no archive"), /^400 .*not a zip/],
  ])
    expect(await refusal("POST", archive, body)).toMatch(expected);
  await member.remove(at("link"));
  expect([treeOf(files), treeOf(outside), drafts()]).toEqual([tree, [], []]);

  const marker = join(server.folder, "git ran");
  writeFiles(files, {
    ".git/config": `[core]\nfsmonitor = touch '${marker}'\n`,
    ".git/HEAD": "ref: refs/heads/main\n",
  });
  await member.post(archive, gzipSync(tarOf({ path: "./paper/main.tex", text: "two\n" }, good)));
  await member.remove(at("run.sh"));
  const before = await member.get(diff);
  expect(before.patch.match(/^(diff .*|[-+][^-+].*)/gm)).toEqual([
    ...["diff --git a/first.txt b/first.txt", "+would be written first"],
    ...["diff --git a/paper/main.tex b/paper/main.tex", "-\ufeffone", "+two"],
    ...["diff --git a/run.sh b/run.sh", "-true"],
  ]);
  await member.post("/projects/alpha/checkpoint");
  const after = await member.get(diff);
  expect([after.patch, after.since > before.since, existsSync(marker)]).toEqual(["", true, false]);

  await member.post(archive, zipSync({ ".bin/tool": zippedLink("../first.txt") }));
  await member.post(archive, tarOf(good, { path: "twin", type: "Link", linkpath: "./first.txt" }));
  expect(readlinkSync(join(files, ".bin/tool"))).toBe("../first.txt");
  expect(await member.get(at("twin"))).toBe(good.text);
});

test("uploads are held to the limit and the quota as they stream, and a full project can still be emptied", async () => {
  const { server, member, files, at, refusal, drafts } = await withProject({
    ...{ newProjects: { quotaBytes: 1024 * kib }, limits: { uploadBytes: 700 * kib } },
  });
  /** It has no length, and ends only once `until` has settled. */
  async function* streamed(size, until) {
    yield Buffer.alloc(size, 1);
    await until;
  }
  const { promise: released, resolve: release } = Promise.withResolvers();
  onTestFinished(release);
  await member.put(at("kept"), "old");
  expect(await refusal("PUT", at("kept"), streamed(700 * kib + 1, released))).toMatch(/^413 .*700 KiB/);

  const holding = async () => {
    const sizes = () => drafts().map((draft) => statSync(join(files, "../incoming", draft, "upload")).size);
    await eventually(() => expect(sizes()).toEqual([700 * kib]));
  };
  const leaving = new AbortController();
  const left = member.request("PUT", at("kept"), streamed(700 * kib, released), { signal: leaving.signal });
  await holding();
  leaving.abort();
  await expect(left).rejects.toThrow();
  await eventually(() => expect(drafts()).toEqual([]));

  const first = member.put(at("first"), streamed(700 * kib, released));
  await holding();
  expect(await refusal("PUT", at("kept"), streamed(400 * kib, released))).toMatch(/^507 .*quota of 1 MiB/);
  expect(readdirSync(files)).toEqual(["kept"]);
  release();
  await first;
  expect([await member.get(at("kept")), drafts()]).toEqual(["old", []]);
  expect((await member.get("/projects/alpha")).usedBytes).toBeGreaterThan(700 * kib);

  await server.operator.patch("/projects/alpha", { quotaBytes: 200 * kib });
  expect(await refusal("PUT", at("small"), "x")).toMatch(/^507 /);
  await member.remove(at("first"));
  await member.put(at("small"), "x");
});

test("a tar.gz that is cut short is refused, however late zlib finds that out", async () => {
  const folder = temporaryFolder();
  writeFiles(folder, { cut: gzipSync(tarOf({ path: "one" })).subarray(0, -12) });
  const given = { archive: join(folder, "cut"), most: { bytes: 8 * kib, entries: 1 }, keys: [] };
  for (let round = 0; round < 200; round++)
    await expect(unpack({ ...given, to: join(folder, String(round)) })).rejects.toThrow("cut short");
});

test("one token's chores, however many and slow, leave room for another's", async () => {
  const [chore, folder, leaving] = [createChores(2), temporaryFolder(), new AbortController()];
  const signal = AbortSignal.any([leaving.signal, AbortSignal.timeout(30_000)]);
  onTestFinished(() => leaving.abort());
  // Nothing writes to it, so a chore that opens it waits.
  execFileSync("mkfifo", [join(folder, "slow")]);
  writeFiles(folder, { quick: tarOf({ path: "one" }) });
  const most = { bytes: 8 * kib, entries: 1 };
  const unpacking = (name, to, token) =>
    chore("unpack", { archive: join(folder, name), to: join(folder, to), most, keys: [] }, signal, token);
  const slow = Promise.allSettled(["a", "b", "c"].map((to) => unpacking("slow", to, "one")));
  await eventually(() => expect(existsSync(join(folder, "a"))).toBe(true));
  expect(await unpacking("quick", "d", "two")).toMatchObject({ files: 1 });
  // One that has not begun gives the reason too, which is what its client is told.
  leaving.abort("deleted");
  expect((await slow).map(({ reason }) => reason)).toEqual(Array(3).fill("deleted"));
  expect(readdirSync(folder).sort()).toEqual(["a", "d", "quick", "slow"]);
});
