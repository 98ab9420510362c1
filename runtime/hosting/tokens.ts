/** Bearer tokens. Each is 256 random bits, so a plain hash of it cannot be searched. */
import { randomBytes } from "node:crypto";
import type { Database } from "better-sqlite3";
import { sha256 } from "../../kernel/audit/payload.ts";
import type { Caller } from "./shapes.ts";

type Row = Omit<Caller, "projects" | "budget" | "revoked"> & {
  projects: string;
  budget: number | null;
  revoked: string | null;
};

const callerOf = ({ id, person, role, projects, budget, spent, created, revoked }: Row): Caller => ({
  ...{ id, person, role, projects: JSON.parse(projects), budget: budget ?? undefined },
  ...{ spent, created, revoked: revoked ?? undefined },
});

export type Tokens = ReturnType<typeof openTokens>;

/** Nothing is cached, since `nucleus token` changes the table from another process. */
export function openTokens(database: Database) {
  function selecting(where: string) {
    const statement = database.prepare<string[], Row>(`SELECT * FROM tokens WHERE ${where} ORDER BY rowid`);
    return (...values: string[]) => statement.all(...values).map(callerOf);
  }
  const [list, byId, byHash] = [
    selecting("true"),
    selecting("id = ?"),
    selecting("hash = ? AND revoked IS NULL"),
  ];
  const charge = database.prepare("UPDATE tokens SET spent = spent + ? WHERE id = ?");

  return {
    list: () => list(),
    find: (id: string): Caller | undefined => byId(id)[0],
    authenticate: (secret: string): Caller | undefined => byHash(sha256(secret))[0],
    create({ person, role, projects, budget }: Pick<Caller, "person" | "role" | "projects" | "budget">) {
      const [id, secret] = [
        randomBytes(4).toString("hex"),
        `nucleus_${randomBytes(32).toString("base64url")}`,
      ];
      database
        .prepare(
          "INSERT INTO tokens (id, hash, person, role, projects, budget, created) VALUES (?, ?, ?, ?, ?, ?, ?)",
        )
        .run(
          id,
          sha256(secret),
          person,
          role,
          JSON.stringify(projects),
          budget ?? null,
          new Date().toISOString(),
        );
      return { id, secret };
    },
    revoke: (id: string): void =>
      void database
        .prepare("UPDATE tokens SET revoked = ? WHERE id = ? AND revoked IS NULL")
        .run(new Date().toISOString(), id),
    setProjects: (id: string, projects: string[]): void =>
      void database.prepare("UPDATE tokens SET projects = ? WHERE id = ?").run(JSON.stringify(projects), id),
    /** A negative amount gives back what was only reserved. */
    charge: (id: string, tokens: number): void => void charge.run(tokens, id),
  };
}
