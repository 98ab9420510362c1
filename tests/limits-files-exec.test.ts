/** The limits of docs/files.md and docs/exec.md that cost little. Those that take minutes are in tests/stress. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createCapture } from "../sdk/capture.ts";
import { edit } from "../services/files/changing.ts";
import { locate } from "../services/files/locate.ts";
import { list, read } from "../services/files/reading.ts";
import { createRegistry } from "../services/shell/registry.ts";
import { nucleus, temporaryFolder, writeFiles } from "./support/project.ts";

function placesOf(files) {
  const root = temporaryFolder();
  writeFiles(root, files);
  const bounds = { root, hostRoot: root, scope: ["."], except: [], onName() {} };
  return (target, use) => locate(bounds, target, true, use);
}

test("edit takes a file of 16 MiB, and none larger", () => {
  const at = placesOf({ at: "a".padEnd(16 << 20), over: "a".padEnd((16 << 20) + 1) });
  const editing = (place) => edit((_, change) => change(), place, "a", "b");
  expect(at("at", editing)).toEqual({ size: 16 << 20 });
  expect(() => at("over", editing)).toThrow("edit takes at most 16777216");
});

test("a range is 512 KiB by default, and at most 2 MiB", () => {
  const at = placesOf({
    at: Buffer.alloc(512 << 10),
    over: Buffer.alloc((512 << 10) + 1),
    big: Buffer.alloc(3 << 20),
  });
  const next = (target, length) => at(target, (place) => read(place, { offset: 0, length }).next);
  expect([next("at"), next("over"), next("big", 2 << 20)]).toEqual([null, 512 << 10, 2 << 20]);
  expect(() => next("big", (2 << 20) + 1)).toThrow("read at most 2097152 at a time");
});

test("a listing of exactly 5,000 has no next page", () => {
  const at = placesOf(Object.fromEntries(Array.from({ length: 5001 }, (_, index) => [`f${index}`, ""])));
  const next = (after) => at(".", (place) => list(place, after, () => false).next);
  expect([next("f0"), next("")]).toEqual([undefined, "f998"]);
});

test("64 KiB of output are kept whole, and one byte more loses its middle", () => {
  const dropped = [0, 1].map((more) => {
    const capture = createCapture();
    capture.add(Buffer.alloc((64 << 10) + more));
    return capture.read().dropped;
  });
  expect(dropped).toEqual([0, 1]);
});

test("a command's handles name 256 paths, of which three hide the records and the state", async () => {
  const folder = temporaryFolder();
  const paths = Array.from({ length: 254 }, (_, index) => `p/${index}`);
  writeFiles(folder, Object.fromEntries(paths.map((path) => [path, ""])));
  const run = (count) =>
    nucleus(folder, ["exec", ...paths.slice(0, count).flatMap((path) => ["--read", path]), "--", "ls", "p"])
      .ended;
  expect((await run(253)).stdout.trim().split("\n")).toHaveLength(253);
  expect(await run(254)).toMatchObject({ status: 2, stderr: expect.stringContaining("256") });
});

test("a .git is read-only in the nearest 500 folders, and not in the next", async () => {
  const folder = temporaryFolder();
  for (let index = 0; index < 497; index++) mkdirSync(join(folder, `w/${index}`), { recursive: true });
  writeFiles(folder, { "w/a/500th/.git/x": "", "w/a/500th/501st/.git/x": "" });
  const script = "for f in 500th 500th/501st; do touch w/a/$f/.git/x && echo $f; done";
  const { stdout } = await nucleus(folder, ["exec", "--write", "w", "--", "sh", "-c", script]).ended;
  expect(stdout).toBe("500th/501st\n");
});

function jobs() {
  const registry = createRegistry();
  const contextOf = (target) => ({ caller: "main", origin: "main", target });
  const start = (name, ended) => registry.keep(contextOf(name), () => ({ kind: "job", ended }));
  return { start, names: () => registry.list("main").map(({ name }) => name) };
}

test("a tree runs 32 jobs at once, and another once one has ended", async () => {
  const [{ start }, { promise, resolve }] = [jobs(), Promise.withResolvers()];
  const running = Array.from({ length: 32 }, (_, index) => start(`job-${index}`, promise));
  await expect(start("more")).rejects.toThrow("at most 32 commands at once");
  resolve();
  await Promise.all(running);
  await expect(start("more")).resolves.toMatchObject({ kind: "job" });
});

test("the last 64 jobs to end are remembered, even one that began long before", async () => {
  const [{ start, names }, { promise, resolve }] = [jobs(), Promise.withResolvers()];
  const long = start("long", promise);
  const short = Array.from({ length: 65 }, (_, index) => `job-${index}`);
  for (const name of short.slice(0, 64)) await start(name);
  expect(names()).toEqual(["long", ...short.slice(0, 64)]);
  resolve();
  await long;
  await start(short[64]);
  expect(names()).toEqual(["long", ...short.slice(2)]);
});
