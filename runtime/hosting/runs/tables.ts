export const runTables = `CREATE TABLE runs (
  id TEXT PRIMARY KEY, project TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL, updated TEXT NOT NULL
) STRICT;`;
