import { generateKeyPairSync } from "node:crypto";
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { verifyRun } from "../review/verify/index.ts";
import { audit, auditJson, editLines, rechain, storedRun } from "./support/audit.ts";
import { eventually, project, succeed, temporaryFolder, writeFiles } from "./support/project.ts";
import { linesOf, readSeal } from "./support/records.ts";

const worker = "agent/worker/transcript.jsonl";
const inWorker = (change) => (out) => editLines(join(out, worker), change);
const replacing = (index, old, text) => (lines) => {
  expect(lines[index]).toContain(old);
  lines[index] = lines[index].replace(old, text);
};
const rewriting = (path, change) => (out) =>
  writeFileSync(join(out, path), change(readFileSync(join(out, path), "utf8")));
const lineWith = (out, text) => linesOf(join(out, worker)).findIndex((line) => line.includes(text));

test("a stored run verifies on a machine that has nothing else of it, and verifying writes nothing", async () => {
  const folder = storedRun();
  const before = readdirSync(folder, { recursive: true });
  const { exit, runs } = await auditJson(
    folder,
    "verify",
    "out",
    "--key",
    "key.pem",
    "--access-log",
    "access.jsonl",
  );
  expect([exit, runs]).toMatchObject([
    0,
    [{ status: "intact", calls: 11, signer: { pinned: true, own: false }, accessLogs: [{ matched: 4 }] }],
  ]);
  expect(await audit(folder, "verify", "out")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("not pinned"),
  });
  expect(readdirSync(folder, { recursive: true })).toEqual(before);
});

test.each([
  ["a changed line", inWorker(replacing(2, "hello.txt", "other.txt")), "changed", worker, 3],
  ["a changed last line", inWorker(replacing(8, '"ok":true', '"ok":true ')), "rechained", worker, 9],
  ["a line that is no JSON", inWorker(replacing(3, "{", "?")), "changed", worker, 4],
  ["a dropped line", inWorker((lines) => lines.splice(4, 1)), "dropped", worker, 5],
  ["a dropped first line", inWorker((lines) => lines.shift()), "dropped", worker, 1],
  ["an added line", inWorker((lines) => lines.splice(3, 0, lines[5])), "added", worker, 4],
  ["a line added at the end", inWorker((lines) => lines.push(lines[5])), "added", worker, 10],
  ["half a line at the end", (out) => appendFileSync(join(out, worker), '{"v":1'), "added", worker, 10],
  ["two lines swapped", inWorker((lines) => lines.splice(4, 2, lines[5], lines[4])), "reordered", worker, 5],
  ["a cut tail", inWorker((lines) => lines.splice(6)), "cut", worker, 7],
  [
    "a removed transcript",
    (out) => rmSync(join(out, "agent/worker"), { recursive: true }),
    "missing",
    worker,
    1,
  ],
  [
    "an extra transcript",
    (out) => cpSync(join(out, "agent/worker"), join(out, "agent/ghost"), { recursive: true }),
    ...["extra", "agent/ghost/transcript.jsonl", 1],
  ],
  [
    "a link in place of a transcript",
    (out) => {
      cpSync(join(out, worker), join(out, "../elsewhere"));
      rmSync(join(out, worker));
      symlinkSync(join(out, "../elsewhere"), join(out, worker));
    },
    ...["missing", worker, 1],
  ],
  [
    "a chain computed again without the key",
    (out) => inWorker(replacing(3, '"text":"', '"text":"forged '))(out) ?? rechain(out, worker),
    ...["rechained", worker, 9],
  ],
  [
    "a changed seal",
    rewriting("seal.json", (text) => text.replace("finished", "aborted")),
    "seal",
    "seal.json",
  ],
  ["a removed seal", (out) => rmSync(join(out, "seal.json")), "seal", "seal.json"],
  ["CRLF line ends", rewriting(worker, (text) => text.replaceAll("\n", "\r\n")), "resaved", worker, 1],
  ["a byte-order mark", rewriting(worker, (text) => `\ufeff${text}`), "resaved", worker, 1],
])("verify names the file and line of %s", async (_, tamper, kind, file, line) => {
  const folder = storedRun();
  tamper(join(folder, "out"));
  const { status, faults } = verifyRun(join(folder, "out"));
  expect([status, faults.map((fault) => [fault.kind, fault.file, fault.line])]).toEqual([
    "tampered",
    [[kind, file, line]],
  ]);
  expect(await audit(folder, "verify", "out")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining(`out/${file}${line ? `:${line}` : ""}: `),
  });
});

