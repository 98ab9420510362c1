/** Conversations and explorations know their project by its path, so they must follow a state folder that moves. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Database } from "better-sqlite3";
import * as z from "zod";
import { replaceFile } from "../../../sdk/disk.ts";
import { openHistory } from "../../chat/history.ts";
import { SetupError } from "../../errors.ts";
import { shown } from "../../places.ts";
import { openStore } from "../../ultramath/store.ts";
import { placesOf } from "../places.ts";

/** It says where the state folder was last served from. */
export const locationName = "location.json";
const locationSchema = z.object({ v: z.literal(1), root: z.string() });

function readLocation(file: string): string | undefined {
  try {
    return existsSync(file) ? locationSchema.parse(JSON.parse(readFileSync(file, "utf8"))).root : undefined;
  } catch {
    throw new SetupError(`${shown(file)} is damaged. Remove it if the state folder has not moved.`);
  }
}

/** Each step can be taken twice, and the new place is noted last, so a crash half way loses nothing. */
export function followMove(root: string, database: Database): void {
  const file = join(root, locationName);
  const earlier = readLocation(file);
  if (earlier === root) return;
  for (const name of database.prepare<[], string>("SELECT name FROM projects").pluck().all()) {
    if (earlier === undefined) break;
    const [from, to] = [placesOf(earlier, name), placesOf(root, name)];
    using history = openHistory(to.state, false);
    using explorations = openStore(to.state, false);
    for (const store of [history, explorations]) store.moved(`${from.folder}/`, `${to.folder}/`);
  }
  replaceFile(file, `${JSON.stringify({ v: 1, root })}\n`, { mode: 0o600, isAlone: true });
}
