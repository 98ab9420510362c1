/** What the readers of each part of a composition share. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Isolation } from "../../kernel/core/policy.ts";
import type { GuestSpec } from "../../kernel/sandbox/launcher.ts";
import { errnoOf } from "../../sdk/errors.ts";
import { realPath, shown } from "../places.ts";
import { type Document, type KeyPath, suggest } from "./document.ts";
import { lookalikeAdvice, whyAbsent } from "./misnamed.ts";

/** A program or service, before its code is loaded. */
export interface Declared extends Omit<GuestSpec, "code"> {
  at: KeyPath;
  use: string;
  isolation: Isolation;
  /** The real path of the user's module. A built-in has none. */
  module?: string;
  as?: "tool" | "catalog";
}

/** The real path of a file or folder that `written` names, relative to `base`. If there is none, a fault. */
export function existing(
  document: Document,
  at: KeyPath,
  base: string,
  written: string,
  kind: "file" | "folder",
): string {
  const path = realPath(resolve(base, written));
  try {
    const stats = statSync(path);
    if (!(kind === "file" ? stats.isFile() : stats.isDirectory()))
      document.fault(at, `${shown(path)} is not a ${kind}`);
  } catch (error) {
    const errno = errnoOf(error);
    const why =
      errno === "ENOENT"
        ? `there is no ${kind} ${shown(path)}`
        : `${shown(path)} cannot be reached (${errno})`;
    const mistake = whyAbsent(resolve(base, written)) ?? lookalikeAdvice(base, written);
    document.fault(at, mistake ?? `${why}. Paths are relative to this file`);
  }
  return path;
}

export function faultUse(
  document: Document,
  at: KeyPath,
  entry: Record<string, unknown>,
  builtins: string[],
): void {
  const { use } = entry;
  const own = 'a path to your own module that begins with "./"';
  if (typeof use === "string") {
    const advice = /\.[cm]?[jt]s$/.test(use)
      ? `Did you mean "./${use}"?`
      : `${suggest(use, builtins)} Or give ${own}`;
    document.fault([...at, "use"], `there is no built-in "${use}" of this kind. ${advice}`);
    return;
  }
  const misspelt = Object.keys(entry).find((key) => key !== "use" && /^[use]{2,4}$/i.test(key));
  if (misspelt) document.fault([...at, misspelt], `unknown key "${misspelt}". Did you mean "use"?`);
  else
    document.fault(
      [...at, "use"],
      `add "use", with ${builtins.map((name) => `"${name}"`).join(", ")} or ${own}`,
    );
}

export function checkMemory(document: Document, { at, isolation, limits }: Declared): void {
  if (isolation === "process" && (limits.memoryMb ?? 64) < 64) {
    document.fault(
      [...at, "limits", "memoryMb"],
      'a process needs at least 64. For less, use "isolation": "isolate"',
    );
  }
}

export function passedVariable(document: Document, at: KeyPath, name: string): string | undefined {
  const value = document.variables[name] ?? process.env[name];
  if (value === undefined) document.fault(at, `the environment has no ${name}. Export it first`);
  return value;
}

export const passedVariables = (document: Document, at: KeyPath, names: string[]): Record<string, string> =>
  Object.fromEntries(
    names.map((name, index) => [name, passedVariable(document, [...at, index], name) ?? ""]),
  );
