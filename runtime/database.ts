/** Opens one of Nucleus's SQLite files, and brings it to the current format. */
import { closeSync, existsSync, openSync } from "node:fs";
import Database from "better-sqlite3";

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
