/** Opens one of Nucleus's SQLite files, and brings it to the current format. */

import { accessSync, closeSync, constants, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { messageOf } from "../sdk/errors.ts";
import { cureFor, makePrivateFolder, noSpaceIn, whyNotWritable } from "./disk.ts";
import { SetupError } from "./errors.ts";
import { isAbsent, shown } from "./places.ts";

const waitMs = 30_000;

export const codeOf = (error: unknown) => (error instanceof Database.SqliteError ? error.code : "");

/** SQLite names no file, and calls a full or closed disk an "I/O error". */
export function causeOf(error: unknown, file: string): unknown {
  const code = codeOf(error);
  if (code === "SQLITE_FULL") return noSpaceIn(file);
  return (/^SQLITE_(IOERR|CANTOPEN|READONLY)/.test(code) && whyNotWritable(file)) || error;
}

/** From here on, a write that the disk refuses throws what `node:fs` would. */
function explainWrites(database: Database.Database): void {
  const explaining =
    <Args extends unknown[], Result>(work: (...args: Args) => Result) =>
    (...args: Args): Result => {
      try {
        return work(...args);
      } catch (error) {
        throw causeOf(error, database.name);
      }
    };
  const [prepare, transaction] = [database.prepare.bind(database), database.transaction.bind(database)];
  Object.assign(database, {
    prepare(sql: string) {
      const statement = prepare(sql);
      if (statement.readonly) return statement;
      const methods = (["run", "get", "all"] as const).map((name) => [
        name,
        explaining(statement[name].bind(statement)),
      ]);
      return Object.assign(statement, Object.fromEntries(methods));
    },
    transaction(work: () => unknown) {
      const made = transaction(work);
      const kinds = (["default", "deferred", "immediate", "exclusive"] as const).map((name) => [
        name,
        explaining(made[name]),
      ]);
      return Object.assign(explaining(made), Object.fromEntries(kinds));
    },
  });
}

/** Of several that make a new file's log at once, SQLite refuses some with no wait, lest they deadlock. */
function useLog(database: Database.Database): void {
  const until = Date.now() + waitMs;
  for (;;) {
    try {
      return void database.pragma("journal_mode = WAL");
    } catch (error) {
      if (!codeOf(error).startsWith("SQLITE_BUSY") || Date.now() > until) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

/** `user_version` is the number of `migrations` that the file has had. Throws for a later format. */
export function connect(file: string, migrations: readonly string[]): Database.Database {
  // SQLite gives its side files the mode of this one.
  if (file !== ":memory:" && !existsSync(file)) closeSync(openSync(file, "a", 0o600));
  // SQLite would open it to read, and leave side files that are read-only even after the person has mended it.
  if (file !== ":memory:") accessSync(file, constants.R_OK | constants.W_OK);
  const database = new Database(file, { timeout: waitMs });
  try {
    // A commit then survives a kill with no wait for the disk. A power cut can lose the last few.
    useLog(database);
    database.pragma("synchronous = NORMAL");
    database.pragma("foreign_keys = ON");
    // On every connection, since an update too leaves the old row in free space, where it would outlast a deletion.
    database.pragma("secure_delete = ON");
    const migrate = database.transaction(() => {
      const version = Number(database.pragma("user_version", { simple: true }));
      if (version > migrations.length) throw new Error("a later release of Nucleus wrote it");
      for (const migration of migrations.slice(version)) database.exec(migration);
      if (version < migrations.length) database.pragma(`user_version = ${migrations.length}`);
    });
    migrate.immediate();
    explainWrites(database);
    return database;
  } catch (error) {
    const cause = causeOf(error, file);
    database.close();
    throw cause;
  }
}

/** Throws a `SetupError`. Without `create`, a folder that has no such file reads as empty, and is left so. */
export function openInState(
  folder: string,
  name: string,
  migrations: readonly string[],
  create = true,
): Database.Database {
  const file = join(folder, name);
  try {
    if (create) makePrivateFolder(folder);
    return connect(create || !isAbsent(file) ? file : ":memory:", migrations);
  } catch (error) {
    const isBusy = codeOf(error).startsWith("SQLITE_BUSY");
    // Only a file that is itself at fault may be moved aside, as all that it holds goes with it.
    const cure = isBusy
      ? "Another program has it open for writing. End that, and try again."
      : (cureFor(error) ?? "Move it aside, or use --state-dir.");
    throw new SetupError(
      `${shown(file)} cannot be opened: ${messageOf(error).replace(` '${file}'`, "")}. ${cure}`,
    );
  }
}

/** One transaction. What it deletes is overwritten, as on every connection. */
export function erase(database: Database.Database, remove: () => void): void {
  database.transaction(remove).immediate();
}

export function movePaths(
  database: Database.Database,
  table: string,
  column: string,
  from: string,
  to: string,
): void {
  database
    .prepare(
      `UPDATE ${table} SET ${column} = :to || substr(${column}, length(:from) + 1) WHERE instr(${column}, :from) = 1`,
    )
    .run({ from, to });
}
