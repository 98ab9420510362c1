/** The file capabilities of a conversation. Every path here is absolute. */

import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { readOps } from "../../agents/loop/interface.ts";
import type { RootGrant } from "../../kernel/core/policy.ts";
import { ifPossible } from "../../sdk/errors.ts";
import { files } from "../../services/files/interface.ts";
import { SetupError } from "../errors.ts";
import { cacheFolder, configFolder, contains, namesOf, shown } from "../places.ts";
import { fromHome } from "../settings/file.ts";
import { throughOwnLinks } from "../settings/links.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { writableBy } from "../settings/paths.ts";

export const everyFileOp = Object.keys(files.ops);
const maxFoldersSearched = 5000;
/** A command's handles name at most 256 paths in all. */
const maxHidden = 120;

/** With the copies that editors leave: `.env~` and `#.env#`. */
const isEnvFile = (name: string) =>
  /^#?\.env(\..+|[~#])?$/.test(name) && !/\.(example|sample|template|dist)[~#]?$/.test(name);

/** A folder on the way may really have such a name, as the project itself may. */
function isPattern(path: string): boolean {
  return /[*?]/.test(basename(path)) || (!existsSync(dirname(path)) && isPattern(dirname(path)));
}

/** None if it is a file, or is closed to us and so to the agent. */
const entriesOf = (folder: string) => ifPossible(() => readdirSync(folder, { withFileTypes: true })) ?? [];

/** A grant names paths and no patterns, so these are looked for, nearest first. */
function envFilesIn(top: string, hidden: string[]): string[] {
  const found: string[] = [];
  const folders = [top];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (hidden.includes(path)) continue;
      if (!entry.isDirectory()) {
        if (isEnvFile(entry.name)) found.push(path);
      } else if (folders.length < maxFoldersSearched && !["node_modules", ".git"].includes(entry.name))
        folders.push(path);
    }
  }
  if (found.length > maxHidden) {
    throw new SetupError(
      `${shown(top)} holds over ${maxHidden} .env files, and each must be hidden. Put their folder, such as ${shown(dirname(found.at(-1) ?? top))}, in "grants.except".`,
    );
  }
  return found;
}

export function fileGrantsFor(project: string, { settings, files: settingsFiles, keyFiles }: LoadedSettings) {
  const absolute = (written: string) => resolve(project, fromHome(written));
  const hidden = [".env", ...(settings.grants?.except ?? []), ...keyFiles].map(absolute).flatMap(namesOf);
  // What a later run obeys or starts with is not the agent's to change.
  const kept = [...settingsFiles, configFolder(), cacheFolder()].flatMap(namesOf);
  const pattern = settings.grants?.except?.find((path) => isPattern(absolute(path)));
  if (pattern) throw new SetupError(`grants.except takes paths and no patterns, and has "${pattern}".`);

  /** Naming a hidden path itself shows it. What is hidden inside it stays so. */
  function on(root: string, path: string, write: boolean): Omit<RootGrant, "service"> {
    const leftOut = [...hidden, ...envFilesIn(path, hidden).flatMap(namesOf), ...(write ? kept : [])];
    const inside = leftOut.filter((entry) => entry !== path && contains(path, entry));
    const asTarget = (entry: string) => relative(root, entry) || ".";
    return {
      ops: write ? everyFileOp : readOps,
      scope: [asTarget(path)],
      except: [...new Set(inside)].map(asTarget),
    };
  }

  return {
    inProject: (write: boolean): RootGrant => ({ service: "files", ...on(project, project, write) }),
    /** For a folder that is mounted in a tool's sandbox, where nothing can be left out. */
    requireWhole(tool: string, written: string, write = false): void {
      const path = throughOwnLinks(written, writableBy(project, settings));
      const inside = on("/", path, write).except?.map((entry) => `/${entry}`);
      const git = write && existsSync(join(path, ".git")) ? [join(path, ".git")] : [];
      const [clash] = [...(inside ?? []), ...hidden.filter((entry) => contains(entry, path)), ...git];
      if (clash)
        throw new SetupError(
          `the tool ${tool} would see all of ${shown(path)}, so ${shown(clash)} could not be kept from it. Use "read" or "write" in place of "folders".`,
        );
    },
    /** For a path that the person has named, wherever it is. */
    named(written: string, write: boolean): RootGrant {
      const path = throughOwnLinks(absolute(written), writableBy(project, settings));
      if (path === "/") throw new SetupError("the whole disk cannot be granted. Name a folder on it.");
      if (/^\/(proc|dev|sys)(\/|$)/.test(path))
        throw new SetupError(`${path} is the system's own, and cannot be granted.`);
      if (keyFiles.flatMap(namesOf).includes(path))
        throw new SetupError(`${shown(path)} holds a key, and cannot be granted.`);
      return { service: write && path.split("/").includes(".git") ? "git" : "host", ...on("/", path, write) };
    },
  };
}
