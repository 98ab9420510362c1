/** `nucleus backup`. The server may be running. */

import { createWriteStream, existsSync, lstatSync, mkdtempSync, renameSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createGzip } from "node:zlib";
import Database from "better-sqlite3";
import manifest from "../../../package.json" with { type: "json" };
import { errnoOf } from "../../../sdk/errors.ts";
import { causeOf, codeOf } from "../../database.ts";
import { SetupError } from "../../errors.ts";
import { contains, realPath, shown } from "../../places.ts";
import { hashOf } from "../ledger/lines.ts";
import { readServerStore, recordsOnDisk, unusable } from "../ledger/reading.ts";
import { projectsFolderOf, serverStoreName } from "../places.ts";
import { holdOffRemovals } from "../retention/lock.ts";
import { bytesOf, type Item, packed, unpack } from "./format.ts";
import { locationName } from "./relocate.ts";
import { itemsOf } from "./walk.ts";

export interface BackupOptions {
  signal: AbortSignal;
  onProgress(doing: string): void;
}

export const mebibytes = (bytes: number): string =>
  `${(Math.ceil((10 * bytes) / 2 ** 20) / 10).toFixed(1)} MiB`;

async function syncToDisk(path: string): Promise<void> {
  await using handle = await open(path, "r");
  await handle.sync();
}

function requireFree(file: string, root: string): void {
  const refuse = (why: string) => new SetupError(`${shown(file)} ${why}. Name another file.`);
  if (lstatSync(file, { throwIfNoEntry: false })) throw refuse("exists, and a backup replaces nothing");
  if (!existsSync(dirname(file))) throw refuse("would lie in a folder that does not exist");
  if (contains(realPath(projectsFolderOf(root)), realPath(file)))
    throw refuse("would lie in a project, and a backup holds the signing key");
}

/** Either disk may be at fault: even to read a database, SQLite writes side files beside it. */
function notCopied(file: string, copy: string, error: unknown): SetupError {
  const ofOriginal = codeOf(error) === "SQLITE_FULL" ? error : causeOf(error, file);
  return unusable(file, "copied", causeOf(ofOriginal, copy));
}

async function snapshot(file: string, copy: string): Promise<string> {
  using cleanUp = new DisposableStack();
  try {
    const database = new Database(file, { readonly: true, timeout: 30_000 });
    cleanUp.defer(() => database.close());
    // In one step, since each write by the server would make a copy in steps begin again. No writer waits for it.
    await database.backup(copy, { progress: () => 2 ** 31 - 1 });
    return copy;
  } catch (error) {
    throw notCopied(file, copy, error);
  }
}

/** What a copy of `server.db` knows of. Records and projects that came later belong to a later backup. */
function knownTo(store: string, copy: string) {
  using cleanUp = new DisposableStack();
  try {
    const database = cleanUp.adopt(new Database(copy), (opened) => void opened.close());
    const column = (sql: string) => database.prepare<[], string>(sql).pluck().all();
    const last = database
      .prepare<[], { seq: number; line: string }>("SELECT seq, line FROM ledger ORDER BY seq DESC LIMIT 1")
      .get();
    return {
      projects: new Set(column("SELECT name FROM projects")),
      records: new Set(
        column("SELECT iif(json_valid(line), project || '/' || (line ->> 'records')) FROM ledger"),
      ),
      head: last && `${last.seq}:${hashOf(last.line)}`,
    };
  } catch (error) {
    throw notCopied(store, copy, error);
  }
}

async function waitForRemovals(root: string, { signal, onProgress }: BackupOptions): Promise<Disposable> {
  for (;;) {
    const held = await holdOffRemovals(root);
    if (held) return held;
    onProgress("waiting for a deletion, or another backup, to end");
    await sleep(100, undefined, { signal });
  }
}

/**
 * `server.db` is copied first, and nothing is deleted meanwhile. So all that its ledger lists is in the backup, which is
 * as if the server had been killed at that moment.
 */
export async function writeBackup(root: string, file: string, options: BackupOptions) {
  const { signal, onProgress } = options;
  readServerStore(root).close();
  requireFree(file, root);
  using cleanUp = new DisposableStack();
  const scratch = mkdtempSync(join(dirname(file), `.${basename(file).slice(0, 40)}.partial-`));
  cleanUp.defer(() => rmSync(scratch, { recursive: true, force: true }));
  using hold = new DisposableStack();
  hold.use(await waitForRemovals(root, options));

  // Records that the ledger should list and does not are evidence, and are kept too.
  const earlier = new Set(recordsOnDisk(root).map(({ project, records }) => `${project}/${records}`));
  const [created, store] = [new Date().toISOString(), join(root, serverStoreName)];
  const storeCopy = await snapshot(store, join(scratch, serverStoreName));
  const known = knownTo(store, storeCopy);
  function wants(path: string): boolean {
    const [, project, records] = /^projects\/([^/]+)(?:\/state\/runs\/([^/]+))?$/.exec(path) ?? [];
    if (project === undefined) return true;
    const id = `${project}/${records}`;
    return records === undefined ? known.projects.has(project) : known.records.has(id) || earlier.has(id);
  }

  const leftOut: { path: string; why: string }[] = [];
  const items = itemsOf([serverStoreName, "server.json", locationName, "keys", "projects"], {
    ...{ root, wants },
    snapshot: async (database) =>
      database === store ? storeCopy : snapshot(database, join(scratch, "copy.db")),
    onLeftOut: (path, why) => void leftOut.push({ path: bytesOf(path).toString(), why }),
  });
  let bytes = 0;
  async function* counting(pieces: AsyncIterable<Uint8Array>) {
    for await (const piece of pieces) {
      bytes += piece.length;
      onProgress(`${mebibytes(bytes)} copied`);
      yield piece;
    }
  }
  const draft = join(scratch, "backup");
  await pipeline(
    counting(packed({ created, release: manifest.version }, items)),
    createGzip({ level: 3, chunkSize: 256 << 10 }),
    createWriteStream(draft, { mode: 0o600, flags: "wx", flush: true }),
    { signal },
  );
  hold.dispose();

  const { size } = statSync(draft);
  let files = 0;
  async function count({ type, body = [] }: Item): Promise<void> {
    if (type === "File") files++;
    for await (const _ of body);
  }
  const onRead = (read: number) => onProgress(`reading it back: ${Math.floor((100 * read) / size)}%`);
  await unpack(draft, count, { signal, onRead });
  requireFree(file, root);
  renameSync(draft, file);
  // A folder may take files and yet not be readable.
  await syncToDisk(dirname(file)).catch((error) => errnoOf(error) || Promise.reject(error));
  return { file, bytes: size, files, projects: known.projects.size, created, head: known.head, leftOut };
}
