/** Copies of the project. A frozen one is lent to nobody, and every command gets a copy of that. */

import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf, messageOf, NucleusError } from "../../sdk/errors.ts";
import { makeFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { copyFolder, outMarker, removeFolder } from "../folders.ts";
import { keep, readKept } from "./kept.ts";
import type { QuorumPlan } from "./plan.ts";
import { checksFolder, scanTree, type Tree } from "./tree.ts";

export type Copies = ReturnType<typeof openCopies>;

/** `hidden` are the paths in the project that no agent may read. */
export function openCopies({ project, scratch }: QuorumPlan, hidden: readonly string[], signal: AbortSignal) {
  mkdirSync(scratch, { mode: 0o700 });
  const leftOut = new Set(hidden);
  // The name says nothing, so that a check cannot tell the original from the change by it.
  const newFolder = () => join(scratch, randomUUID());

  async function freeze(tree: Tree): Promise<Tree> {
    const root = newFolder();
    await copyFolder(tree.root, root, tree.skipped, signal);
    const copy = await scanTree(root, { leftOut: new Set(), signal });
    if (copy.digest !== tree.digest)
      throw new NucleusError(
        "failed",
        `the project could not be copied as it is: it changed meanwhile, or has a new ${outMarker}`,
      );
    return { ...tree, root };
  }

  return {
    freeze,
    /** First of all. What it skips stays out of every later tree. */
    async freezeOriginal(kept?: string): Promise<Tree> {
      const earlier = kept === undefined ? undefined : await readKept(kept, signal);
      for (const path of earlier?.skipped ?? []) leftOut.add(path);
      const tree = await scanTree(earlier?.root ?? project, { leftOut, skipsCaches: true, signal }).catch(
        (error) => {
          if (errnoOf(error) !== "EACCES") throw error;
          throw new SetupError(
            `the project cannot be copied: ${messageOf(error)}. Put that path in "grants.except".`,
          );
        },
      );
      for (const path of tree.skipped) leftOut.add(path);
      if (earlier)
        return freeze({
          ...tree,
          skipped: new Set([...earlier.skipped, ...tree.skipped]),
          altered: earlier.altered,
        });
      const original = await freeze(tree);
      if (kept !== undefined) await keep(original, kept, signal);
      return original;
    },
    /** The project as it is now. */
    scan: (until?: AbortSignal) => scanTree(project, { leftOut, signal: until }),
    /** A folder that may be written, with the lead's `files` in it. */
    async thaw({ root }: Tree, files: Record<string, string>) {
      const folder = newFolder();
      await copyFolder(root, folder, new Set(), signal);
      for (const [name, text] of Object.entries(files)) {
        const file = join(folder, checksFolder, name);
        makeFolder(dirname(file));
        writeFileSync(file, text, { mode: 0o755, flag: "wx" });
      }
      return { folder, [Symbol.asyncDispose]: () => removeFolder(folder) };
    },
    [Symbol.asyncDispose]: () => removeFolder(scratch),
  };
}
