/** Reading a state folder from another process than its server, which may be running, and of an earlier release. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { messageOf } from "../../../sdk/errors.ts";
import { causeOf } from "../../database.ts";
import { cureFor } from "../../disk.ts";
import { SetupError } from "../../errors.ts";
import { shown } from "../../places.ts";
import { isDeleted, namesInFolder, projectsFolderOf, recordsFolderOf, serverStoreName } from "../places.ts";
import { wholeServer } from "./lines.ts";

/** `cause` is what `causeOf` gives. */
export const unusable = (file: string, what: "read" | "copied", cause: unknown): SetupError =>
  new SetupError(`${shown(file)} cannot be ${what}: ${messageOf(cause)}. ${cureFor(cause) ?? ""}`.trimEnd());

/** It is never changed, and so never migrated. */
export function readServerStore(root: string): Database.Database {
  const file = join(root, serverStoreName);
  if (!existsSync(file))
    throw new SetupError(
      `${shown(root)} has no ${serverStoreName} that this user can reach. Name a server's state folder.`,
    );
  try {
    const database = new Database(file, { readonly: true, timeout: 30_000 });
    database.prepare("SELECT 1 FROM ledger");
    return database;
  } catch (error) {
    throw unusable(file, "read", causeOf(error, file));
  }
}

const projectsIn = (root: string) => namesInFolder(projectsFolderOf(root)).filter((name) => !isDeleted(name));

export const recordsOnDisk = (root: string, scope = wholeServer) =>
  (scope === wholeServer ? projectsIn(root) : [scope]).flatMap((project) =>
    namesInFolder(recordsFolderOf(root, project, "")).map((records) => ({ project, records })),
  );
