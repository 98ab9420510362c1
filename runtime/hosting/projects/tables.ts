/** `importing` is the source of a clone that has not ended. */
export const projectTables = `CREATE TABLE projects (
  name TEXT PRIMARY KEY, policy TEXT NOT NULL, created TEXT NOT NULL, created_by TEXT NOT NULL,
  used INTEGER NOT NULL DEFAULT 0, importing TEXT, import_error TEXT
) STRICT;`;
