import { mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Hono } from "hono";
import { expect, onTestFinished, test } from "vitest";
import { suggest } from "../review/policy/suggest.ts";
import { createEvents } from "../review/report/events.ts";
import { reportDataOf } from "../review/report/index.ts";
import { layOut } from "../review/report/page/layout.ts";
import { itemsOf } from "../runtime/hosting/backup/walk.ts";
import { diff } from "../runtime/hosting/projects/checkpoint.ts";
import { listFolder } from "../runtime/hosting/projects/files.ts";
import { answerError } from "../server/errors.ts";
import { listen } from "../server/listener.ts";
import { storedRun } from "./support/audit.ts";
import { succeed, temporaryFolder, writeFiles } from "./support/project.ts";
import { readSeal } from "./support/records.ts";

const range = (count) => [...Array(count).keys()];

test("a listing has up to 5,000 entries, and says if there are more", async () => {
  const folder = temporaryFolder();
  for (const name of range(5000)) writeFileSync(join(folder, `${name}`), "");
  const whole = await listFolder(folder, "");
  writeFileSync(join(folder, "one more"), "");
  const cut = await listFolder(folder, "");
  expect([whole, cut].map(({ entries, more }) => [entries.length, more])).toEqual([
    [5000, false],
    [5000, true],
  ]);
});

test("a project's patch has up to 4 MiB, and names the file that would pass that", async () => {
  const folder = temporaryFolder();
  const places = { folder, files: join(folder, "files"), state: join(folder, "state") };
  mkdirSync(places.state);
  const patchWith = (length) => {
    writeFiles(places.files, { z: `${"x".repeat(length)}\n` });
    return diff({ places, created: "" });
  };
  writeFiles(places.files, Object.fromEntries(range(8).map((name) => [name, `${"x".repeat(500_000)}\n`])));
  const room = (4 << 20) - (await patchWith(1)).patch.length + 1;
  const full = await patchWith(room);
  expect([full.patch.length, full.omitted]).toEqual([4 << 20, []]);
  expect((await patchWith(room + 1)).omitted).toEqual(["z"]);
});

test("a backup takes what lies 256 deep in the state folder, and names what lies deeper", async () => {
  const root = temporaryFolder();
  const at = (depth) => `projects/alpha/files/${"d/".repeat(depth - 4)}file`;
  writeFiles(root, { [at(256)]: "", [at(257)]: "" });
  const leftOut = [];
  const walk = { root, wants: () => true, onLeftOut: (path) => leftOut.push(path) };
  const items = await Array.fromAsync(itemsOf(["projects"], walk));
  expect(items.filter(({ type }) => type === "File").map(({ path }) => path)).toEqual([at(256)]);
  expect(leftOut).toEqual([at(257)]);
});

test("a request's path and headers must stay under 16 KiB", async () => {
  const listener = await listen("127.0.0.1", 0);
  onTestFinished(() => listener.close(0));
  async function statusWith(bytes) {
    const socket = connect(Number(new URL(listener.url).port), "127.0.0.1");
    // Node counts the path, and each header's name and value.
    socket.write(`GET / HTTP/1.1\r\nHost: a\r\nX: ${"x".repeat(bytes - "/HostaX".length)}\r\n\r\n`);
    return (await text(socket)).split(" ")[1];
  }
  // A server that is still starting answers 503 to all that it can read.
  expect([await statusWith((16 << 10) - 1), await statusWith(16 << 10)]).toEqual(["503", "431"]);
});

test("a full disk is a 507 on any route, and another fault of the disk a 500", async () => {
  const base = { log: { error() {} }, keys: () => [] };
  const app = new Hono().onError((error, context) => answerError(error, context, base));
  app.get("/full", () => writeFileSync("/dev/full", "x")).get("/other", () => writeFileSync("/", "x"));
  const statusOf = async (path) => (await app.request(path, {}, { outgoing: {} })).status;
  expect([await statusOf("/full"), await statusOf("/other")]).toEqual([507, 500]);
});

test("a report is refused for a seal of over 1,000,000 records", async () => {
  const out = join(storedRun(), "out");
  function reportWith(seq) {
    writeFiles(out, { "seal.json": { ...readSeal(out), seq } });
    return reportDataOf(out, async (value) => value, { onDamage() {} });
  }
  expect((await reportWith(1_000_000)).events).not.toEqual([]);
  await expect(reportWith(1_000_001)).rejects.toThrow("at most 1000000 records");
});

test("a report shows 200 characters of a payload, and draws 40 holders", () => {
  function shownOf(length) {
    const events = createEvents();
    const value = "x".repeat(length - 2);
    events.add({ record: { type: "exit", at: "2026-01-01T00:00:00Z", process: "main", ok: true, value } });
    return events.result().strings.find((one) => one.includes("xx"));
  }
  expect(shownOf(200)).toBe(JSON.stringify("x".repeat(198)));
  expect(shownOf(201)).toMatch(/^"x{198,199}…$/);

  function drawnOf(count) {
    const paths = range(count).map((index) => (index < 10 ? `p${index}` : `p${index % 10}/c${index}`));
    const processes = paths.map((path) => ({ path, isolation: "process", denied: 0 }));
    return layOut({ processes, grants: [] }, "").cards.length;
  }
  expect([drawnOf(40), drawnOf(41)]).toEqual([40, 40]);
});

test("a suggestion names up to 64 targets of a grant, and past that their folder", async () => {
  const grant = { service: "fs", ops: ["stat"] };
  const { folder } = await succeed({
    main: async ({ handles: { at, past } }) => {
      for (let index = 0; index < 65; index++)
        for (const handle of index < 64 ? [at, past] : [past]) await handle.call("stat", `work/${index}`);
    },
    grants: { at: grant, past: grant },
    files: Object.fromEntries(range(65).map((name) => [`data/work/${name}`, ""])),
  });
  const { at, past } = suggest(join(folder, "out")).composition.start[0].grants;
  expect([at.scope.length, past.scope]).toEqual([64, ["work"]]);
});
