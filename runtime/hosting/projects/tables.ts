export const projectTables = `CREATE TABLE projects (
  name TEXT PRIMARY KEY, policy TEXT NOT NULL, created TEXT NOT NULL, created_by TEXT NOT NULL
) STRICT;`;
