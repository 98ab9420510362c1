/** The rules of MEMORY.md, with no model. */
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { forget, forgetAll, overviewOf, traceOf } from "../runtime/memory/by-hand.ts";
import { cite, draft } from "../runtime/memory/entries.ts";
import { notesOf, writeNote } from "../runtime/memory/notes.ts";
import { placeOf } from "../runtime/memory/place.ts";
import { applyChanges, editMemory, readMemory } from "../runtime/memory/project.ts";
import { dueIn, enqueue, fail, pendingIn } from "../runtime/memory/queue.ts";
import { maskerFor } from "../runtime/memory/secrets.ts";
import { openStore } from "../runtime/memory/store.ts";
import { citationsIn, excerpt, tidied } from "../runtime/memory/text.ts";
import { launch, repository, temporaryFolder } from "./support/project.ts";

const sourceAt = (said) => ({ via: "extraction", conversation: "c", seq: null, said });

function memory(settings = {}) {
  const around = { project: "/project", stateFolder: temporaryFolder(), settings: { memory: settings } };
  const store = openStore(placeOf(around));
  onTestFinished(store[Symbol.dispose]);
  const { file, folder } = store.place;
  mkdirSync(folder, { recursive: true });
  const read = () => readFileSync(file, "utf8");
  return {
    ...{ around, store, file, read },
    put: (text, replaces, said = 1) => applyChanges(store, [{ text, replaces, source: sourceAt(said) }]),
    edit: (change) => writeFileSync(file, change(existsSync(file) ? read() : "")),
    ids: () => readMemory(store).flatMap(({ id }) => id ?? []),
  };
}

const long = (name) => `${name} ${"x".repeat(270)}`;

describe("when the file is full", () => {
  test("the least recently cited entries go, and it stays within its bound", () => {
    const { store, put, ids, file, around } = memory({ maxBytes: 1024 });
    for (const name of "abc") expect(put(long(name))).toHaveLength(1);
    cite(store, [2, 1]);
    expect(put(long("d"))).toMatchObject([{ did: "added" }, { did: "evicted", id: 3 }]);
    expect(put(long("e"))).toMatchObject([{ did: "added" }, { did: "evicted", id: 2 }]);
    expect(ids()).toEqual([1, 4, 5]);
    expect(statSync(file).size).toBeLessThanOrEqual(1024);
    expect(traceOf(store, around, 3)).toMatchObject({ state: "evicted", text: long("c") });
    expect(put(long("c"))[0]).toMatchObject({ did: "added", id: 6 });
  });

  test("the bound is in bytes, and is met exactly", () => {
    const { put, file } = memory({ maxBytes: 1024 });
    put("é".repeat(300));
    const fits = 1024 - statSync(file).size - "- [m:2] \n".length;
    expect(put("y".repeat(fits))).toHaveLength(1);
    expect(statSync(file).size).toBe(1024);
    expect(put("z".repeat(fits + 1), 2)[1]).toMatchObject({ did: "evicted", id: 1 });
  });

  test("the person's lines never go, and if they fill it a new entry is refused with the cure", () => {
    const { put, edit, read, ids } = memory({ maxBytes: 1024 });
    put(long("a"));
    put(long("b"));
    edit((text) => text.replace("a x", "mine x"));
    put(long("c"));
    put(long("d"));
    expect(ids()).toEqual([1, 3, 4]);
    edit((text) => `${text}${long("own")}\n${long("too")}\n`);
    const before = read();
    expect(() => put(long("e"))).toThrow(/own lines fill .*MEMORY\.md.*memory\.maxBytes/);
    expect([read(), ids()]).toEqual([before, [1, 3, 4]]);
  });

  test("a small window gets the person's lines and the most recently cited", () => {
    const { store, put, edit } = memory();
    for (const name of "abc") put(long(name));
    edit((text) => `${text}Mine.\n`);
    cite(store, [1]);
    expect(excerpt(readMemory(store), 300)).toBe(`- [m:1] ${long("a")}\nMine.\n(2 more lines not shown)`);
  });
});

