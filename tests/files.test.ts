import { execFileSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { replaceOnce } from "../services/files/replace.ts";
import { fileOps, project } from "./support/project.ts";
import { readJsonl } from "./support/records.ts";

const usual = {
  "data/secret.txt": "secret",
  "data/outside/x": "secret",
  "data/work-old/x": "secret",
  "data/work/a.txt": "a",
  "data/work/sub/b.txt": "b",
  "data/work/deep/private/key": "secret",
};

/** Each row is `[op, target, args, expected]`, where a string is an error code. */
async function expectCalls(rows, { links = {}, prepare, grant, files, ...rest } = {}) {
  const { folder, run } = project({
    files: { ...usual, ...files },
    grants: {
      work: { service: "fs", ops: fileOps, scope: ["work"], except: ["work/deep/private"], ...grant },
    },
    args: rows.map((row) => row.slice(0, 3)),
    main: async ({ handles, args }) => {
      const results = [];
      for (const [op, target, more] of args)
        results.push(await handles.work.call(op, target, more).catch((error) => error.code));
      return results;
    },
    ...rest,
  });
  const data = join(folder, "data");
  for (const [path, text] of Object.entries(links)) symlinkSync(text.replace("DATA", data), join(data, path));
  prepare?.(data);
  const result = await run();
  const labelled = (values) => values.map((value, index) => [rows[index][0], rows[index][1], value]);
  expect(labelled(result.value)).toEqual(labelled(rows.map((row) => row[3])));
  return { ...result, data, read: (path) => readFileSync(join(data, path), "utf8") };
}

const entries = (...pairs) => ({ entries: pairs.map(([name, type]) => ({ name, type })) });

test("each op does what the contract says", async () => {
  const { data, folder, find } = await expectCalls([
    ["read", "work/a.txt", {}, { text: "a" }],
    ["read", "work/none", {}, "not_found"],
    ["read", "work/a.txt/x", {}, "not_found"],
    ["read", "work/sub", {}, "invalid"],
    ["read", "work-old/x", {}, "denied"],
    ["list", "work", {}, entries(["a.txt", "file"], ["deep", "directory"], ["sub", "directory"])],
    ["list", "work/deep", {}, entries()],
    ["stat", "work/a.txt", {}, { type: "file", size: 1 }],
    ["create", "work/a.txt", { text: "x" }, "exists"],
    ["create", "work/none/c", { text: "x" }, "not_found"],
    ["create", "work/c", { txt: "x" }, "invalid"],
    ["create", "work/ü c", { text: "é" }, { size: 2 }],
    ["write", "work/none", { text: "x" }, "not_found"],
    ["append", "work/none", { text: "x" }, "not_found"],
    ["write", "work/ü c", { text: "one" }, { size: 3 }],
    ["append", "work/ü c", { text: " two" }, { size: 7 }],
    ["edit", "work/ü c", { old: "o", new: "0" }, "invalid"],
    ["edit", "work/ü c", { old: "three", new: "" }, "not_found"],
    ["edit", "work/ü c", { old: "two", new: "$&" }, { size: 6 }],
    ["mkdir", "work/d", {}, {}],
    ["mkdir", "work/d", {}, "exists"],
    ["rename", "work/ü c", { to: "work/a.txt" }, "exists"],
    ["rename", "work/ü c", { to: "moved" }, "denied"],
    ["rename", "work/deep", { to: "work/open" }, "denied"],
    ["rename", "work/d", { to: "work/d/inside" }, "invalid"],
    ["rename", "work/ü c", { to: "work/./d/c" }, {}],
    ["rename", "work/d", { to: "work/e" }, {}],
    ["read", "work/e/c", {}, { text: "one $&" }],
    ["remove", "work/e", {}, "invalid"],
    ["remove", "work/e/c", {}, {}],
    ["remove", "work/e", {}, {}],
    ["remove", "work/e", {}, "not_found"],
  ]);
  expect(readdirSync(join(data, "work"))).toEqual(["a.txt", "deep", "sub"]);
  const logged = readJsonl(join(folder, "log/access.jsonl")).map(({ id, ok }) => ({ id, ok }));
  expect(logged).toEqual(find("result").map(({ id, ok }) => ({ id, ok })));
});

test("a link that stays inside the grant works, and one that leads out is denied and recorded", async () => {
  const links = {
    "work/in": "sub/b.txt",
    "work/in-absolute": "DATA/work/sub",
    "work/in-roundabout": "../../data/work/a.txt",
    "work/self": ".",
    "work/l": "../secret.txt",
    "work/d": "../outside",
    "work/absolute": "DATA/secret.txt",
    "work/system": "/usr/bin/env",
    "work/log": "/mnt/accessLog",
    "work/up": "../..",
    "work/top": "..",
    "work/dangling": "../nothing",
    "work/carved": "deep/private",
    "work/loop": "loop",
  };
  const text = { text: "x" };
  const { data, read, find } = await expectCalls(
    [
      ["read", "work/in", {}, { text: "b" }],
      ["read", "work/in-absolute/b.txt", {}, { text: "b" }],
      ["read", "work/in-roundabout", {}, { text: "a" }],
      ["list", "work/self/deep", {}, entries()],
      ["write", "work/in", text, { size: 1 }],
      ...[
        "l",
        "absolute",
        "system",
        "log",
        "dangling",
        "d/x",
        "d/none",
        "up/config.json",
        "carved/key",
      ].flatMap((name) => [
        ["read", `work/${name}`, {}, "denied"],
        ["stat", `work/${name}`, {}, "denied"],
        ["append", `work/${name}`, text, "denied"],
      ]),
      ["list", "work/d", {}, "denied"],
      ["list", "work/top", {}, "denied"],
      ["create", "work/d/new", text, "denied"],
      ["mkdir", "work/d/new", {}, "denied"],
      ["remove", "work/d/x", {}, "denied"],
      ["create", "work/dangling", text, "exists"],
      ["rename", "work/a.txt", { to: "work/d/new" }, "denied"],
      ["rename", "work/d/x", { to: "work/new" }, "denied"],
      ["rename", "work/self/deep", { to: "work/open" }, "denied"],
      ["read", "work/loop", {}, "invalid"],
      ["remove", "work/l", {}, {}],
    ],
    { links },
  );
  expect([read("work/sub/b.txt"), read("secret.txt"), readdirSync(join(data, "outside"))]).toEqual([
    "x",
    "secret",
    ["x"],
  ]);
  const [call] = find("call", { target: "work/l", op: "read" });
  expect([call.decision, find("result", { id: call.id })[0].code]).toEqual(["allow", "denied"]);
});

test("an except binds under the name that it was given, and where a rename would land", async () => {
  await expectCalls(
    [
      ["list", "work/alias", {}, entries()],
      ["rename", "work/deep", { to: "work/alias/later" }, "denied"],
    ],
    { links: { "work/alias": "sub" }, grant: { except: ["work/alias/b.txt", "work/sub/later/private"] } },
  );
});

test("a folder that is swapped for a link during calls never leads outside", async () => {
  const { folder, start, finish } = project({
    files: { "data/outside/x": "secret", "data/work/folder/x": "fine" },
    grants: { work: { service: "fs", ops: fileOps, scope: ["work"] } },
    main: async ({ handles }) => {
      const seen = new Set();
      const read = () =>
        handles.work.call("read", "work/racing/x").then(
          ({ text }) => text,
          (error) => error.code,
        );
      for (let round = 0; round < 100; round++)
        for (const got of await Promise.all(Array.from({ length: 50 }, read))) seen.add(got);
      return [...seen];
    },
  });
  const at = (name) => join(folder, "data/work", name);
  symlinkSync("../outside", at("link"));
  const started = start();
  while (started.child.exitCode === null && started.child.signalCode === null) {
    for (let swap = 0; swap < 500; swap++) {
      const name = swap % 2 ? "link" : "folder";
      renameSync(at(name), at("racing"));
      renameSync(at("racing"), at(name));
    }
    await new Promise(setImmediate);
  }
  const { value } = await finish(started);
  expect(value).toContain("denied");
  expect(value).not.toContain("secret");
});

test("a FIFO is refused at once, by every op that would open it", async () => {
  const text = { text: "x" };
  await expectCalls(
    [
      ...[
        ["read", {}],
        ["list", {}],
        ["write", text],
        ["append", text],
        ["edit", { old: "a", new: "b" }],
      ].map(([op, args]) => [op, "work/fifo", args, "invalid"]),
      ["stat", "work/fifo", {}, { type: "other", size: 0 }],
    ],
    { prepare: (data) => execFileSync("mkfifo", [join(data, "work/fifo")]) },
  );
});

test("a device is refused", async () => {
  const services = { fs: { use: "files", root: "/dev" } };
  await expectCalls([["read", "zero", {}, "invalid"]], {
    services,
    grant: { ops: ["read"], scope: ["zero"] },
  });
});

test("large and binary files are read in ranges, which never split a character", async () => {
  const limit = 2 << 20;
  const files = {
    "data/work/at": "x".repeat(limit),
    "data/work/over": "x".repeat(limit + 1),
    "data/work/text": "a🌍b",
    "data/work/bom": "\ufeffa\r\n",
  };
  await expectCalls(
    [
      ["read", "work/at", {}, { text: "x".repeat(limit) }],
      ["read", "work/over", {}, "limit"],
      ["read", "work/over", { offset: limit }, { text: "x", size: limit + 1, next: null }],
      ["read", "work/text", { length: 2 }, { text: "a🌍", size: 6, next: 5 }],
      ["read", "work/text", { offset: 2, length: 9 }, { text: "b", size: 6, next: null }],
      ["read", "work/text", { offset: 99 }, { text: "", size: 6, next: null }],
      ["read", "work/bom", {}, { text: "\ufeffa\r\n" }],
      ["create", "work/binary", { base64: "/wD+" }, { size: 3 }],
      ["read", "work/binary", {}, "invalid"],
      ["read", "work/binary", { encoding: "base64", offset: 2 }, { base64: "/g==", size: 3, next: null }],
    ],
    { files },
  );
});

test("a long listing comes in pages", async () => {
  const names = Array.from({ length: 5001 }, (_, index) => `f${String(index).padStart(4, "0")}`);
  await expectCalls(
    [
      [
        "list",
        "work/many",
        {},
        { ...entries(...names.slice(0, 5000).map((name) => [name, "file"])), next: "f4999" },
      ],
      ["list", "work/many", { after: "f4999" }, entries(["f5000", "file"])],
    ],
    { files: Object.fromEntries(names.map((name) => [`data/work/many/${name}`, ""])) },
  );
});

test("a write swaps in a whole new file with the same mode less setuid, so it never reaches through a hard link", async () => {
  const { data, read } = await expectCalls(
    [
      ["append", "work/hard", { text: "new" }, "denied"],
      ["write", "work/hard", { text: "new" }, { size: 3 }],
    ],
    {
      prepare(data) {
        chmodSync(join(data, "secret.txt"), 0o4751);
        linkSync(join(data, "secret.txt"), join(data, "work/hard"));
      },
    },
  );
  expect([read("secret.txt"), read("work/hard"), statSync(join(data, "work/hard")).mode & 0o7777]).toEqual([
    "secret",
    "new",
    0o751,
  ]);
});

describe(".git", () => {
  const files = {
    "data/work/.git/config": "",
    "data/work/.git/hooks/sample": "",
    "data/work/.git/info/exclude": "",
    "data/work/store/config": "",
  };
  const text = { text: "x" };

  test("can be read, and cannot be changed by any route", async () => {
    await expectCalls(
      [
        ["read", "work/.git/config", {}, { text: "" }],
        ["write", "work/.git/config", text, "denied"],
        ["create", "work/.git/hooks/pre-commit", text, "denied"],
        ["create", "work/.git/info/attributes", text, "denied"],
        ["create", "work/hooks/pre-commit", text, "denied"],
        ["create", "work/sub/.GIT", text, "denied"],
        ["rename", "work/.git", { to: "work/open" }, "denied"],
        ["rename", "work/a.txt", { to: "work/hooks/pre-commit" }, "denied"],
        ["write", "work/deep/.git/config", text, "denied"],
        ["rename", "work/a.txt", { to: "work/deep/.git/new" }, "denied"],
        ["create", "work/.gitignore", text, { size: 1 }],
      ],
      { files, links: { "work/hooks": ".git/hooks", "work/deep/.git": "../store" } },
    );
  });

  test("can be changed when the composition says so", async () => {
    const services = { fs: { use: "files", root: "data", writeGit: true } };
    await expectCalls([["write", "work/.git/config", text, { size: 1 }]], { files, services });
  });
});

test("a grant on the whole project leaves out the records, their history, the access log and the key", async () => {
  const { folder } = await expectCalls(
    [
      [
        "list",
        ".",
        {},
        entries(
          ["config.json", "file"],
          ["data", "directory"],
          ["log", "directory"],
          ["main.mjs", "file"],
          ["state", "directory"],
        ),
      ],
      ["read", "out/main/transcript.jsonl", {}, "denied"],
      ["read", "state/nucleus/keys/seal.key", {}, "denied"],
      ["read", "data/key", {}, "denied"],
      ["append", "log/access.jsonl", { text: "x" }, "denied"],
      ["mkdir", "out.history", {}, "denied"],
      ["rename", "log", { to: "mine" }, "denied"],
      ["remove", ".", {}, "denied"],
    ],
    {
      services: { fs: { use: "files", root: ".", accessLog: "log/access.jsonl" } },
      grant: { scope: ["."], except: [] },
      links: { key: "../state/nucleus/keys/seal.key" },
    },
  );
  expect(existsSync(join(folder, "state/nucleus/keys/seal.key"))).toBe(true);
});

test.each([
  ["a\nb\r\nc\n", "b", "B", "a\nB\r\nc\n"],
  ["a\nb\r\nc\n", "a\nb\nc", "A\nB\nC", "A\nB\r\nC\n"],
  ["a\r\nb\r\nc\r\n", "b\n", "", "a\r\nc\r\n"],
  ["a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"],
  ["a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
  ["a\r\nb\n", "a\r\n", "a\n", "a\nb\n"],
  ["\xef\xbb\xbfa\xff\n", "a", "b", "\xef\xbb\xbfb\xff\n"],
])("editing %j from %j to %j changes no other byte", (before, old, replacement, after) => {
  expect(replaceOnce(Buffer.from(before, "latin1"), old, replacement).toString("latin1")).toBe(after);
});

test("an edit finds a match exactly when there is one and no other", async () => {
  const text = (minLength, maxLength) => fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength });
  const property = fc.property(text(0, 12), text(1, 5), (content, old) => {
    const edit = () => replaceOnce(Buffer.from(content), old, "X").toString();
    const first = content.indexOf(old);
    if (first >= 0 && first === content.lastIndexOf(old)) expect(edit()).toBe(content.replace(old, "X"));
    else expect(edit).toThrow(first < 0 ? "does not occur" : "more than once");
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});