test("no change of one byte in any transcript passes, and each is placed on its line", async () => {
  const out = join(storedRun(), "out");
  const paths = readSeal(out).transcripts.map(({ path }) => path);
  const flips = fc.property(
    fc.constantFrom(...paths),
    fc.nat(),
    fc.integer({ min: 1, max: 255 }),
    (path, at, bits) => {
      const original = readFileSync(join(out, path));
      const bytes = Buffer.from(original);
      bytes[at % bytes.length] ^= bits;
      writeFileSync(join(out, path), bytes);
      const { status, faults } = verifyRun(out);
      writeFileSync(join(out, path), original);
      const line = original.subarray(0, at % bytes.length).filter((byte) => byte === 10).length + 1;
      expect([status, faults[0]]).toMatchObject(["tampered", { file: path, line }]);
    },
  );
  await fc.assert(flips, { seed: Number(process.env.SEED ?? 1), numRuns: 1000 });
});

describe("someone who signs again with a key of their own", () => {
  const { privateKey } = generateKeyPairSync("ed25519");

  test("is caught by the pinned key, and without it is shown as not pinned", async () => {
    const folder = storedRun();
    inWorker(replacing(3, '"text":"', '"text":"forged '))(join(folder, "out"));
    rechain(join(folder, "out"), worker, privateKey);
    expect(await auditJson(folder, "verify", "out", "--key", "key.pem")).toMatchObject({
      exit: 1,
      runs: [{ faults: [{ kind: "key" }] }],
    });
    expect((await audit(folder, "verify", "out")).stdout).toContain("not pinned, and anyone can make a key");
  });

  test.each([
    [
      "a denial made an allow",
      '"work/top.txt"',
      /"decision":"deny".*"prev"/,
      '"decision":"allow","prev"',
      "decision",
    ],
    ["an allowed call aimed elsewhere", '"decision":"allow"', "work/sub/hello.txt", "secret.txt", "decision"],
    ["a widened grant", '"type":"start"', '"scope":["work/sub"]', '"scope":["work"]', "grants"],
    ["an allowed call dressed as a denial", '"decision":"allow"', '"prev"', '"code":"denied","prev"', "code"],
    ["a result dressed as a denial", '"type":"result"', '"prev"', '"decision":"deny","prev"', "decision"],
    ["a hidden cost", '"type":"result"', '"calls":1', '"calls":0', "spent"],
  ])("is caught by the replay for %s", (_, mark, old, text, field) => {
    const out = join(storedRun(), "out");
    const index = lineWith(out, mark);
    inWorker((lines) => lines.splice(index, 1, lines[index].replace(old, text)))(out);
    rechain(out, worker, privateKey);
    expect(verifyRun(out).faults).toEqual([
      { kind: "replay", file: worker, line: index + 1, message: expect.stringContaining(`its ${field} is`) },
    ]);
  });
});

test.each([
  ["lacks a call", (lines) => lines.splice(1, 1), "has no line for it"],
  ["has a call twice", (lines) => lines.push(lines[1]), "did not hand it"],
  ["has a denied call", (lines) => lines.push(lines[1].replace("call-2", "call-3")), "did not hand it"],
  ["names another target", replacing(1, "work/sub/hello.txt", "secret.txt"), "but the kernel allowed"],
  ["has another outcome", replacing(1, '"ok":true', '"ok":false'), "disagree"],
  ["is of another run", (lines) => lines.splice(0), "has no line for it"],
])("an access log that %s fails the run", async (_, change, message) => {
  const folder = storedRun();
  editLines(join(folder, "access.jsonl"), change);
  expect(await auditJson(folder, "verify", "out", "--access-log", "access.jsonl")).toMatchObject({
    exit: 1,
    runs: [{ faults: [{ kind: "access", file: "access.jsonl", message: expect.stringContaining(message) }] }],
  });
});

