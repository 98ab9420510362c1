/** A reviewer who did not watch a run must learn from a copy of its records all that its programs saw. */
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit, auditJson } from "../support/audit.ts";
import { busyRun, forge, forgeries, secret } from "../support/busy-run.ts";
import { nucleus, temporaryFolder, writeFiles } from "../support/project.ts";
import { randomFor, rounds, seed } from "../support/seed.ts";

const linesOf = (calls) =>
  calls.map(({ process, op, target, code }) => `${process} ${op} ${target} ${code ?? "ok"}`).sort();
const refusals = ["denied", "revoked", "exhausted"];

async function auditOne(round, figures) {
  const random = randomFor(`audit ${round}`);
  const [home, desk] = [temporaryFolder(), temporaryFolder()];
  const { files, holder, command, revoked } = busyRun(random);
  writeFiles(home, files);
  const ran = await nucleus(home, ["run", "--json", "config.json"]).ended;
  expect(ran.status, ran.stderr).toBe(0);
  const seen = JSON.parse(ran.stdout).programs.main.value;
  writeFileSync(join(desk, "signer.pem"), (await audit(home, "key")).stdout);
  cpSync(join(home, "out"), join(desk, "out"), { recursive: true });

  const log = join(home, "log/access.jsonl");
  expect(await auditJson(desk, "verify", "out", "--key", "signer.pem", "--access-log", log)).toMatchObject({
    runs: [{ status: "intact" }],
  });
  const { rows } = await auditJson(desk, "sql", "out", "SELECT * FROM calls WHERE op != 'spawn'");
  expect(linesOf(rows)).toEqual(linesOf(seen));
  const refused = seen.filter(({ code }) => refusals.includes(code));
  const { records } = await auditJson(desk, "log", "out");
  const denials = records.filter(({ decision }) => decision === "deny");
  expect(linesOf(denials)).toEqual(linesOf(refused));
  for (const { reason, process } of denials) expect(reason).toContain(process);
  const holders = records.filter(({ type }) => type === "revoke").map((record) => record.holder);
  expect(new Set(holders)).toEqual(new Set(revoked));
  expect(records.find(({ type, op }) => type === "call" && op === "exec").args.args).toEqual(["-c", command]);

  const reads = seen.filter(({ op, target, code }) => op === "read" && target === holder && code === "ok");
  expect((await auditJson(desk, "secrets", "out")).findings).toHaveLength(reads.length);
  const { file } = await auditJson(desk, "report", "out");
  expect(JSON.stringify([records, rows]) + readFileSync(file, "utf8")).not.toContain(secret);

  const changed = forgeries.map((how, index) => {
    cpSync(join(desk, "out"), join(desk, `forged/${index}`), { recursive: true });
    return forge(join(desk, `forged/${index}`), how, random);
  });
  const { runs } = await auditJson(desk, "verify", "forged", "--key", "signer.pem");
  expect(runs.map(({ status, faults }) => [status, faults.map(({ file }) => file)])).toEqual(
    changed.map((file) => ["tampered", [file]]),
  );

  const found = {
    calls: seen,
    refusals: refused,
    revocations: revoked,
    "reads of the secret": reads,
    forgeries,
  };
  for (const [name, { length }] of Object.entries(found)) figures[name] = (figures[name] ?? 0) + length;
}

test("a copy of a random run tells what it did, what it was refused, and where it was changed", async () => {
  const [figures, count] = [{}, rounds(20)];
  for (let round = 1; round <= count; round++) {
    await auditOne(round, figures);
    console.log(`run ${round} of ${count}`);
  }
  console.log(`SEED=${seed}, ${count} runs, all found:`, figures);
});
