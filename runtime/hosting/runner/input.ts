/** A file that a request names. Agents and uploads make links in a project, so a path may lead anywhere. */
import { closeSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { throughDescriptor, walk } from "../../../kernel/sandbox/command/walk.ts";
import { longestSource } from "../../../services/lean/interface.ts";
import { fileGrantsFor } from "../../chat/file-grants.ts";
import { readText } from "../../config/document.ts";
import { SetupError } from "../../errors.ts";
import { contains, realPath } from "../../places.ts";
import { keyFilesOf } from "../../settings/file.ts";
import type { Assignment } from "../runs/protocol.ts";

/** The same words for what lies outside, so that nobody learns what the host has. */
const missing = (written: string) => new SetupError(`the project has no file "${written}".`);

function pinned(path: string, written: string): number {
  return walk(path, ({ complete, stats, pin }) => {
    if (!complete || !stats.isFile()) throw missing(written);
    return pin();
  });
}

/** Its real path, if it is a file in the project that the run's agents may read. */
export function fileIn({ places: { files }, settings }: Assignment, written: string): string {
  if (isAbsolute(written) || written.includes("\0") || !contains(files, join(files, written)))
    throw missing(written);
  const path = realPath(join(files, written));
  if (!contains(files, path)) throw missing(written);
  const grants = fileGrantsFor(files, { settings, files: [], keyFiles: keyFilesOf(settings) });
  if (grants.inProject(false).except?.some((hidden) => contains(hidden, relative(files, path))))
    throw new SetupError(`"${written}" is hidden from this project's runs. Name another file.`);
  closeSync(pinned(path, written));
  return path;
}

/** It follows no link, since one may have been put there after the check. */
export function readLeanIn(assignment: Assignment, written: string): string {
  const descriptor = pinned(fileIn(assignment, written), written);
  const opened = throughDescriptor(descriptor);
  try {
    return readText(opened, "Name a Lean file", longestSource);
  } catch (error) {
    throw error instanceof SetupError ? new SetupError(error.message.replace(opened, () => written)) : error;
  } finally {
    closeSync(descriptor);
  }
}
