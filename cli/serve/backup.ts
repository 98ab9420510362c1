import { createPublicKey } from "node:crypto";
import { resolve } from "node:path";
import { checkLedgerInState } from "../../review/ledger/state.ts";
import { Refused, SetupError } from "../../runtime/errors.ts";
import { restoreBackup } from "../../runtime/hosting/backup/restore.ts";
import { type BackupOptions, mebibytes, writeBackup } from "../../runtime/hosting/backup/write.ts";
import { wholeServer } from "../../runtime/hosting/ledger/lines.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { loadSealKey } from "../../runtime/seal-key.ts";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { clearProgress, progress, progressLine } from "../audit/output.ts";
import { counted, inert, print, printJson, say } from "../text.ts";

interface Flags {
  json?: boolean;
  stateDir?: string;
}

const maxLeftOutShown = 20;

/** A signal stops the work, so that it removes what it had begun. Gives the exit status. */
async function undoable(nothing: string, flags: Flags, work: (options: BackupOptions) => Promise<void>) {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort());
  try {
    await work({ signal: stop.signal, onProgress: progressLine() });
    return 0;
  } catch (error) {
    clearProgress();
    const { aborted } = stop.signal;
    if (!aborted && !(error instanceof Refused))
      throw errnoOf(error) ? new SetupError(`${messageOf(error)}. ${nothing}`) : error;
    const message = `${aborted ? "stopped." : messageOf(error)} ${nothing}`;
    say(message);
    if (flags.json) printJson({ ok: false, error: message });
    return 1;
  }
}

export const backupCommand = (file: string, flags: Flags): Promise<number> =>
  undoable(`No backup was made at ${inert(shown(resolve(file)))}.`, flags, async (options) => {
    const made = await writeBackup(stateFolderOf(flags), resolve(file), options);
    const { leftOut, head } = made;
    clearProgress();
    for (const { path, why } of leftOut.slice(0, maxLeftOutShown)) say(`it lacks ${inert(path)}: ${why}.`);
    if (leftOut.length > maxLeftOutShown)
      say(`and ${leftOut.length - maxLeftOutShown} more. --json lists them.`);
    if (flags.json) return printJson({ ok: true, ...made });
    print(
      `${inert(shown(made.file))}: ${counted(made.projects, "project")}, ${counted(made.files, "file")}, ${mebibytes(made.bytes)}`,
      ...(head ? [`The ledger's head is ${head}`] : []),
      "It holds the signing key and every project. Keep it as private as the state folder.",
    );
  });

export async function restoreCommand(file: string, flags: Flags): Promise<number> {
  const root = stateFolderOf(flags);
  return undoable(`Nothing was restored in ${inert(shown(root))}.`, flags, async (options) => {
    const { created } = await restoreBackup(resolve(file), root, options);
    const [key, onProgress] = [createPublicKey(loadSealKey(root)), progress("checking the ledger of", root)];
    const { status, head } = checkLedgerInState(root, { key, scope: wholeServer, onProgress });
    clearProgress();
    if (status !== "intact")
      say(`the backup is whole, but its ledger is ${status}. See \`nucleus audit ledger\`.`);
    if (flags.json) return printJson({ ok: true, stateDir: root, created, ledger: { status, head } });
    print(
      `${inert(shown(root))} is as it was at ${inert(created)}, and its ledger is ${status}.`,
      "Tokens that were revoked since then work again. See `nucleus token list` before you serve it.",
    );
  });
}
