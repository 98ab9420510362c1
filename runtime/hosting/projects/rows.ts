/** The table of projects. */
import type { Database } from "better-sqlite3";
import type { GitSource, Policy, Project } from "./shapes.ts";

interface Row {
  name: string;
  policy: string;
  created: string;
  created_by: string;
  used: number;
  importing: string | null;
  import_error: string | null;
}

const projectOf = (row: Row): Project => ({
  ...{ name: row.name, ...(JSON.parse(row.policy) as Policy), usedBytes: row.used },
  state: row.importing === null ? "ready" : "importing",
  ...{ importError: row.import_error ?? undefined, created: row.created, createdBy: row.created_by },
});

export type Rows = ReturnType<typeof openRows>;

export function openRows(database: Database) {
  const all = database.prepare<[], Row>("SELECT * FROM projects ORDER BY name");
  const one = database.prepare<[string], Row>("SELECT * FROM projects WHERE name = ?");
  const stored = database.prepare<[string], { bytes: number }>(
    "SELECT total(json) AS bytes FROM runs JOIN run_parts ON run = id AND name = 'bytes' WHERE project = ?",
  );
  const run = (sql: string, ...values: unknown[]) => void database.prepare(sql).run(...values);
  return {
    all: (): Project[] => all.all().map(projectOf),
    find: (name: string): Project | undefined => one.all(name).map(projectOf)[0],
    imports: (): [string, GitSource][] =>
      all.all().flatMap(({ name, importing }) => (importing ? [[name, JSON.parse(importing)]] : [])),
    insert: (name: string, policy: Policy, person: string, git?: GitSource) =>
      run(
        "INSERT INTO projects (name, policy, created, created_by, importing) VALUES (?, ?, ?, ?, ?)",
        ...[name, JSON.stringify(policy), new Date().toISOString(), person, git ? JSON.stringify(git) : null],
      ),
    setPolicy: (name: string, policy: Policy) =>
      run("UPDATE projects SET policy = ? WHERE name = ?", JSON.stringify(policy), name),
    /** What its runs take in the server's own database. */
    storedBytes: (name: string): number => stored.get(name)?.bytes ?? 0,
    setUsed: (name: string, used: number) =>
      run("UPDATE projects SET used = :used WHERE name = :name AND used != :used", { name, used }),
    endImport: (name: string, error?: string) =>
      run("UPDATE projects SET importing = NULL, import_error = ? WHERE name = ?", error ?? null, name),
    remove: (name: string) => run("DELETE FROM projects WHERE name = ?", name),
  };
}
