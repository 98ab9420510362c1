/** What an implementer can leave in the project that would make it behave otherwise than the copies that were checked. */
import { existsSync, lutimesSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { changesBetween } from "../changes/snapshot.ts";
import { removeFolder } from "../folders.ts";
import { contains, realPath } from "../places.ts";
import type { Assignments } from "./assignments.ts";
import type { Site } from "./site.ts";
import { bytecodeFolder, type Tree } from "./tree.ts";

export type Residue = ReturnType<typeof createResidue>;

export function createResidue({ plan, copies, original }: Site, { wasOpen }: Assignments) {
  const startedAt = Date.now();
  /** By digest, as each tree was when it was frozen. */
  const frozen = new Map<string, { times: Tree["times"]; strayLinks: string[] }>();
  const madeIn = ({ entries }: Tree) =>
    changesBetween(original.entries, entries).filter(({ path, after }) => after && wasOpen(path));

  /** Build tools go by these. So a checked tree keeps its times, and no edit looks older than the caches. */
  function mendTimes({ digest, times }: Tree, made: string[]): void {
    const backdated = made.filter((path) => (times.get(path) ?? startedAt) < startedAt);
    const due = frozen.get(digest)?.times ?? new Map(backdated.map((path) => [path, Date.now()]));
    for (const [path, time] of due)
      if (times.get(path) !== time && wasOpen(path)) {
        lutimesSync(join(plan.project, path), time / 1000, time / 1000);
        times.set(path, time);
      }
  }

  /** The project, less the bytecode that could run in place of its source. No implementer may be at work. */
  async function settle(signal?: AbortSignal): Promise<Tree> {
    const tree = await copies.scan(signal);
    const made = madeIn(tree).map(({ path }) => path);
    mendTimes(tree, made);
    // Some bytecode is used whatever its source says.
    const edited = new Set(made.map(dirname));
    for (const path of tree.skipped)
      if (basename(path) === bytecodeFolder && (wasOpen(path) || edited.has(dirname(path))))
        await removeFolder(join(plan.project, path));
    return tree;
  }

  return {
    settle,
    async freeze(signal: AbortSignal): Promise<Tree> {
      const tree = await copies.freeze(await settle(signal));
      // Nobody knows this copy's name, so a link cannot leave it and come back.
      const leadsInside = (link: string) => existsSync(link) && contains(tree.root, realPath(link));
      const links = madeIn(tree).flatMap(({ path, after }) => (after?.kind === "link" ? path : []));
      const strayLinks = links.filter((path) => !leadsInside(join(tree.root, path)));
      frozen.set(tree.digest, { times: tree.times, strayLinks });
      return tree;
    },
    faultsIn(tree: Tree): string[] {
      // A new package could take the place of the test runner, and no digest covers a new repository.
      const planted = [...madeIn(tree).map(({ path }) => path), ...[...tree.skipped].filter(wasOpen)].filter(
        (path) => ["node_modules", ".git"].includes(basename(path)),
      );
      const altered = tree.altered.filter((path) => wasOpen(path) && !original.altered.includes(path));
      return [
        ...planted.map((path) => `${path} is new, and no agent may add installed packages or a repository`),
        ...altered.map((path) => `${path} is a pipe or a closed folder, and no copy can have it as it is`),
        ...(frozen.get(tree.digest)?.strayLinks ?? []).map(
          (path) => `the link ${path} must be relative, and lead to something that the copies have`,
        ),
      ];
    },
  };
}
