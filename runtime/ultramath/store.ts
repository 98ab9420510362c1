import type * as z from "zod";
import { type Message, messageSchema } from "../../services/model/interface.ts";
import { erase, movePaths, openInState } from "../database.ts";
import { SetupError } from "../errors.ts";
import { coordinatorName, type Parts, partSchemas, type Setup, type State, setupSchema } from "./state.ts";

/** Never change one that has been released. */
const migrations = [
  `CREATE TABLE explorations (id TEXT PRIMARY KEY, project TEXT NOT NULL, setup TEXT NOT NULL) STRICT;
   CREATE TABLE parts (
     exploration TEXT NOT NULL REFERENCES explorations, kind TEXT NOT NULL, id INTEGER NOT NULL, body TEXT NOT NULL,
     PRIMARY KEY (exploration, kind, id)
   ) STRICT;
   CREATE TABLE messages (
     seq INTEGER PRIMARY KEY, exploration TEXT NOT NULL REFERENCES explorations, seat TEXT NOT NULL, body TEXT NOT NULL
   ) STRICT;
   CREATE INDEX messages_by_seat ON messages (exploration, seat, seq);`,
];

export type Store = ReturnType<typeof openStore>;
export type Exploration = ReturnType<Store["load"]>;

/** Without `create`, a state folder that has none yet reads as empty, and is left so. */
export function openStore(stateFolder: string, create: boolean) {
  const database = openInState(stateFolder, "ultramath.db", migrations, create);
  const run = (sql: string, ...values: unknown[]) => void database.prepare(sql).run(...values);
  const column = (sql: string, ...values: unknown[]) =>
    database
      .prepare<unknown[], string>(sql)
      .pluck()
      .all(...values);
  const parsed = <Row>(schema: z.ZodType<Row>, sql: string, ...values: unknown[]) =>
    column(sql, ...values).map((body) => schema.parse(JSON.parse(body)));

  function load(id: string) {
    const [setup] = parsed(setupSchema, "SELECT setup FROM explorations WHERE id = ?", id) as [Setup];
    const all = <Row>(kind: keyof Parts, schema: z.ZodType<Row>) =>
      parsed(schema, "SELECT body FROM parts WHERE exploration = ? AND kind = ? ORDER BY id", id, kind);
    const state: State = {
      setup,
      seats: all("seats", partSchemas.seats),
      entries: all("entries", partSchemas.entries),
      reports: all("reports", partSchemas.reports),
      posts: all("posts", partSchemas.posts),
    };
    const add = (seat: string, message: Message) =>
      run(
        "INSERT INTO messages (exploration, seat, body) VALUES (?, ?, ?)",
        id,
        seat,
        JSON.stringify(message),
      );

    return {
      state,
      /** Adds or replaces it. */
      save<Kind extends keyof Parts>(kind: Kind, part: Parts[Kind][number]): void {
        run("REPLACE INTO parts VALUES (?, ?, ?, ?)", id, kind, part.id, JSON.stringify(part));
        state[kind][part.id - 1] = part;
      },
      saveSetup: () => run("UPDATE explorations SET setup = ? WHERE id = ?", JSON.stringify(setup), id),
      messagesOf: (seat: string): Message[] =>
        parsed(
          messageSchema,
          "SELECT body FROM messages WHERE exploration = ? AND seat = ? ORDER BY seq",
          id,
          seat,
        ),
      /** A list takes the place of the earlier ones. The track keeps those. */
      addMessages: database.transaction((seat: string, entry: Message | Message[]) => {
        if (Array.isArray(entry)) run("DELETE FROM messages WHERE exploration = ? AND seat = ?", id, seat);
        for (const message of [entry].flat()) add(seat, message);
      }) as (seat: string, entry: Message | Message[]) => void,
    };
  }

  return {
    [Symbol.dispose]: (): void => void database.close(),
    load,
    /** By a start of its id, or with `true` the project's latest. */
    find(which: string | true, project: string): string {
      const [found, other] =
        which === true
          ? column("SELECT id FROM explorations WHERE project = ? ORDER BY rowid DESC LIMIT 1", project)
          : column("SELECT id FROM explorations WHERE substr(id, 1, length(?)) = ?", which, which);
      if (found && !other && which) return found;
      if (which === true) throw new SetupError(`${project} has no exploration to resume.`);
      const fault = other
        ? `several explorations begin with "${which}"`
        : `there is no exploration "${which}"`;
      throw new SetupError(`${fault}. Its report.md has the id.`);
    },
    /** The explorations that have records in this folder. */
    recordedIn: (out: string): string[] =>
      column(
        "SELECT explorations.id FROM explorations, json_each(setup, '$.runs') WHERE value ->> 'out' = ?",
        out,
      ),
    remove(id: string): void {
      erase(database, () => {
        for (const table of ["messages", "parts"]) run(`DELETE FROM ${table} WHERE exploration = ?`, id);
        run("DELETE FROM explorations WHERE id = ?", id);
      });
    },
    /** Paths that began with `from` now begin with `to`. */
    moved(from: string, to: string): void {
      const opening = (path: string) => JSON.stringify(path).slice(0, -1);
      movePaths(database, "explorations", "project", from, to);
      run("UPDATE explorations SET setup = replace(setup, ?, ?)", opening(from), opening(to));
    },
    create(setup: Setup) {
      return database.transaction(() => {
        run("INSERT INTO explorations VALUES (?, ?, ?)", setup.id, setup.project, JSON.stringify(setup));
        const exploration = load(setup.id);
        for (let at = 0; at <= setup.members; at++)
          exploration.save("seats", {
            id: at + 1,
            name: at === 0 ? coordinatorName : `member-${at}`,
            spent: 0,
          });
        return exploration;
      })();
    },
  };
}
