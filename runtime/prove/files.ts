/** Finds problems on the disk, and writes their proofs. */

import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { proofPathOf, proofSuffix } from "../../agents/prover/interface.ts";
import { replaceFile } from "../../sdk/disk.ts";
import { readText } from "../config/document.ts";
import { makeFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { shown } from "../places.ts";

export interface ProblemFile {
  file: string;
  text: string;
  proofFile: string;
}

function leanFilesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name.startsWith(".")) return [];
    if (entry.isDirectory()) return leanFilesIn(path);
    return /\.lean$/i.test(entry.name) && !entry.name.endsWith(proofSuffix) ? [path] : [];
  });
}

/**
 * In a folder, a problem is a Lean file with a `sorry`. Proofs go beside their problems, or else below `out`.
 * `unread` says what is wrong with each file of a folder that might have been one.
 */
export function findProblems(
  written: string,
  out?: string,
  theorem?: string,
): { isFolder: boolean; problems: ProblemFile[]; unread: string[] } {
  const path = resolve(written);
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  // Each theorem of a file gets a proof of its own, so that one does not replace another.
  const named = (file: string) =>
    theorem === undefined ? file : file.replace(/(\.lean)?$/, () => `.${theorem.replaceAll("/", "_")}.lean`);
  const unread: string[] = [];
  function textOf(file: string): string {
    try {
      return readText(file, "Name a Lean file, or a folder of them");
    } catch (error) {
      if (!isFolder || !(error instanceof SetupError)) throw error;
      unread.push(error.message);
      return "";
    }
  }
  const problems = (isFolder ? leanFilesIn(path).sort() : [path])
    .map((file) => ({
      file,
      text: textOf(file),
      proofFile: proofPathOf(
        named(out === undefined ? file : resolve(out, isFolder ? relative(path, file) : basename(file))),
      ),
    }))
    .filter(({ text }) => !isFolder || /\b(sorry|admit)\b/.test(text));
  if (problems.length === 0)
    throw new SetupError(
      unread.join("\n") ||
        `${shown(path)} holds no problem. A problem is a .lean file whose last theorem is proved by sorry.`,
    );
  return { isFolder, problems, unread };
}

/** By a rename, so that no half of a proof is ever there, and a link in its place is not followed. */
export function writeProof(file: string, text: string): void {
  makeFolder(dirname(file));
  replaceFile(file, text);
}