describe("a person's edits", () => {
  test.each([
    ["as Nucleus saves it", (text) => text, "\n"],
    ["with a BOM and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`, "\r\n"],
    ["with CR alone", (text) => text.replaceAll("\n", "\r"), "\r"],
    ["with other bullets and trailing blanks", (text) => text.replace(/^- (.*)/gm, "*  $1  "), "\n"],
  ])("survive byte for byte, %s", (_, saved, newline) => {
    const { put, edit, read } = memory();
    put("One.");
    put("Two.");
    edit((text) => saved(`Über alles, prose.\n${text}\n## Mine\n\n- No id here.\n\tIndented.\n`));
    const before = read();
    put("Three.");
    expect(read()).toBe(`${before}- [m:3] Three.${newline}`);
    expect(put("Zwei.", 2)).toMatchObject([{ did: "replaced" }]);
    expect(put("no id here")).toMatchObject([{ did: "nothing" }]);
  });

  test("a last line with no ending is not joined to the next", () => {
    const { put, edit, read } = memory();
    edit(() => "Mine");
    put("One.");
    expect(read()).toBe("Mine\n- [m:1] One.\n");
  });

  test("an entry that is reworded, or continued, is no model's to change or to say again", () => {
    const { put, edit, read, store, around } = memory();
    put("One.");
    put("Two.");
    edit((text) => `${text.replace("One.", "Uno.")}  And more.\n`);
    const before = read();
    for (const outcomes of [put(undefined, 1), put(undefined, 2), put("One.")])
      expect(outcomes).toMatchObject([{ did: "nothing" }]);
    put("Eins.", 1);
    expect(read()).toBe(`${before}- [m:3] Eins.\n`);
    expect(traceOf(store, around, 1)).toMatchObject({ text: "Uno.", original: "One.", byPerson: true });
  });

  test("a deleted entry does not come back, unless the person puts it back", () => {
    const { put, edit, read, ids } = memory();
    put("One.");
    const whole = read();
    edit((text) => text.replace("- [m:1] One.\n", ""));
    put("one");
    put("One, reworded.", 1);
    expect(ids()).toEqual([]);
    edit(() => whole);
    expect(put("Uno.", 1)).toMatchObject([{ did: "replaced" }]);
  });

  test("an id that is made up or copied has no source, and is not given out", () => {
    const { put, edit, store, around } = memory();
    put("One.");
    edit((text) => `${text}- [m:1] One.\n- [m:2] Made up. (conversation c, message 1)\n`);
    expect(put("Next.")).toMatchObject([{ id: 3 }]);
    expect(overviewOf(store).entries.map(({ byPerson }) => byPerson)).toEqual([false, true, true, false]);
    expect(traceOf(store, around, 2).source).toBeUndefined();
  });

  test("a save that overtakes a write is kept, and so is the write", () => {
    const { store, put, edit, read } = memory();
    put("One.");
    let saves = 0;
    editMemory(store, (items) => {
      if (saves++ === 0) edit((text) => `${text}Mine.\n`);
      items.push({ raw: "Ours.\n", text: "Ours." });
    });
    expect(read()).toMatch(/One\.\nMine\.\nOurs\.\n$/);
  });

  test.each([
    [Buffer.from("\ufeff- Mine\n", "utf16le"), /not UTF-8/],
    [Buffer.from("<!-- Nucleus memory, format 2. -->\n"), /a later release/],
  ])("a file that cannot be understood is never overwritten (%#)", (bytes, why) => {
    const { put, file } = memory();
    writeFileSync(file, bytes);
    expect(() => put("One.")).toThrow(why);
    expect(readFileSync(file)).toEqual(bytes);
  });
});

test("an earlier statement that is read late undoes no correction", () => {
  const { put, ids } = memory();
  put("The port is 1.", undefined, 10);
  put("The port is 3.", 1, 30);
  for (const [text, replaces] of [
    ["The port is 2.", 2],
    ["The port is 2.", 1],
    [undefined, 2],
    ["The port is 1."],
  ])
    expect(put(text, replaces, 20)).toMatchObject([{ did: "nothing" }]);
  expect(ids()).toEqual([2]);
  expect(put("The port is 1.", 2, 40)).toMatchObject([{ did: "replaced" }]);
});

test("an entry that reached the file just before a kill keeps its source, and is not added twice", () => {
  const { store, edit, put, around } = memory();
  draft(store, "One.", sourceAt(1), []);
  edit(() => "- [m:1] One.\n");
  expect(put("One.")).toMatchObject([{ did: "nothing" }]);
  expect(traceOf(store, around, 1)).toMatchObject({ byPerson: false, source: { conversation: "c" } });
});

test("processes that write at once lose nothing", async () => {
  const { store, ids, put } = memory();
  put("First.");
  const code = `
    import { applyChanges } from "./runtime/memory/project.ts";
    import { openStore } from "./runtime/memory/store.ts";
    const store = openStore(${JSON.stringify(store.place)});
    for (let n = 0; n < 30; n++)
      applyChanges(store, [{ text: process.pid + " " + n, source: ${JSON.stringify(sourceAt(1))} }]);`;
  const writers = [1, 2, 3].map(() => launch(process.execPath, ["-e", code], { cwd: repository }).ended);
  expect(await Promise.all(writers)).toMatchObject(Array(3).fill({ status: 0 }));
  expect(new Set(ids()).size).toBe(91);
  expect(readMemory(store).filter(({ entry }) => entry)).toHaveLength(91);
});

test("forget erases a text for good, and forgetting all leaves the person's lines", () => {
  const { store, put, edit, ids, around, read } = memory();
  put("One.");
  put("Two.");
  expect(() => forget(store, [1, 9])).toThrow("no entry m:9");
  expect(ids()).toEqual([1, 2]);
  forget(store, [1]);
  expect([put("One.")[0].did, traceOf(store, around, 1).text]).toEqual(["nothing", ""]);
  edit((text) => `${text}Mine.\n`);
  enqueue(store, "c", 1);
  writeNote(store, "c", "Note.");
  expect(forgetAll(store)).toEqual([2]);
  expect([ids(), pendingIn(store), notesOf(store, "c")]).toEqual([[], [], []]);
  put("Two.");
  expect(read()).toMatch(/Mine\.\n- \[m:3\] Two\.\n$/);
});

test("a conversation is due after five quiet minutes, and after three failures only once it goes on", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { store } = memory();
  const dueAfter = (ms) => vi.advanceTimersByTime(ms) && dueIn(store).length;
  enqueue(store, "c", 1);
  expect(dueAfter(299_999)).toBe(0);
  enqueue(store, "c", 2);
  expect([dueAfter(299_999), dueAfter(1)]).toEqual([0, 1]);
  for (const due of [1, 1, 0]) {
    fail(store, "c", "down");
    expect([dueAfter(0), dueAfter(300_000)]).toEqual([0, due]);
  }
  enqueue(store, "c", 3);
  expect(dueAfter(300_000)).toBe(1);
});

