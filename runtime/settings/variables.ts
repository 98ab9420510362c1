/** `${VAR}`, `${VAR:-default}` and `${env:VAR}` in an entry of `mcpServers`, and which values are secrets. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute } from "node:path";
import { SetupError } from "../errors.ts";

const reference = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

const plainNames =
  /^(PATH|HOME|USER|LANG|LC_\w+|TZ|TERM|DEBUG|NO_COLOR|\w*LOG_LEVEL|NODE_ENV|PYTHON(PATH|UNBUFFERED|IOENCODING)|Accept|Content-Type|User-Agent)$/i;

/** Hiding one of these would spoil ordinary results, and the server's schemas. */
const plainValues =
  /^(|[01]|true|false|none|auto|text|json|string|object|default|required|optional|enabled|disabled|localhost|127\.0\.0\.1|production|development)$/i;

/** A value is a secret unless there is a reason to think not. Hiding a folder's name would spoil every path in a result. */
export const isSecret = (name: string, value: string, notSecret: string[]): boolean =>
  !plainValues.test(value) &&
  !plainNames.test(name) &&
  !notSecret.includes(name) &&
  !(isAbsolute(value) && existsSync(value));

export const secretVariablesIn = (text: string, notSecret: string[]): string[] =>
  [...text.matchAll(reference)].flatMap(([, name = ""]) =>
    isSecret(name, process.env[name] ?? "", notSecret) ? name : [],
  );

/** Throws a `SetupError` for a variable that has no value. */
export function expand(text: string, project: string): string {
  if (text.includes("${input:"))
    throw new SetupError("Nucleus does not prompt for an input. Name an environment variable in its place.");
  const ofEditors = new Map([
    ["workspaceFolder", project],
    ["workspaceFolderBasename", basename(project)],
    ["CLAUDE_PROJECT_DIR", project],
    ["userHome", homedir()],
    ["pathSeparator", "/"],
  ]);
  return text.replace(reference, (_, name: string, fallback?: string) => {
    const given = ofEditors.get(name) ?? (Object.hasOwn(process.env, name) ? process.env[name] : undefined);
    const value = given || (fallback ?? given);
    if (value === undefined) throw new SetupError(`the environment has no ${name}. Export it first.`);
    return value;
  });
}
