import { createPublicKey } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { nameOfScope } from "../../review/ledger/chain.ts";
import { checkLedgerFile } from "../../review/ledger/file.ts";
import { checkLedgerInState } from "../../review/ledger/state.ts";
import { readPublicKey } from "../../review/verify/keys.ts";
import { SetupError } from "../../runtime/errors.ts";
import { wholeServer } from "../../runtime/hosting/ledger/lines.ts";
import { headPattern, type LedgerCheck } from "../../runtime/hosting/ledger/shapes.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { loadSealKey, sealKeyFile } from "../../runtime/seal-key.ts";
import { counted, inert, paint, print, printJson } from "../text.ts";
import { clearProgress, progress } from "./output.ts";

interface LedgerFlags {
  json?: boolean;
  key?: string;
  head?: string;
  project?: string;
  stateDir?: string;
}

const [maxFaults, maxDeletions] = [20, 5];

function describe(check: LedgerCheck, flags: LedgerFlags): string[] {
  const { status, scope, signer, entries, head, runs, records, deleted, faults } = check;
  const unshown = faults.length + check.moreFaults - maxFaults;
  if (status !== "intact")
    return [
      ...faults.slice(0, maxFaults).map(({ message }) => message),
      ...(unshown > 0 ? [`and ${unshown} more`] : []),
    ];
  const lines = [
    `${counted(entries, "line")} for ${nameOfScope(scope)}: ${counted(runs, "run")}, ${counted(records, "folder")} of records, ${counted(deleted, "deletion")}`,
    ...check.deletions
      .slice(-maxDeletions)
      .map(
        ({ run, project, at, by, why }) => `deleted at ${at} by ${by} (${why}): the run ${run} of ${project}`,
      ),
    check.compared
      ? "each run and each seal is here as it is listed, and no other. `nucleus audit verify` checks what the seals cover"
      : "it was not compared with any records",
    entries === 0
      ? "it is empty, so nothing in it is signed. A download that failed looks the same"
      : `signed by ${signer}, ${flags.key ? "the key that you pinned" : "the key in that folder; not pinned"}`,
    flags.head
      ? "it holds the head that you kept. What was cut off after that would not show"
      : "an end that was cut off, with its runs, shows only against a head that you kept earlier",
    head && `keep its head elsewhere, and give it next time: --head ${head}`,
  ];
  return lines.flatMap((line) => line || []);
}

export async function ledgerCommand(written: string | undefined, flags: LedgerFlags): Promise<number> {
  const path = written === undefined ? stateFolderOf(flags) : resolve(written);
  const { head, project } = flags;
  if (head !== undefined && !headPattern.test(head))
    throw new SetupError(`--head takes NUMBER:HASH, as an earlier check printed it, and got "${head}".`);
  if (!existsSync(path)) throw new SetupError(`${shown(path)} does not exist.`);
  if (flags.key === undefined && !existsSync(sealKeyFile(path)))
    throw new SetupError(
      `${shown(path)} is no state folder with a key. Pass the server's with --key: \`nucleus audit key\` prints it there.`,
    );
  const key = flags.key === undefined ? createPublicKey(loadSealKey(path)) : readPublicKey(flags.key);
  const options = { key, head, onProgress: progress("checking", path) };
  const check = statSync(path).isDirectory()
    ? checkLedgerInState(path, { ...options, scope: project ?? wholeServer })
    : checkLedgerFile(path, { ...options, scope: project });
  clearProgress();

  const ok = check.status === "intact";
  const verdict = `${inert(shown(path))}: ${paint(ok ? "green" : "red", check.status, process.stdout)}`;
  if (flags.json) printJson({ ok, ...check });
  else print(verdict, ...describe(check, flags).map((line) => `  ${inert(line)}`));
  return ok ? 0 : 1;
}