test("a private memory is bounded, and a refusal loses nothing", () => {
  const { store } = memory({ maxBytes: 1024 });
  for (const name of "abc") writeNote(store, "c", long(name));
  expect(() => writeNote(store, "c", long("d"))).toThrow("is full");
  expect(() => writeNote(store, "c", long("d").repeat(2), 1)).toThrow("is full");
  expect(writeNote(store, "c", long("d"), 1)).toBe(4);
  expect(notesOf(store, "c").map(({ id }) => id)).toEqual([2, 3, 4]);
});

test("text is made one line with no id, and citations are found alone or in a list", () => {
  expect(tidied(" a\r\n- [m:7] b\u2028c\u001b[2J [[m:1]m:2] [\u200bm:3]")).toBe("a - b c [2J (m:2]");
  expect(citationsIn("Yes [m:3], and [m:4, m:5] [p:6] [m:3] m:7 [m:x]")).toEqual([3, 4, 5]);
});

test("a password that is only labelled as one is masked, and talk of secrets is not", async () => {
  const mask = await maskerFor({ settings: {}, keyFiles: [] });
  for (const [label, secret] of [
    ["The password is ", "hunter22"],
    ["the password for the staging db is ", "Tr0ub4dor&3"],
    ["DB_PASSWORD=", "correcthorse"],
    ["api_key: ", "9f8e7d6c5b4a"],
    ["Authorization: Bearer ", "abc123def456"],
    ["DB_PASS=", "hunter22"],
    ["STRIPE_KEY=", "a8f7c2d9e1b3a8f7c2d9"],
    ["mysql --password ", "hunter22"],
    ["The password was changed to ", "$up3rS3cret!"],
    ["password\t= ", "abc1"],
    ["Authorization: Basic ", "dXNlcjpodW50ZXI="],
    ["use ", `sk-${"a1".repeat(12)}`],
  ])
    expect(await mask(`${label}${secret} now.`)).toMatch(new RegExp(`^${label}\\[masked: \\w+\\] now\\.$`));
  for (const [before, secret, after] of [
    ['password: "', "my long phrase", '"'],
    ["redis://:", "hunter22", "@cache:6379"],
    ["**Password:** ", "correcthorse", ""],
  ])
    expect(await mask(before + secret + after)).toBe(`${before}[masked: secret]${after}`);
  for (const plain of [
    "The primary key is order_id2.",
    "Give --password when asked, at http://localhost:8080/a@b.",
    "The token is stored in Vault.",
    "password: $DB_PASSWORD",
    "The api key is NUCLEUS_API_KEY.",
  ])
    expect(await mask(plain)).toBe(plain);
});

test("an entry cannot pass for the file's notice", () => {
  const { store, put } = memory();
  const texts = ["<!-- Nucleus memory, format 9. -->", "<!-- Nucleus memory, format 1. -->"];
  for (const text of texts) put(text);
  expect(overviewOf(store).entries.map(({ text }) => text)).toEqual(texts);
});

test("a memory of format 1 opens whole, and one from a later release is refused", () => {
  const { store, around, put } = memory();
  cpSync(join(repository, "tests/stored/memory-v1"), store.place.folder, { recursive: true });
  expect(overviewOf(store)).toMatchObject({
    entries: [{ id: 3, text: "The port is 9090.", citations: 1 }, { id: 2 }, { byPerson: true }],
    pending: [{ conversation: "5f0c1d2e3a4b", messages: 1 }],
  });
  expect(traceOf(store, around, 1)).toMatchObject({ state: "replaced", replacedBy: 3 });
  expect(notesOf(store, "5f0c1d2e3a4b")).toEqual([{ id: 1, text: "The first try failed." }]);
  expect(put("More.")).toMatchObject([{ id: 4 }]);

  store.run("PRAGMA user_version = 2");
  using later = openStore(store.place);
  expect(() => readMemory(later)).toThrow("a later release");
});

test("looking at a project that has no memory makes none", () => {
  const { store } = memory();
  rmSync(store.place.folder, { recursive: true });
  expect(overviewOf(store)).toMatchObject({ entries: [], pending: [], bytes: 0 });
  expect(existsSync(store.place.folder)).toBe(false);
});
