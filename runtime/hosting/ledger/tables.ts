/** `removals` holds each deletion from its entry in the ledger until its files are gone. */
export const ledgerTables = `CREATE TABLE ledger (
  seq INTEGER PRIMARY KEY, line TEXT NOT NULL,
  project TEXT NOT NULL, project_seq INTEGER NOT NULL, project_line TEXT NOT NULL, run TEXT NOT NULL
) STRICT;
CREATE INDEX ledger_by_project ON ledger (project, seq);
CREATE INDEX ledger_by_run ON ledger (run);
CREATE TABLE removals (run TEXT PRIMARY KEY, project TEXT NOT NULL, remains TEXT NOT NULL) STRICT;`;
