/** Makes each sample's copy. A repository is cloned once, and a commit checked out once, however many use it. */
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../kernel/audit/payload.ts";
import { copyFolder, removeFolder } from "../folders.ts";
import { checkOut, cloneBare } from "./git.ts";
import type { Source } from "./tasks.ts";

/** A worktree's `.git`, or one with alternates, would tie the copy to a repository outside it. */
export function borrowsGit(folder: string): boolean {
  const git = lstatSync(join(folder, ".git"), { throwIfNoEntry: false });
  if (!git) return false;
  return !git.isDirectory() || existsSync(join(folder, ".git/objects/info/alternates"));
}

/** Folders that are made for their first user, and removed after their last. A failure is shared too. */
function sharedFolders<Made>(scratch: string, uses: string[]) {
  const left = new Map<string, number>();
  for (const key of uses) left.set(key, (left.get(key) ?? 0) + 1);
  const made = new Map<string, Promise<Made>>();
  const folderOf = (key: string) => join(scratch, sha256(key).slice(0, 32));
  return {
    folderOf,
    get(key: string, make: (folder: string) => Promise<Made>): Promise<Made> {
      const making = made.get(key) ?? make(folderOf(key));
      made.set(key, making);
      return making;
    },
    async release(key: string): Promise<void> {
      left.set(key, (left.get(key) ?? 0) - 1);
      if (left.get(key) === 0 && made.delete(key)) await removeFolder(folderOf(key));
    },
  };
}

export const sourceKey = ({ from, commit }: Source) => `${from}\0${commit}`;

export type Workspaces = ReturnType<typeof createWorkspaces>;

/** `uses` has an entry for each copy that will be asked for. */
export function createWorkspaces(scratch: string, uses: Source[], hiddenIn: (source: Source) => string[]) {
  const repositories = uses.filter(({ commit }) => commit !== undefined);
  const clones = sharedFolders<void>(
    scratch,
    repositories.map(({ from }) => from),
  );
  const checkouts = sharedFolders<string>(scratch, repositories.map(sourceKey));

  return {
    /** Gives the commit's hash, if the source names one. */
    async copy(source: Source, to: string, signal: AbortSignal): Promise<string | undefined> {
      const { from, commit } = source;
      const leftOut = new Set(hiddenIn(source));
      if (commit === undefined) {
        if (borrowsGit(from)) leftOut.add(".git");
        return void (await copyFolder(from, to, leftOut, signal));
      }
      try {
        const hash = await checkouts.get(sourceKey(source), async (folder) => {
          await clones.get(from, (bare) => cloneBare(from, bare, signal));
          return checkOut(clones.folderOf(from), commit, folder, signal);
        });
        await copyFolder(checkouts.folderOf(sourceKey(source)), to, leftOut, signal);
        return hash;
      } finally {
        await checkouts.release(sourceKey(source));
        await clones.release(from);
      }
    },
  };
}
