/** `nucleus token`. It works on the database, so it needs no server, and a running one obeys it at once. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type * as z from "zod";
import { SetupError } from "../../runtime/errors.ts";
import { serverStoreName } from "../../runtime/hosting/places.ts";
import { type Caller, personName, projectName, type Role } from "../../runtime/hosting/shapes.ts";
import { openServerStore } from "../../runtime/hosting/store.ts";
import { openTokens, type Tokens } from "../../runtime/hosting/tokens.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { createTable } from "../audit/tables.ts";
import { print, printJson, say } from "../text.ts";

interface Flags {
  stateDir?: string;
  json?: boolean;
}

interface TermFlags extends Flags {
  project?: string[];
  budget?: number;
  days?: number;
}

const expiryOf = ({ days }: TermFlags) =>
  days === undefined ? undefined : new Date(Date.now() + days * 86_400_000).toISOString();

function withTokens<Value>(flags: Flags, create: boolean, use: (tokens: Tokens) => Value): Value {
  const root = stateFolderOf(flags);
  if (!existsSync(join(root, serverStoreName)))
    say(`no server has used ${shown(root)} yet. If yours keeps its state elsewhere, use --state-dir.`);
  const database = openServerStore(root, create);
  try {
    return database.transaction(() => use(openTokens(database))).immediate();
  } finally {
    database.close();
  }
}

function valueOfFlag(flag: string, schema: z.ZodType<string>, text: string): string {
  const { success, data, error } = schema.safeParse(text);
  if (success) return data;
  throw new SetupError(`--${flag} "${text}" is not valid: ${error.issues[0]?.message}.`);
}

function projectsOf(role: Role, project: string[] = []): string[] {
  const names = [...new Set(project.flatMap((list) => list.split(",").map((name) => name.trim())))];
  const some = names.filter((name) => name !== "*").map((name) => valueOfFlag("project", projectName, name));
  if (role === "operator" && some.length > 0)
    throw new SetupError("an operator reaches every project. Leave out --project, or use --role member.");
  if (role === "monitor" && names.length > 0)
    throw new SetupError("a monitor reaches no project. Leave out --project.");
  if (role === "reviewer" && names.length === 0)
    throw new SetupError(
      "a reviewer needs projects to review. Name them with --project, or all with --project '*'.",
    );
  return role === "operator" || names.includes("*") ? ["*"] : some;
}

export async function createTokenCommand(flags: TermFlags & { person: string; role: Role }): Promise<number> {
  const { role, budget } = flags;
  const terms = {
    person: valueOfFlag("person", personName, flags.person),
    role,
    projects: projectsOf(role, flags.project),
    budget,
    expires: expiryOf(flags),
  };
  const { id, secret } = withTokens(flags, true, (tokens) => tokens.create(terms));
  if (flags.json) printJson({ ok: true, id, ...terms, token: secret });
  else {
    say(`made the token ${id} for ${terms.person} (${role}). It is shown only this once.`);
    print(secret);
  }
  return 0;
}

const heading = [
  "id",
  "person",
  "role",
  "projects",
  "spent or reserved",
  "budget",
  "created",
  "revoked",
  "expires",
];
const rowOf = ({ id, person, role, projects, spent, budget, created, expires, revoked }: Caller) => [
  ...[id, person, role, projects.join(",") || "-", spent, budget ?? "no limit"],
  ...[created.slice(0, 10), revoked?.slice(0, 10), expires?.slice(0, 10)],
];

export async function listTokensCommand(flags: Flags): Promise<number> {
  const tokens = withTokens(flags, false, ({ list }) => list());
  if (flags.json) printJson({ ok: true, tokens });
  else if (tokens.length === 0) print("There are no tokens.");
  else process.stdout.write(createTable(heading)(tokens.map(rowOf)));
  return 0;
}

/** One that was found lying about can be named by its own text. */
function named(tokens: Tokens, idOrSecret: string): Caller {
  const token = tokens.find(idOrSecret) ?? tokens.findBySecret(idOrSecret);
  if (token) return token;
  throw new SetupError('there is no such token. "nucleus token list" gives their ids.');
}

export async function changeTokenCommand(idOrSecret: string, flags: TermFlags): Promise<number> {
  const { project, budget, days } = flags;
  if ((project ?? budget ?? days) === undefined)
    throw new SetupError("say what to change, with --project, --budget or --days.");
  const token = withTokens(flags, false, (tokens) => {
    const { id, role, projects, revoked } = named(tokens, idOrSecret);
    if (revoked) throw new SetupError(`the token ${id} is revoked, and stays so. Make another.`);
    const reached = project && projectsOf(role, [...projects, ...project]);
    tokens.change(id, { projects: reached, budget, expires: expiryOf(flags) });
    return named(tokens, id);
  });
  if (flags.json) printJson({ ok: true, ...token });
  else process.stdout.write(createTable(heading)([rowOf(token)]));
  return 0;
}

export async function revokeTokenCommand(idOrSecret: string, flags: Flags): Promise<number> {
  const token = withTokens(flags, false, (tokens) => {
    const { id } = named(tokens, idOrSecret);
    tokens.revoke(id);
    return named(tokens, id);
  });
  if (flags.json) printJson({ ok: true, ...token });
  else print(`The token ${token.id} of ${token.person} is revoked.`);
  return 0;
}
