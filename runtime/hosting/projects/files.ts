/** A project's files, as its members list, fetch, upload and delete them. */
import { addAbortListener } from "node:events";
import { chmodSync, lstatSync, renameSync } from "node:fs";
import { open, opendir } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { maskingKeys, refusingKeys } from "../keys.ts";
import { Refusal } from "../refusal.ts";
import { blockBytes, inUnits, onDisk } from "./disk.ts";
import { scratchIn } from "./folders.ts";
import type { Visit } from "./index.ts";
import { allow, below, kindOf, missing, notA, type Pinned, pin, pinFolder, segmentsOf } from "./pinned.ts";
import type { Listing } from "./shapes.ts";

const mostListed = 5000;
const pieceBytes = 1 << 18;

export interface Upload {
  body: Readable;
  /** What its sender says that it has. */
  declared: number;
  most: number;
}

/** Read as Latin-1, a name keeps its bytes. Other requests have their turn between one batch of names and the next. */
export async function* namesIn({ path }: Pinned): AsyncGenerator<Buffer> {
  for await (const { name } of await opendir(path, { encoding: "latin1", bufferSize: 256 }))
    yield Buffer.from(name, "latin1");
}

export async function listFolder(files: string, path: string): Promise<Listing> {
  using folder = pinFolder(files, segmentsOf(path));
  const entries: Listing["entries"] = [];
  let more = false;
  for await (const name of namesIn(folder)) {
    more = entries.length === mostListed;
    if (more) break;
    const stats = lstatSync(below(folder, name), { throwIfNoEntry: false });
    if (stats)
      entries.push({ name: String(name), type: kindOf(stats), size: stats.isFile() ? stats.size : 0 });
  }
  return { entries: entries.sort((a, b) => (a.name < b.name ? -1 : 1)), more };
}

function split(path: string) {
  const segments = segmentsOf(path);
  const name = segments.at(-1);
  if (name === undefined) throw new Refusal("invalid", "give the path of something in the project.");
  return { segments, folders: segments.slice(0, -1), name };
}

/** A name that is not UTF-8 is listed with U+FFFD, and is found again by that. */
async function entryOf(folder: Pinned, name: string): Promise<Buffer> {
  if (name.includes("\ufffd"))
    for await (const bytes of namesIn(folder)) if (String(bytes) === name) return below(folder, bytes);
  return below(folder, name);
}

export const cutShort = () => new Refusal("conflict", "a file was cut short while it was being sent.");

/** As many bytes as it had when it was pinned. It fails if they are no longer there. */
export async function* contentOf(file: Pinned): AsyncGenerator<Buffer> {
  await using handle = await open(allow(file, "read").path);
  for (let left = file.stats.size; left > 0; ) {
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(Math.min(left, pieceBytes)));
    if (bytesRead === 0) throw cutShort();
    left -= bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Refuses at once what is no file. Nothing is held open until the content is read. */
export async function readFile({ places: { files }, keys }: Visit, path: string) {
  const { segments, folders, name } = split(path);
  async function pinFile(): Promise<Pinned> {
    using folder = pinFolder(files, folders);
    const file = pin(await entryOf(folder, name));
    if (!file) throw missing(segments);
    if (file.stats.isFile()) return file;
    file[Symbol.dispose]();
    throw notA("file", segments, file.stats);
  }
  async function* content(): AsyncGenerator<Buffer> {
    using file = await pinFile();
    yield* maskingKeys(keys, contentOf(file));
  }
  using _ = await pinFile();
  return { name, content: content() };
}

/** Writes an upload to `to`, and holds room for each piece before it is written. Gives its size. */
export async function receive({ claim, signal, keys }: Visit, { body, declared, most }: Upload, to: string) {
  async function admit(bytes: number): Promise<void> {
    if (bytes > most) throw new Refusal("too_large", `an upload may have at most ${inUnits(most)}.`);
    await claim.hold(onDisk(bytes));
  }
  await admit(declared);
  using _ = addAbortListener(signal, () => body.destroy());
  await using file = await open(to, "wx");
  const check = refusingKeys(keys, "this upload");
  let size = 0;
  try {
    // Left open on a refusal, so that the sender can be told why.
    for await (const piece of body.iterator({ destroyOnReturn: false })) {
      size += piece.length;
      if (size > declared) await admit(size);
      check(piece);
      await file.appendFile(piece);
    }
  } catch (error) {
    throw body.readableAborted
      ? new Refusal("invalid", "the upload was cut short, and nothing was changed.")
      : error;
  }
  await file.sync();
  return size;
}

/** A reader sees the old content or the new, never a part. A link of that name is replaced, not followed. */
export async function writeFile(visit: Visit, path: string, upload: Upload): Promise<void> {
  const { segments, folders, name } = split(path);
  await using scratch = scratchIn(visit.places);
  const draft = join(scratch.folder, "upload");
  const size = await receive(visit, upload, draft);
  await visit.claim.hold(onDisk(size) + folders.length * blockBytes);
  using folder = allow(pinFolder(visit.places.files, folders, true), "change");
  const old = lstatSync(below(folder, name), { throwIfNoEntry: false });
  if (old?.isDirectory()) throw notA("file", segments, old);
  if (old?.isFile()) chmodSync(draft, old.mode & 0o777);
  renameSync(draft, below(folder, name));
  visit.claim.keep();
}

/** A folder goes with all that is in it, and a link without what it leads to. It needs no room. */
export async function removeEntry(visit: Visit, path: string): Promise<void> {
  const { segments, folders, name } = split(path);
  {
    await using scratch = scratchIn(visit.places);
    using folder = allow(pinFolder(visit.places.files, folders), "change");
    const entry = await entryOf(folder, name);
    using found = pin(entry);
    if (!found) throw missing(segments);
    allow(found, "change");
    renameSync(entry, join(scratch.folder, "removed"));
  }
  await visit.remeasure();
}
