/** Bearer tokens. Each is 256 random bits, so a plain hash of it cannot be searched. */
import { randomBytes } from "node:crypto";
import type { Database } from "better-sqlite3";
import { sha256 } from "../../kernel/audit/payload.ts";
import type { Caller } from "./shapes.ts";

type Row = Omit<Caller, "projects" | "budget" | "expires" | "revoked"> & {
  projects: string;
  budget: number | null;
  expires: string | null;
  revoked: string | null;
};

const callerOf = ({ id, person, role, projects, budget, spent, created, expires, revoked }: Row): Caller => ({
  ...{ id, person, role, projects: JSON.parse(projects), budget: budget ?? undefined },
  ...{ spent, created, expires: expires ?? undefined, revoked: revoked ?? undefined },
});

export const isInForce = (token: Caller | undefined): token is Caller =>
  token !== undefined && !token.revoked && (!token.expires || Date.parse(token.expires) > Date.now());

type Terms = Pick<Caller, "projects" | "budget" | "expires">;

export type Tokens = ReturnType<typeof openTokens>;

/** Nothing is cached, since `nucleus token` changes the table from another process. */
export function openTokens(database: Database) {
  function selecting(where: string) {
    const statement = database.prepare<string[], Row>(`SELECT * FROM tokens WHERE ${where} ORDER BY rowid`);
    return (...values: string[]) => statement.all(...values).map(callerOf);
  }
  const [list, byId, byHash] = [selecting("true"), selecting("id = ?"), selecting("hash = ?")];
  const charge = database.prepare("UPDATE tokens SET spent = spent + ? WHERE id = ?");

  return {
    list: () => list(),
    find: (id: string): Caller | undefined => byId(id)[0],
    /** Whether or not it is in force. */
    findBySecret: (secret: string): Caller | undefined => byHash(sha256(secret))[0],
    authenticate: (secret: string): Caller | undefined => byHash(sha256(secret)).find(isInForce),
    create({ person, role, projects, budget, expires }: Pick<Caller, "person" | "role"> & Terms) {
      const [id, secret] = [
        randomBytes(4).toString("hex"),
        `nucleus_${randomBytes(32).toString("base64url")}`,
      ];
      database
        .prepare(
          "INSERT INTO tokens (id, hash, person, role, projects, budget, expires, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .run(
          id,
          sha256(secret),
          person,
          role,
          JSON.stringify(projects),
          budget ?? null,
          expires ?? null,
          new Date().toISOString(),
        );
      return { id, secret };
    },
    revoke: (id: string): void =>
      void database
        .prepare("UPDATE tokens SET revoked = ? WHERE id = ? AND revoked IS NULL")
        .run(new Date().toISOString(), id),
    /** What is left out stays. */
    change: (id: string, { projects, budget, expires }: Partial<Terms>): void =>
      void database
        .prepare(
          `UPDATE tokens SET projects = coalesce(?, projects), budget = coalesce(?, budget),
           expires = coalesce(?, expires) WHERE id = ?`,
        )
        .run(projects ? JSON.stringify(projects) : null, budget ?? null, expires ?? null, id),
    /** A negative amount gives back what was only reserved. */
    charge: (id: string, tokens: number): void => void charge.run(tokens, id),
  };
}
