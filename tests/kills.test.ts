import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connect } from "../runtime/database.ts";
import { ownScratch, tidyAfterTheDead } from "../runtime/leftovers.ts";
import { loadSealKey, sealKeyFile } from "../runtime/seal-key.ts";
import { takeBack } from "../runtime/take-back.ts";
import { append, rename } from "../services/files/changing.ts";
import { locate } from "../services/files/locate.ts";
import * as checks from "./support/kills/checks.ts";
import { createFamily, kill, sandboxesOf } from "./support/kills/processes.ts";
import { readProc } from "./support/processes.ts";
import {
  eventually,
  fileOps,
  launch,
  nucleus,
  project,
  repository,
  temporaryFolder,
  writeFiles,
} from "./support/project.ts";

const { block } = checks;

describe("a kill in the middle of a write", () => {
  /** Stops the files service at a moment when its draft exists. */
  async function caughtWriting() {
    const made = project({
      main: async ({ handles: { work } }) => {
        for (let count = 0; count < 3000; count++)
          await work.call("write", "sub/a", { text: "new".repeat(1e5) });
      },
      grants: { work: { service: "fs", ops: fileOps } },
      files: { "data/sub/a": "old" },
    });
    const started = made.start();
    const names = () => fs.readdirSync(join(made.folder, "data/sub"));
    const service = await eventually(() => {
      expect(fs.statSync(join(made.folder, "log/access.jsonl")).size).toBeGreaterThan(0);
      return Number(sandboxesOf(started.child.pid, "files")[0].at(-1));
    });
    for (let tries = 0; tries < 200; tries++) {
      for (let looks = 0; looks < 5000 && names().length === 1; ) looks++;
      process.kill(service, "SIGSTOP");
      await eventually(() => expect(readProc(`${service}/status`)).toMatch(/^State:\tT/m));
      if (names().length === 2) return { ...made, started, service, names };
      process.kill(service, "SIGCONT");
    }
    throw new Error("no draft was seen");
  }

  test.each([
    ["the service", ({ service }) => kill(service)],
    ["the run, by Ctrl-C,", ({ started }) => started.child.kill("SIGINT")],
  ])("of %s leaves no draft once the run has ended", async (_, end) => {
    const caught = await caughtWriting();
    end(caught);
    await caught.started.ended;
    expect([caught.names(), checks.litterIn(caught.folder)]).toEqual([["a"], []]);
  });

  test("of the kernel leaves a draft that the next run removes, and no run before its death", async () => {
    const { started, folder, names } = await caughtWriting();
    await tidyAfterTheDead(join(folder, "state/nucleus"));
    expect(names()).toHaveLength(2);
    started.child.kill("SIGKILL");
    await started.ended;
    expect((await nucleus(folder, ["exec", "--", "true"]).ended).status).toBe(0);
    expect([names(), checks.litterIn(folder)]).toEqual([["a"], []]);
  });
});

