/** The original tree, kept beyond one run. Otherwise a second try would take half a change for the original. */

import { join } from "node:path";
import * as z from "zod";
import { makePrivateFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { copyFolder, removeFolder } from "../folders.ts";
import { readRecord, writeRecord } from "../state-record.ts";
import { scanTree, type Tree } from "./tree.ts";

const paths = z.array(z.string());
const recordSchema = z.strictObject({ v: z.literal(1), digest: z.string(), skipped: paths, altered: paths });

/** The record comes last, so a copy that was cut short is not taken for whole. */
export async function keep({ root, digest, skipped, altered }: Tree, folder: string, signal: AbortSignal) {
  await removeFolder(folder);
  makePrivateFolder(folder);
  await copyFolder(root, join(folder, "tree"), new Set(), signal);
  writeRecord(join(folder, "tree.json"), { v: 1, digest, skipped: [...skipped], altered });
}

export async function readKept(folder: string, signal: AbortSignal): Promise<Tree | undefined> {
  const record = readRecord(join(folder, "tree.json"), recordSchema);
  if (!record) return undefined;
  const tree = await scanTree(join(folder, "tree"), { leftOut: new Set(), signal });
  if (tree.digest !== record.digest)
    throw new SetupError("the copy of the original project has changed since it was kept. Start a new run.");
  return { ...tree, skipped: new Set(record.skipped), altered: record.altered };
}
