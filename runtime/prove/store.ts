import { erase, openInState } from "../database.ts";
import { SetupError } from "../errors.ts";
import { shown } from "../places.ts";
import { type Goal, type Snapshot, type Step, type Tree, treeSchema } from "./tree.ts";

/** Never change one that has been released. */
const migrations = [
  `CREATE TABLE searches (id TEXT PRIMARY KEY, problem TEXT NOT NULL, tokens INTEGER NOT NULL, proof TEXT) STRICT;
   CREATE TABLE goals (
     search TEXT NOT NULL REFERENCES searches ON DELETE CASCADE, id INTEGER NOT NULL, body TEXT NOT NULL,
     PRIMARY KEY (search, id)
   ) STRICT;
   CREATE TABLE steps (
     search TEXT NOT NULL REFERENCES searches ON DELETE CASCADE, id INTEGER NOT NULL, body TEXT NOT NULL,
     PRIMARY KEY (search, id)
   ) STRICT;`,
];

type Store = ReturnType<typeof openStore>;
export type StoredTree = ReturnType<Store["open"]>;

export function openStore(stateFolder: string) {
  const database = openInState(stateFolder, "proofs.db", migrations);
  const run = (sql: string, ...values: unknown[]) => void database.prepare(sql).run(...values);

  const rows = (table: string, search: string): unknown[] =>
    database
      .prepare(`SELECT body FROM ${table} WHERE search = ? ORDER BY id`)
      .pluck()
      .all(search)
      .map((body) => JSON.parse(String(body)));

  function read(search: string): Tree {
    try {
      return treeSchema.parse({ goals: rows("goals", search), steps: rows("steps", search) });
    } catch {
      throw new SetupError(
        `its tree in ${shown(database.name)} is damaged. Leave --resume out to begin again.`,
      );
    }
  }

  const store = {
    tokens: (search: string): number =>
      Number(database.prepare("SELECT tokens FROM searches WHERE id = ?").pluck().get(search) ?? 0),
    spend: (search: string, tokens: number) =>
      run("UPDATE searches SET tokens = tokens + ? WHERE id = ?", tokens, search),
    remove: (search: string) => erase(database, () => run("DELETE FROM searches WHERE id = ?", search)),
    /** Without `resume`, an earlier tree of the same problem is dropped. */
    open(search: string, problem: string, resume: boolean) {
      if (!resume) run("DELETE FROM searches WHERE id = ?", search);
      run("INSERT OR IGNORE INTO searches VALUES (?, ?, 0, NULL)", search, problem);
      function put(table: string, rows: (Goal | Step)[]): void {
        const insert = database.prepare(`INSERT OR REPLACE INTO ${table} VALUES (?, ?, ?)`);
        for (const row of rows) insert.run(search, row.id, JSON.stringify(row));
      }
      return {
        ...read(search),
        /** All or none, so that a kill leaves no step without its goals. */
        save: database.transaction((goals: Goal[], steps: Step[] = []) => {
          put("goals", goals);
          put("steps", steps);
        }) as (goals: Goal[], steps?: Step[]) => void,
        saveProof: (text: string | null) => run("UPDATE searches SET proof = ? WHERE id = ?", text, search),
      };
    },
    [Symbol.dispose]: () => void database.close(),
  };
  return {
    ...store,
    /** Another number once another connection has changed anything. */
    version: (): number => Number(database.pragma("data_version", { simple: true })),
    snapshot: (search: string): Snapshot => ({ tree: read(search), tokens: store.tokens(search) }),
    /** Takes the place of an earlier tree of the same problem. */
    adopt(search: string, problem: string, { tree, tokens }: Snapshot): void {
      database.transaction(() => {
        store.open(search, problem, false).save(tree.goals, tree.steps);
        store.spend(search, tokens);
      })();
    },
  };
}
