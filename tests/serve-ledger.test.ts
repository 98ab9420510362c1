import { createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { checkLedgerFile } from "../review/ledger/file.ts";
import { checkLedgerInState } from "../review/ledger/state.ts";
import { openLedger } from "../runtime/hosting/ledger/index.ts";
import { signLine } from "../runtime/hosting/ledger/lines.ts";
import { openServerStore } from "../runtime/hosting/store.ts";
import { loadSealKey } from "../runtime/seal-key.ts";
import { audit, auditJson } from "./support/audit.ts";
import { echoing, folderOf, stop, talked } from "./support/audited.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const kindsOf = ({ faults }) => [...new Set(faults.map(({ kind }) => kind))].sort();
const parsed = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("the ledger lists every run, shows whatever is done to the state folder, and keeps projects apart", async () => {
  const server = await hosted(echoing);
  const { operator, state, folder } = server;
  for (const name of ["algebra", "topology"]) await operator.post("/projects", { name });
  const member = server.as("member one", "member", ["algebra"]);
  const first = await talked(member, "algebra", "one");
  const early = await operator.get("/ledger/verify");
  const other = await talked(operator, "topology", "two");
  const middle = await operator.get("/ledger/verify");
  const last = await talked(member, "algebra", "three");

  const whole = await operator.get("/ledger");
  expect(parsed(whole).filter(({ run }) => run === first.id)).toMatchObject([
    { v: 1, seq: 1, type: "started", project: "algebra", kind: "chat", by: "member one", token: member.id },
    { seq: 2, type: "records", records: first.records },
    { seq: 3, type: "sealed", records: first.records, seal: expect.stringMatching(/^[0-9a-f]{64}$/) },
    { seq: 4, type: "ended", status: "cancelled", by: "member one" },
  ]);
  const check = await operator.get(`/ledger/verify?head=${early.head}`);
  expect(check).toMatchObject({
    status: "intact",
    compared: true,
    entries: 12,
    runs: 3,
    records: 3,
    faults: [],
  });

  // A reviewer of one project gets a chain with no gap where another's entries were.
  const reviewer = server.as("reviewer", "reviewer", ["algebra"]);
  const own = await reviewer.get("/ledger?project=algebra");
  expect(parsed(own).map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  expect(own).not.toMatch(new RegExp(`topology|${other.id}|${other.records}`));
  mkdirSync(folderOf(state, { project: "topology", records: "stray" }));
  expect(await reviewer.get("/ledger/verify?project=algebra")).toMatchObject({
    status: "intact",
    entries: 8,
    runs: 2,
  });
  expect(await operator.get("/ledger/verify")).toMatchObject({
    status: "tampered",
    faults: [{ kind: "unlisted_records", project: "topology", records: "stray" }],
  });
  rmSync(folderOf(state, { project: "topology", records: "stray" }), { recursive: true });
  for (const path of ["/ledger", "/ledger/verify"]) {
    const statusOf = async (client, query) => (await client.request("GET", path + query)).status;
    expect(await statusOf(reviewer, "")).toBe(403);
    expect(await statusOf(reviewer, "?project=topology")).toBe(404);
    expect(await statusOf(reviewer, "?project=nowhere")).toBe(404);
    expect(await statusOf(member, "?project=algebra")).toBe(403);
  }

  const { publicKey } = await reviewer.get("/ledger/key");
  writeFiles(folder, { "key.pem": publicKey, "my ledger.jsonl": `\ufeff${own.replaceAll("\n", "\r\n")}` });
  const [downloaded, inPlace] = await Promise.all([
    auditJson(folder, "ledger", "my ledger.jsonl", "--key", "key.pem"),
    audit(folder, "ledger", state),
  ]);
  expect(downloaded).toMatchObject({ exit: 0, scope: "algebra", entries: 8, compared: false });
  expect(inPlace).toMatchObject({ status: 0, stdout: expect.stringContaining(`--head ${check.head}`) });
  expect(inPlace.stdout).toContain("an end that was cut off, with its runs, shows only against a head");
  await stop(server);

  function after(change, head = undefined, scope = "*") {
    const copy = temporaryFolder();
    cpSync(state, copy, { recursive: true, verbatimSymlinks: true });
    const database = new Database(join(copy, "server.db"));
    change({
      copy,
      sql: (text) => database.exec(text),
      remove: (run) => rmSync(folderOf(copy, run), { recursive: true }),
    });
    database.close();
    return checkLedgerInState(copy, { key: createPublicKey(publicKey), scope, head });
  }
  const dropping =
    (run) =>
    ({ sql, remove }) => {
      remove(run);
      sql(`DELETE FROM runs WHERE id = '${run.id}'; DELETE FROM ledger WHERE run = '${run.id}'`);
    };
  const sealOf = (copy, run) => join(folderOf(copy, run), "seal.json");
  expect(after(({ remove }) => remove(first)).faults).toMatchObject([
    { kind: "missing_records", run: first.id },
  ]);
  expect(after(({ sql }) => sql(`DELETE FROM runs WHERE id = '${first.id}'`)).faults).toMatchObject([
    { kind: "missing_run", run: first.id },
  ]);
  expect(after(({ copy }) => cpSync(sealOf(copy, last), sealOf(copy, first))).faults).toMatchObject([
    { kind: "seal", records: first.records },
  ]);
  expect(kindsOf(after(({ copy }) => rmSync(sealOf(copy, first))))).toEqual(["seal"]);
  expect(after(dropping(other)).faults).toMatchObject([
    { message: "line 5: entries 5 to 8 are missing before it" },
  ]);
  // The project's own chain has gone whole, or lies under another name, and its reviewer has kept no head.
  const renaming = (tools) => {
    tools.sql("UPDATE ledger SET project = 'elsewhere', run = '' WHERE project = 'topology'");
    dropping(other)(tools);
  };
  for (const change of [dropping(other), renaming])
    expect(after(change, undefined, "topology")).toMatchObject({
      ...{ status: "tampered", entries: 0 },
      faults: [{ kind: "chain", message: expect.not.stringMatching(/algebra|\d/) }],
    });
  for (const column of ["line", "project_line"]) {
    const edit = `UPDATE ledger SET ${column} = replace(${column}, 'member one', 'member two') WHERE seq = 1`;
    expect(after(({ sql }) => sql(edit)).faults).toMatchObject([{ kind: "signature", line: 1 }]);
  }
  expect(kindsOf(after(({ sql }) => sql("DELETE FROM ledger WHERE seq > 8")))).toEqual([
    "unlisted_records",
    "unlisted_run",
  ]);
  expect(after(dropping(last), middle.head).status).toBe("intact");
  expect(kindsOf(after(dropping(last), check.head))).toEqual(["head"]);

  // A deletion that the server did not sign excuses nothing.
  const forged = after(({ copy, sql, remove }) => {
    remove(last);
    sql(`DELETE FROM runs WHERE id = '${last.id}'`);
    const database = openServerStore(copy);
    const entry = { type: "deleted", project: "algebra", run: last.id, by: "the server", why: "retention" };
    openLedger(database, generateKeyPairSync("ed25519").privateKey).append(entry);
    database.close();
  });
  expect([forged.deleted, kindsOf(forged)]).toEqual([0, ["missing_records", "missing_run", "signature"]]);
});

/** A ledger of `count` entries, with no server. */
function smallLedger(count, by = "member one", folder = temporaryFolder()) {
  const [key, database] = [loadSealKey(folder), openServerStore(temporaryFolder())];
  const ledger = openLedger(database, key);
  for (let run = 1; run <= count; run++)
    ledger.append({
      type: "started",
      project: "algebra",
      run: `run${run}`,
      kind: "chat",
      attempt: 1,
      by,
      token: "t",
    });
  const linesOf = (scope) => [...ledger.text(scope)].join("").trimEnd().split("\n");
  const [lines, ofProject] = [linesOf("*"), linesOf("algebra")];
  database.close();
  function check(given, options = {}) {
    writeFileSync(join(folder, "ledger.jsonl"), given.join("\n"));
    return checkLedgerFile(join(folder, "ledger.jsonl"), { key: ledger.publicKey, ...options });
  }
  return { folder, key, lines, ofProject, check };
}

test("a downloaded ledger shows each change to its lines once", () => {
  const { folder, key, lines, ofProject, check } = smallLedger(4);
  const [a, b, c, d] = lines;
  const { head, status } = check(lines);
  const messagesOf = (...args) => check(...args).faults.map(({ message }) => message);
  const rewritten = smallLedger(5, "member two", folder).lines;

  expect(status).toBe("intact");
  expect(messagesOf([a, b.replace("run2", "run9"), c, d])).toEqual([
    expect.stringMatching(/^line 2: its signature/),
  ]);
  expect(messagesOf([b, c, d])).toEqual(["line 1: entry 1 is missing before it"]);
  expect(messagesOf([a, b, b, c, d])).toEqual([expect.stringMatching(/^line 3: .* moved or repeated/)]);
  expect(messagesOf([a, b, ...rewritten.slice(2)])).toEqual([
    expect.stringMatching(/^line 3: .* were joined/),
  ]);
  expect(messagesOf([...lines, ofProject[0]])).toEqual(["line 5: it belongs to another chain"]);
  expect(messagesOf([a, b, c], { head })).toEqual([expect.stringContaining("its end was cut off")]);
  expect(messagesOf([], { head })).toEqual([expect.stringContaining("its end was cut off")]);
  expect(messagesOf(rewritten, { head })).toEqual([expect.stringContaining("cut back and written again")]);
  expect(messagesOf(smallLedger(3).lines)).toEqual([expect.stringContaining("signed none of its lines")]);
  const later = signLine({ scope: "*", seq: 5, at: "", prev: head.split(":")[1] }, { v: 2 }, key);
  expect(check([...lines, later]).status).toBe("unreadable");
});

test("a ledger of many pages is whole, and a line's signature is not one that a seal could have", () => {
  const { key, lines, ofProject, check } = smallLedger(257);
  for (const chain of [lines, ofProject])
    expect(check(chain)).toMatchObject({ status: "intact", entries: 257 });
  const { signature, ...body } = JSON.parse(lines[0]);
  const holdsFor = (text) => verify(null, Buffer.from(text), key, Buffer.from(signature, "base64"));
  expect([holdsFor(JSON.stringify(body)), holdsFor(`nucleus ledger\n${JSON.stringify(body)}`)]).toEqual([
    false,
    true,
  ]);
});

test("audit ledger names what is wrong with its arguments, and exits 1 for a changed ledger", async () => {
  const { folder, key, lines } = smallLedger(2);
  writeFiles(folder, {
    "key.pem": createPublicKey(key).export({ type: "spki", format: "pem" }),
    "cut.jsonl": lines[1],
    "empty.jsonl": "",
    "wide.jsonl": Buffer.from(`\ufeff${lines.join("\r\n")}`, "utf16le"),
  });
  const cases = [
    [["cut.jsonl", "--key", "key.pem"], 1, "entry 1 is missing"],
    [["empty.jsonl", "--key", "key.pem"], 0, "it is empty, so nothing in it is signed"],
    [["cut.jsonl"], 2, "Pass the server's with --key"],
    [["cut.jsonl", "--key", `SHA256:${"0".repeat(64)}`], 2, "a fingerprint is not enough"],
    [["cut.jsonl", "--key", "key.pem", "--head", "2"], 2, "NUMBER:HASH"],
    [["wide.jsonl", "--key", "key.pem"], 2, "UTF-16"],
    [["."], 2, "has no server.db"],
  ];
  const endings = await Promise.all(cases.map(([args]) => audit(folder, "ledger", ...args)));
  expect(endings.map(({ status, stdout, stderr }) => [status, stdout + stderr])).toEqual(
    cases.map(([, status, text]) => [status, expect.stringContaining(text)]),
  );
});
