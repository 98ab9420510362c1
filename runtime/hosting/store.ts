/** `server.db`: tokens, projects, runs, their events and the ledger. */
import { openInState } from "../database.ts";
import { ledgerTables } from "./ledger/tables.ts";
import { serverStoreName } from "./places.ts";
import { projectTables } from "./projects/tables.ts";
import { runTables } from "./runs/tables.ts";

const tokenTables = `CREATE TABLE tokens (
  id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, person TEXT NOT NULL, role TEXT NOT NULL, projects TEXT NOT NULL,
  budget INTEGER, spent INTEGER NOT NULL DEFAULT 0, created TEXT NOT NULL, revoked TEXT
) STRICT;`;

/** Never change one that has been released. */
const migrations = [
  tokenTables + projectTables + runTables + ledgerTables,
  "ALTER TABLE tokens ADD expires TEXT",
];

export const openServerStore = (root: string, create = true) =>
  openInState(root, serverStoreName, migrations, create);