describe("taking back", () => {
  /** The note that the real op makes, with none of the change done. */
  function noted(files, op) {
    const root = temporaryFolder();
    writeFiles(root, files);
    const bounds = { root, hostRoot: root, scope: ["."], except: [], onName() {} };
    const notes = [];
    op(
      (half) => notes.push(half),
      (target, use) => locate(bounds, target, false, use),
    );
    const at = (path) => join(root, path);
    const undo = (more = {}, hide = []) =>
      takeBack(`${JSON.stringify({ ...notes[0], at: Date.now(), ...more })}\nrest`, {
        root,
        hide: hide.map(at),
      });
    return { at, undo };
  }

  test.each([
    ["cuts off half an append", 4093, {}, 3],
    ["keeps a whole one", 8189, {}, 8192],
    ["keeps what another has added since", 4100, {}, 4103],
    ["keeps a file that changed long after", 4093, { at: Date.now() - 60_000 }, 4096],
    ["keeps another file of that name", 4093, { inode: 1 }, 4096],
  ])("%s", (_, written, more, size) => {
    const { at, undo } = noted({ a: "old" }, (noting, find) =>
      find("a", (place) => append(noting, place, Buffer.alloc(8189))),
    );
    fs.appendFileSync(at("a"), Buffer.alloc(written));
    undo(more);
    expect(fs.statSync(at("a")).size).toBe(size);
  });

  test("removes a rename's stand-in, and never the empty file that it moved", () => {
    const { at, undo } = noted({ a: "" }, (noting, find) =>
      find("a", (from) => find("b", (to) => rename(noting, from, to))),
    );
    fs.writeFileSync(at("b"), "");
    undo();
    expect(fs.readdirSync(at("."))).toEqual(["a"]);
    fs.renameSync(at("a"), at("b"));
    undo();
    expect(fs.readdirSync(at("."))).toEqual(["b"]);
  });

  test("removes only a draft, inside the root, outside what is hidden, and through no link", () => {
    const [outside, draft] = [temporaryFolder(), ".nucleus-a.tmp"];
    writeFiles(outside, { [draft]: "" });
    const { at, undo } = noted({ a: "", [`out/${draft}`]: "" }, () => {});
    fs.symlinkSync(outside, at("link"));
    for (const path of ["a", `out/${draft}`, `link/${draft}`, `../../../../../../..${outside}/${draft}`])
      undo({ made: "draft", path }, ["out"]);
    expect([at("a"), at(`out/${draft}`), join(outside, draft)].filter(fs.existsSync)).toHaveLength(3);
  });
});

describe("the next run", () => {
  /** Its process ends with nothing disposed of. */
  async function elsewhere(call, before = []) {
    const code = `import * as leftovers from "${repository}runtime/leftovers.ts"; await leftovers.${call};`;
    const [program, ...args] = [...before, process.execPath, "--input-type=module", "-e", code];
    expect(await launch(program, args).ended).toMatchObject({ status: 0 });
  }

  test("removes a dead owner's scratch folder, and not a live one's", async () => {
    const [state, tmp] = [temporaryFolder(), temporaryFolder()];
    writeFiles(tmp, { "nucleus-live/a": "", "nucleus-dead/a": "", "mine/a": "" });
    for (const name of ["nucleus-dead", "mine", "nucleus-torn"])
      await elsewhere(`ownScratch("${state}", "${tmp}/${name}")`);
    for (const file of fs.globSync(`${state}/pending/*/*`))
      if (fs.readFileSync(file, "utf8").includes("nucleus-torn")) fs.truncateSync(file, 1);
    await using _ = await ownScratch(state, join(tmp, "nucleus-live"));
    await tidyAfterTheDead(state);
    expect(fs.readdirSync(tmp)).toEqual(["mine", "nucleus-live"]);
    expect(fs.readdirSync(join(state, "pending"))).toHaveLength(1);
  });

  test("spares a live owner whose lock it cannot see, as from a container", async () => {
    const [state, tmp] = [temporaryFolder(), temporaryFolder()];
    writeFiles(tmp, { "nucleus-live/a": "" });
    await using _ = await ownScratch(state, join(tmp, "nucleus-live"));
    await elsewhere(`tidyAfterTheDead("${state}")`, ["unshare", "--map-root-user", "--net"]);
    expect(fs.readdirSync(tmp)).toEqual(["nucleus-live"]);
  });

  test("spares the user's own pending folder in the state folder", async () => {
    const state = temporaryFolder();
    const mine = ["pending/invoices/a.txt", `pending/${crypto.randomUUID()}/order.json`];
    writeFiles(state, Object.fromEntries(mine.map((path) => [path, "{}"])));
    expect((await nucleus(temporaryFolder(), ["exec", "--state-dir", state, "true"]).ended).status).toBe(0);
    expect(mine.filter((path) => fs.existsSync(join(state, path)))).toEqual(mine);
  });
});

test("a draft of the seal's key goes, whether the kill came before it was put in place or after", () => {
  const state = temporaryFolder();
  const draft = `keys/seal.key.${crypto.randomUUID()}`;
  writeFiles(state, { [draft]: "-----BEGIN", "keys/seal.key.saved": "" });
  for (const _ of ["before", "after"]) {
    loadSealKey(state);
    expect(fs.readdirSync(join(state, "keys"))).toEqual(["seal.key", "seal.key.saved"]);
    fs.linkSync(sealKeyFile(state), join(state, draft));
  }
});

