import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { digestIfLarge } from "../kernel/audit/payload.ts";
import { fileWithKey } from "../review/secrets/own-keys.ts";
import { auditJson, editLines } from "./support/audit.ts";
import { filesHolding, folderOf, talked } from "./support/audited.ts";
import { repository, temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

/** Made here, so that no file of the repository looks as if it held a secret. */
const madeUp = (seed, length) =>
  hash("sha512", seed, "base64")
    .replace(/[^a-z0-9]/gi, "")
    .slice(0, length);
const [github, ownKey] = [`ghp_${madeUp("github", 36)}`, madeUp("own", 40)];
const views = ["verify", "log", "report"];

test("records are shown masked, go whole only to a reviewer once they are sealed, and never with the server's key", async () => {
  // The scripted model sends each answer in two halves, so the token spans two chunks.
  const replies = { token: github, key: { calls: [{ name: "read_file", args: { path: "found.txt" } }] } };
  const server = await hosted((body) => replies[body.messages.at(-1).content] ?? "I have read it.", {
    env: { NUCLEUS_API_KEY: ownKey },
  });
  const { operator, state, folder } = server;
  for (const name of ["algebra", "topology"]) await operator.post("/projects", { name });
  writeFiles(server.filesOf("algebra"), { "found.txt": `It is ${ownKey}.` });
  const member = server.as("member one", "member", ["algebra"]);
  const reviewer = server.as("reviewer", "reviewer", ["algebra"]);
  const outsider = server.as("outsider", "reviewer", ["topology"]);
  const statusOf = async (client, path) => (await client.request("GET", path)).status;
  const [run, leaked] = await Promise.all([
    talked(member, "algebra", "token", { live: true }),
    talked(member, "algebra", "key"),
  ]);

  expect(await reviewer.get(`/audit/${run.id}`)).toEqual({
    ...{ run: run.id, project: "algebra", kind: "chat" },
    records: [{ id: run.records, attempt: 1, by: "member one", sealed: false }],
  });
  expect(await member.get(`${run.audit}/verify`)).toMatchObject({ status: "unsealed" });
  for (const view of [...views, "download"]) {
    expect(await statusOf(reviewer, `${run.audit}/${view}`)).toBe(409);
    expect(await statusOf(outsider, `${leaked.audit}/${view}`)).toBe(404);
    for (const records of [leaked.records, "..%2F..%2F..%2F..%2Fkeys", "a%0D%0Ab"])
      expect(await statusOf(operator, `/audit/${run.id}/${records}/${view}`)).toBe(404);
  }
  expect(await statusOf(outsider, `/audit/${run.id}`)).toBe(404);
  expect(await statusOf(operator, `${run.audit}/download`)).toBe(409);
  await member.post(`/runs/${run.id}/cancel`);
  expect(await statusOf(member, `${run.audit}/download`)).toBe(403);

  const [verdict, log, report] = await Promise.all(views.map((view) => reviewer.get(`${run.audit}/${view}`)));
  expect(verdict).toMatchObject({ status: "intact", signer: { pinned: true }, records: log.rows.length });
  expect(report).toMatchObject({ status: "intact", findings: verdict.findings });
  expect(report.processes.map(({ path }) => path)).toContain("chat/agent");
  const ofLeaked = await Promise.all(["log", "report"].map((view) => member.get(`${leaked.audit}/${view}`)));
  for (const [which, secret, mask, shown] of [
    [run, github, "[masked: github]", [log, report]],
    [leaked, ownKey, "[masked: key]", ofLeaked],
  ]) {
    expect(filesHolding(folderOf(state, which), secret)).not.toEqual([]);
    for (const json of shown.map((view) => JSON.stringify(view))) {
      expect(json).toContain(mask);
      for (const hidden of [secret.slice(0, 20), secret.slice(20), folder.slice(1), repository])
        expect(json).not.toContain(hidden);
    }
  }

  const calls = log.rows.filter(({ type }) => type === "call" || type === "result");
  expect(await member.get(`${run.audit}/log?type=call,result&after=${calls[0].seq}&limit=2`)).toEqual({
    ...{ rows: calls.slice(1, 3), more: true, damage: [] },
  });
  expect(await member.request("GET", `${run.audit}/log?decision=maybe`)).toMatchObject({
    status: 400,
    body: { error: { message: 'decision takes allow, deny, ask, and got "maybe".' } },
  });

  const refused = await operator.request("GET", `${leaked.audit}/download`);
  expect([refused.status, refused.body.error.message]).toEqual([
    409,
    expect.stringContaining("server's own keys"),
  ]);
  const download = await reviewer.fetchRaw("GET", `${run.audit}/download`);
  const desk = temporaryFolder();
  execFileSync("tar", ["-xz"], { cwd: desk, input: await download.bytes() });
  const { publicKey } = await reviewer.get("/ledger/key");
  expect(await auditJson(desk, "verify", run.records, `--key=${publicKey}`)).toMatchObject({
    exit: 0,
    runs: [{ status: "intact", records: verdict.records, signer: { pinned: true } }],
  });

  // Another run's records are sound in themselves, and only the ledger knows that they are not this run's.
  rmSync(folderOf(state, leaked), { recursive: true });
  expect(await statusOf(reviewer, `${leaked.audit}/verify`)).toBe(404);
  cpSync(folderOf(state, run), folderOf(state, leaked), { recursive: true });
  editLines(join(folderOf(state, run), "chat/agent/transcript.jsonl"), (lines) => lines.splice(1, 1, "{"));
  const [swapped, damaged] = await Promise.all([
    reviewer.get(`${leaked.audit}/verify`),
    reviewer.get(`${run.audit}/log`),
  ]);
  expect(swapped).toMatchObject({
    status: "tampered",
    faults: [{ message: "it is not the seal that the ledger lists" }],
  });
  const edited = `${run.records}/chat/agent/transcript.jsonl`;
  expect(damaged.damage).toEqual([`${edited} is shorter than was sealed`, `${edited}:2 is not JSON`]);
});

test("a key is found in records where it is escaped, or cut by a preview, and another with its start is not", () => {
  const folder = temporaryFolder();
  const previewOf = (before, key) =>
    digestIfLarge(JSON.stringify(`${" ".repeat(before)}${key}${" ".repeat(3000)}`));
  function holds(key, value) {
    writeFiles(folder, { file: JSON.stringify({ value }) });
    return fileWithKey(folder, ["file"], [key]) === "file";
  }
  for (const key of [ownKey, `a"b\\${ownKey}`, `${ownKey.slice(0, 18)}"${ownKey}`]) {
    expect([holds(key, `(${key})`), holds(key, previewOf(0, key)), holds(key, previewOf(225, key))]).toEqual([
      true,
      true,
      true,
    ]);
    expect(holds(key, `${key.slice(0, 30)}-and-then-another`)).toBe(false);
  }
});
