/** Opens one of Nucleus's SQLite files, and brings it to the current format. */
import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { messageOf } from "../sdk/errors.ts";
import { SetupError } from "./errors.ts";
import { shown } from "./places.ts";

/** `user_version` is the number of `migrations` that the file has had. Throws for a later format. */
export function connect(file: string, migrations: readonly string[]): Database.Database {
  // SQLite gives its side files the mode of this one.
  if (file !== ":memory:" && !existsSync(file)) closeSync(openSync(file, "a", 0o600));
  const database = new Database(file, { timeout: 30_000 });
  try {
    // A commit then survives a kill with no wait for the disk. A power cut can lose the last few.
    database.pragma("journal_mode = WAL");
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
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Throws a `SetupError`. Without `create`, a state folder that has no such file reads as empty, and is left so. */
export function openInState(
  stateFolder: string,
  name: string,
  migrations: readonly string[],
  create = true,
): Database.Database {
  const file = join(stateFolder, name);
  try {
    if (create) mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
    return connect(create || existsSync(file) ? file : ":memory:", migrations);
  } catch (error) {
    throw new SetupError(
      `${shown(file)} cannot be opened: ${messageOf(error)}. Move it aside, or use --state-dir.`,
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