test("a key, a seal and an access log that an editor saved again still fit", async () => {
  const folder = storedRun();
  for (const path of ["key.pem", "access.jsonl", "out/seal.json"])
    rewriting(path, (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`)(folder);
  const ended = await audit(folder, "verify", "out", "--key", "key.pem", "--access-log", "access.jsonl");
  expect(ended).toMatchObject({ status: 0, stdout: expect.stringContaining("the key that you pinned") });
});

test("a killed run is unsealed with its calls in flight, and what its checkpoint covers still cannot change", async () => {
  const { start, folder, out } = project({
    services: {
      slow: () => ({ targets: "name", ops: { wait: { run: () => console.log("asked") ?? sleep(60_000) } } }),
    },
    grants: { slow: { service: "slow", ops: ["wait"] }, work: { service: "fs", ops: ["stat"] } },
    main: async ({ handles }) => Promise.all([handles.work.call("stat"), handles.slow.call("wait", "long")]),
  });
  const started = start();
  await started.shows("asked");
  await eventually(() => expect(readSeal(out).seq).toBe(6));
  started.child.kill("SIGKILL");
  await started.ended;
  appendFileSync(join(out, "main/transcript.jsonl"), '{"v":1,"seq":7,"at');
  expect(await auditJson(folder, "verify", "out", "--access-log", "log/access.jsonl")).toMatchObject({
    exit: 1,
    runs: [
      {
        status: "unsealed",
        faults: [],
        checkpoint: { seq: 6 },
        inFlight: [{ id: "call-2", target: "long" }],
      },
    ],
  });
  expect((await audit(folder, "verify", "out")).stdout).toContain("in flight: call-2, wait long by main");
  editLines(join(out, "main/transcript.jsonl"), (lines) => lines.pop());
  expect(verifyRun(out)).toMatchObject({ status: "tampered", faults: [{ kind: "cut" }] });
});

test("a folder of runs passes only if each does, and `audit key` prints what pins them", async () => {
  const { run, folder, out } = project({
    grants: { work: { service: "fs", ops: ["stat"] } },
    main: async ({ handles }) => handles.work.call("stat"),
  });
  await run();
  await run();
  const { stdout: pem } = await audit(folder, "key");
  expect(pem).toBe(readSeal(out).publicKey);
  const { fingerprint } = await auditJson(folder, "key");
  const sound = { status: "intact", signer: { fingerprint, pinned: true, own: true } };
  for (const key of [pem, fingerprint]) {
    const verified = await auditJson(
      folder,
      "verify",
      ".",
      `--key=${key}`,
      "--access-log",
      "log/access.jsonl",
    );
    expect(verified).toMatchObject({ exit: 0, ok: true, runs: [sound, sound] });
  }
  rmSync(join(out, "seal.json"));
  expect(await audit(folder, "verify", ".")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("2 runs: 1 tampered, 1 intact"),
  });
});

test("a later format is unreadable, and not tampered", () => {
  const out = join(storedRun(), "out");
  rewriting("seal.json", (text) => text.replace('"v": 1', '"v": 2'))(out);
  expect(verifyRun(out)).toMatchObject({
    status: "unreadable",
    faults: [{ message: expect.stringContaining("later Nucleus") }],
  });
});

test.each([
  [["nowhere"], "does not exist"],
  [["empty"], "holds no run"],
  [["out/agent"], "one process of a run"],
  [["out", "--key", "access.jsonl"], "no Ed25519 public key"],
  [["out", "--access-log", "nowhere"], "not a file"],
])("verify %j is bad usage", async (args, message) => {
  const folder = storedRun();
  writeFiles(folder, { "empty/notes.txt": "" });
  expect(await auditJson(folder, "verify", ...args)).toEqual({
    exit: 2,
    ok: false,
    error: expect.stringContaining(message),
  });
});

test("a run verifies from a copy under another name, after its project has gone", async () => {
  const { folder } = await succeed({ main: async () => {} });
  const elsewhere = temporaryFolder();
  cpSync(join(folder, "out"), join(elsewhere, "記録 1"), { recursive: true });
  rmSync(folder, { recursive: true });
  expect(await audit(elsewhere, "verify", "記録 1")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("記録 1: intact"),
  });
});

test("each run is compared with its own logs, among those of idle services and of other runs", async () => {
  const { folder } = await succeed({
    services: { idle: { use: "files", root: "data", accessLog: "idle/access.jsonl" } },
    grants: { work: { service: "fs", ops: ["stat"] } },
    main: async ({ handles }) => handles.work.call("stat"),
  });
  cpSync(storedRun(), join(folder, "other"), { recursive: true });
  const logs = (...names) => names.flatMap((name) => ["--access-log", `${name}/access.jsonl`]);
  expect((await audit(folder, "verify", "out", ...logs("idle"))).status).toBe(0);
  expect(await auditJson(folder, "verify", ".", ...logs("idle", "log", "other"))).toMatchObject({
    exit: 0,
    runs: [{}, {}],
  });
  writeFileSync(join(folder, "log/access.jsonl"), "");
  expect((await audit(folder, "verify", "out", ...logs("idle", "log"))).status).toBe(1);
});

test("one service's log cannot stand in for another's", async () => {
  const { folder } = await succeed({
    services: { other: { use: "files", root: "data", accessLog: "other/access.jsonl" } },
    grants: { work: { service: "fs", ops: ["stat"] }, other: { service: "other", ops: ["stat"] } },
    main: async ({ handles }) => Promise.all([handles.work.call("stat"), handles.other.call("stat")]),
  });
  const [own, other] = ["log", "other"].map((name) => join(folder, name, "access.jsonl"));
  const statusWith = (...accessLogs) => verifyRun(join(folder, "out"), { accessLogs }).status;
  expect([statusWith(own, other), statusWith(own, own)]).toEqual(["intact", "intact"]);
  cpSync(own, other);
  expect(statusWith(own, other)).toBe("tampered");
});

test("neither a link nor another program's transcript hides a run in a folder of many", async () => {
  const [folder, elsewhere] = [storedRun(), storedRun()];
  writeFiles(folder, { "notes/transcript.jsonl": '{"role":"user"}\n' });
  symlinkSync(join(elsewhere, "out"), join(folder, "linked"));
  inWorker((lines) => lines.pop())(join(elsewhere, "out"));
  expect((await auditJson(folder, "verify", ".")).runs).toMatchObject([
    { folder: "out", status: "intact" },
    { folder: "linked", status: "tampered" },
  ]);
});
