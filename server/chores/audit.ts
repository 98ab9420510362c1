/** Reading records for the audit routes. What is shown has its secrets masked, and names no folder of the host. */
import { createPublicKey } from "node:crypto";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { create } from "tar";
import { sealName } from "../../kernel/audit/seal.ts";
import { ReviewError } from "../../review/errors.ts";
import { checkLedgerInState } from "../../review/ledger/state.ts";
import type { Filter } from "../../review/log/filter.ts";
import { openLog } from "../../review/log/index.ts";
import { cellsOf } from "../../review/log/rows.ts";
import { reportDataOf } from "../../review/report/index.ts";
import { listFiles } from "../../review/runs.ts";
import { fileWithKey } from "../../review/secrets/own-keys.ts";
import { describeVerification } from "../../review/verify/describe.ts";
import { verifyRun } from "../../review/verify/index.ts";
import { keysIn } from "../../runtime/hosting/keys.ts";
import { placesOf, recordsFolderOf } from "../../runtime/hosting/places.ts";
import { Refusal } from "../../runtime/hosting/refusal.ts";
import { eraseRemains } from "../../runtime/hosting/retention/erase.ts";
import { literalsOf } from "../../runtime/hosting/runner/literals.ts";
import { createScreen } from "../../runtime/hosting/runner/screen.ts";
import { hashOfSeal } from "../../runtime/seals.ts";
import type { Settings } from "../../runtime/settings/schema.ts";
import type { LogPage, Verdict } from "../routes/audit-shapes.ts";
import { openSpool } from "../spool.ts";

export interface Subject {
  root: string;
  project: string;
  records: string;
  /** The operator's, which name the server's own keys. */
  settings: Settings;
  /** The fingerprint of the server's signing key. */
  pin: string;
  /** What the ledger has for the seal. Records that are still open have nothing. */
  listedSeal?: string | null;
  /** Where the response goes. */
  file: string;
}

const maxDamageShown = 20;
const pinName = "this server's key";

function folderOf({ root, project, records }: Subject): string {
  const folder = recordsFolderOf(root, project, records);
  if (existsSync(folder)) return folder;
  throw new Refusal(
    "not_found",
    `the records ${records} are not on disk. Either their kernel has not started, or they were removed, which /ledger/verify shows.`,
  );
}

function opened(subject: Subject) {
  const { root, project, settings, pin, listedSeal } = subject;
  const screen = createScreen(literalsOf({ places: placesOf(root, project), settings }));
  return { folder: folderOf(subject), mask: screen.whole, options: { pin, listedSeal } };
}

async function respond({ file }: Subject, body: string | AsyncIterable<Uint8Array>): Promise<void> {
  await using spool = await openSpool(file);
  await writeFile(spool, body);
}

export const auditChores = {
  eraseRemains,

  checkLedger({ root, key, ...options }: { root: string; key: string; scope: string; head?: string }) {
    return checkLedgerInState(root, { ...options, key: createPublicKey(key) });
  },

  async verifyRecords(subject: Subject): Promise<void> {
    const { folder, mask, options } = opened(subject);
    const { folder: _, ...result } = await mask(verifyRun(folder, options));
    const verdict: Verdict = {
      ...result,
      findings: describeVerification({ ...result, folder: "" }, pinName),
    };
    await respond(subject, JSON.stringify(verdict));
  },

  async reportOnRecords(subject: Subject): Promise<void> {
    const { folder, mask, options } = opened(subject);
    try {
      // The findings already say what cannot be read.
      await respond(
        subject,
        JSON.stringify(await reportDataOf(folder, mask, { ...options, pinName, onDamage() {} })),
      );
    } catch (error) {
      throw error instanceof ReviewError ? new Refusal("too_large", error.message) : error;
    }
  },

  async logOfRecords(subject: Subject & { filter: Filter; after: number; limit?: number }): Promise<void> {
    const { folder, mask } = opened(subject);
    const { filter, after, limit = Number.POSITIVE_INFINITY } = subject;
    const rest: Omit<LogPage, "rows"> = { more: false, damage: [] };
    const onDamage = (message: string) =>
      void (
        rest.damage.length < maxDamageShown &&
        rest.damage.push(message.slice(message.indexOf(subject.records)))
      );
    await using file = await openSpool(subject.file);
    let count = 0;
    await file.writeFile('{"rows":[');
    // Earlier rows are masked too, since a secret that one of them labels is then known where it stands alone.
    for await (const batch of openLog(folder, filter, mask, { onDamage }).batches()) {
      const wanted = batch.filter(({ record }) => record.seq > after);
      const rows: LogPage["rows"] = wanted
        .slice(0, limit - count)
        .map((row) => ({ ...cellsOf(row), record: row.record }));
      if (rows.length > 0)
        await file.writeFile(`${count > 0 ? "," : ""}${JSON.stringify(rows).slice(1, -1)}`);
      count += rows.length;
      rest.more = rows.length < wanted.length;
      if (rest.more) break;
    }
    await file.writeFile(`],${JSON.stringify(await mask(rest)).slice(1)}`);
  },

  /** They are signed, so nothing in them can be masked. Records that were tampered with are evidence, and go too. */
  async packRecords(subject: Subject): Promise<void> {
    const folder = folderOf(subject);
    const paths = [
      ...(hashOfSeal(folder) ? [sealName] : []),
      ...listFiles(folder).transcripts.map(({ path }) => path),
    ];
    if (paths.length === 0) throw new Refusal("not_found", `the records ${subject.records} are empty.`);
    const holder = fileWithKey(folder, paths, keysIn(subject.settings));
    if (holder)
      throw new Refusal(
        "conflict",
        `${holder} in these records holds one of the server's own keys, so they can be read only masked. An operator should replace that key, and can then hand them over.`,
      );
    const options = { cwd: dirname(folder), gzip: true, portable: true, strict: true };
    await respond(
      subject,
      create(
        options,
        paths.map((path) => join(basename(folder), path)),
      ),
    );
  },
};
