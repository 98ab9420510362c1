import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { errnoOf, messageOf } from "../sdk/errors.ts";
import { SetupError } from "./errors.ts";
import { realPath, shown } from "./places.ts";

/** The real path of a folder that is empty or not there yet. `otherwise` ends the advice. */
export function requireNewFolder(given: string, otherwise = ""): string {
  const folder = realPath(resolve(given));
  let why = "is in use";
  try {
    if (readdirSync(folder).length === 0) return folder;
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return folder;
    if (errnoOf(error) !== "ENOTDIR") why = `cannot be read (${messageOf(error)})`;
  }
  throw new SetupError(`${shown(folder)} ${why}. Name a new or empty folder${otherwise}.`);
}
