/** What a project's files were at one time, and how they differ now. No git is run, since agents may write `.git`. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, inflateSync } from "node:zlib";
import Database from "better-sqlite3";
import { patchOf } from "../../changes/patch.ts";
import { changesBetween, createCamera, type Entry } from "../../changes/snapshot.ts";
import type { ProjectPlaces } from "../places.ts";
import { Refusal } from "../refusal.ts";
import { blockBytes } from "./disk.ts";
import { checkpointOf } from "./folders.ts";
import type { Diff } from "./shapes.ts";

/** One is written whole, and never changed. */
const format = 1;
const tables = `PRAGMA journal_mode = OFF; PRAGMA user_version = ${format};
  CREATE TABLE tree (taken TEXT NOT NULL, entries BLOB NOT NULL) STRICT;
  CREATE TABLE contents (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;`;
const emptyBytes = 4 * blockBytes;
/** Of a row's key and its index. */
const rowBytes = 200;
/** The server holds a patch whole, and a browser draws it. */
const mostPatchLength = 4 << 20;

/** Writes one in `scratch`, and gives its path. A file whose content finds no `room` is omitted from later patches. */
export async function draftCheckpoint({
  places,
  scratch,
  room,
}: {
  places: ProjectPlaces;
  scratch: string;
  room: number;
}) {
  using camera = createCamera(places.files, scratch);
  const [taken, snapshot] = [new Date().toISOString(), await camera.take()];
  const draft = join(scratch, randomUUID());
  const database = new Database(draft).exec(tables);
  const entries = deflateSync(JSON.stringify([...snapshot]));
  const insert = database.prepare("INSERT OR IGNORE INTO contents VALUES (?, ?)");
  database.transaction(() => {
    database.prepare("INSERT INTO tree VALUES (?, ?)").run(taken, entries);
    // It leaves half of the room for the work itself.
    let left = room / 2 - emptyBytes - entries.length;
    for (const entry of snapshot.values()) {
      const content = left > 0 && camera.contentOf(entry);
      const bytes = content && deflateSync(content, { level: 1 });
      if (bytes && bytes.length + rowBytes <= left)
        left -= insert.run(entry.digest, bytes).changes * (bytes.length + rowBytes);
    }
  })();
  database.close();
  return draft;
}

/** Without one, the project is compared with what it was `created` as: nothing. */
function openCheckpoint(places: ProjectPlaces, created: string) {
  const file = checkpointOf(places);
  const database = existsSync(file) ? new Database(file, { readonly: true }) : new Database().exec(tables);
  if (database.pragma("user_version", { simple: true }) !== format)
    throw new Refusal("conflict", "a later release of Nucleus made the checkpoint. Make another.");
  const tree = database.prepare<[], { taken: string; entries: Buffer }>("SELECT * FROM tree").get();
  const select = database.prepare<[string], { bytes: Buffer }>("SELECT bytes FROM contents WHERE digest = ?");
  return {
    since: tree?.taken ?? created,
    snapshot: new Map<string, Entry>(tree && JSON.parse(String(inflateSync(tree.entries)))),
    contentOf: ({ digest }: Entry) => select.all(digest).map(({ bytes }) => inflateSync(bytes))[0],
  };
}

export async function diff({ places, created }: { places: ProjectPlaces; created: string }): Promise<Diff> {
  const { since, snapshot, contentOf } = openCheckpoint(places, created);
  using camera = createCamera(places.files, places.state, snapshot);
  const contents = { contentOf: (entry: Entry) => camera.contentOf(entry) ?? contentOf(entry) };
  const whole: Diff = { patch: "", omitted: [], since };
  let looked = 0;
  for (const change of changesBetween(snapshot, await camera.take())) {
    const { patch, omitted } = patchOf(
      [change],
      looked < 8 * mostPatchLength ? contents : { contentOf: () => undefined },
    );
    looked += patch.length;
    if (omitted.length > 0 || whole.patch.length + patch.length > mostPatchLength)
      whole.omitted.push(change.path);
    else whole.patch += patch;
  }
  return whole;
}