test.each([
  ["waits in its group", "(/bin/sleep 30; : >OUTLIVED)"],
  [
    "has a session of its own",
    "/usr/bin/setsid /bin/sh -c '/usr/bin/timeout 30 /bin/cat <&3 || : >OUTLIVED'",
  ],
])(
  "a sandbox that is killed as it starts ends a child that %s, and the host is not blamed",
  async (_, child) => {
    const made = project({ main: () => 1 });
    const [bwrap, outlived] = ["bwrap", "outlived"].map((name) => join(made.folder, name));
    const script = `#!/bin/sh\n${child.replace("OUTLIVED", outlived)} &\n/bin/sleep 0.2; kill -9 $$\n`;
    fs.writeFileSync(bwrap, script, { mode: 0o755 });
    const { outcome } = await made.run({ env: { NUCLEUS_BWRAP: bwrap } });
    expect(outcome.message).toBe("it was killed before it gave a result");
    expect(fs.existsSync(outlived)).toBe(false);
  },
);

describe("the checks of the stress run find a planted", () => {
  function pictureWith(files) {
    const folder = temporaryFolder();
    writeFiles(folder, files);
    return checks.pictureOf(folder);
  }

  test("effect without its record", () => {
    const [before, after] = [{ a: block("one", 9), b: block("two", 9) }, { a: block("new", 9) }].map(
      pictureWith,
    );
    const call = (op, target, tag, decision = "allow") => ({
      type: "call",
      op,
      target,
      decision,
      args: { text: block(tag, 9) },
    });
    const faultsWith = (...records) => checks.unrecordedEffects(before, after, records);
    expect(faultsWith(call("write", "a", "new"), call("remove", "b"))).toEqual([]);
    expect(
      faultsWith(call("write", "a", "other"), call("remove", "b", "", "deny"), call("read", "b")),
    ).toEqual(["a holds new, which no allowed call wrote", "b changed, and no allowed call names it"]);
  });

  test("half-written file, and false verdict", () => {
    const whole = block("a", 9) + block("b", 5000);
    const picture = pictureWith({ whole, cut: whole.slice(0, 4096), empty: "", ".nucleus-a.tmp": whole });
    expect(checks.halfWritten(picture).sort()).toEqual([".nucleus-a.tmp", "cut", "empty"]);
    const folder = temporaryFolder();
    const cut = {
      "seal.json": "{",
      "seal.key": "-----BEGIN",
      "MEMORY.md": "- [m:1] A fa",
      "results.jsonl": "{}\n{",
    };
    writeFiles(folder, cut);
    expect(checks.unreadableFiles(folder)).toHaveLength(4);
    writeFiles(folder, { "seal.json": { state: "running" } });
    expect(checks.falseVerdicts(new Map([["a", folder]]), [{ run: "a", status: "intact" }])).toHaveLength(1);
  });

  test("broken database", () => {
    const folder = temporaryFolder();
    const file = join(folder, "a.db");
    connect(file, ["CREATE TABLE a (b); INSERT INTO a VALUES (zeroblob(20000))"]).close();
    expect(checks.brokenDatabases(folder)).toEqual([]);
    fs.writeFileSync(file, fs.readFileSync(file).fill(7, 8192));
    expect(checks.brokenDatabases(folder)).toHaveLength(1);
  });

  test("stray process and temporary folder", async () => {
    const [family, folder] = [createFamily(), temporaryFolder()];
    await family.launch(["sh", "-c", "env -i setsid sleep 60 <&- >&- 2>&- &"]).ended;
    expect(await checks.strayProcesses(family, 1)).toHaveLength(1);
    family.end();
    expect(await checks.strayProcesses(family)).toEqual([]);
    writeFiles(folder, { "tmp/copy/a": "" });
    expect(checks.litterIn(folder)).toEqual(["tmp/copy"]);
  });
});
