/** A project as a tar.gz, made as it is read. Links go in as links, and FIFOs, sockets and devices are left out. */
import { closeSync, openSync, readSync } from "node:fs";
import { readlink } from "node:fs/promises";
import { Readable } from "node:stream";
import { createGzip } from "node:zlib";
import { Header, type HeaderData, Pax } from "tar/core";
import { snapshotLimits } from "../../../changes/snapshot.ts";
import { maskingKeys } from "../../keys.ts";
import { Refusal } from "../../refusal.ts";
import { inUnits, lengthOf, mostUncountedBytes } from "../disk.ts";
import { contentOf, cutShort, namesIn } from "../files.ts";
import type { Visit } from "../index.ts";
import { allow, below, type Pinned, pin, pinFolder } from "../pinned.ts";
import type { Project } from "../shapes.ts";

const block = 512;
/** For less than this, a turn in the thread pool costs more than the work. */
const smallBytes = 1 << 16;

function smallContentOf(file: Pinned): Buffer {
  const descriptor = openSync(allow(file, "read").path, "r");
  try {
    const bytes = Buffer.alloc(file.stats.size);
    if (readSync(descriptor, bytes) < bytes.length) throw cutShort();
    return bytes;
  } finally {
    closeSync(descriptor);
  }
}

async function* gathered(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const held: Buffer[] = [];
  let size = 0;
  for await (const piece of pieces) {
    held.push(piece);
    size += piece.length;
    if (size < smallBytes) continue;
    yield Buffer.concat(held.splice(0));
    size = 0;
  }
  yield Buffer.concat(held);
}

function headerOf({ stats }: Pinned, given: HeaderData): Buffer {
  const data = { size: 0, mode: stats.mode & 0o777, mtime: stats.mtime, uid: 0, gid: 0, ...given };
  const bytes = Buffer.alloc(block);
  const needsPax = new Header(data).encode(bytes);
  return needsPax ? Buffer.concat([new Pax(data).encode(), bytes]) : bytes;
}

const tooLong = () =>
  new Refusal(
    "too_large",
    `with their holes and hard links, the files are over ${inUnits(mostUncountedBytes)} more than the project's quota. Delete some, or download them one by one.`,
  );

async function* entriesIn(
  folder: Pinned,
  prefix: string,
  depth: number,
  room: { bytes: number },
): AsyncGenerator<Buffer> {
  if (depth > snapshotLimits.depth)
    throw new Refusal("too_large", `the project has folders over ${snapshotLimits.depth} deep.`);
  for await (const name of namesIn(allow(folder, "read"))) {
    const path = `${prefix}${name}`;
    using entry = pin(below(folder, name));
    if (entry?.stats.isDirectory()) {
      yield headerOf(entry, { path: `${path}/`, type: "Directory" });
      yield* entriesIn(entry, `${path}/`, depth + 1, room);
    } else if (entry?.stats.isFile()) {
      const { size } = entry.stats;
      // They may have grown since they were measured.
      room.bytes -= size;
      if (room.bytes < 0) throw tooLong();
      yield headerOf(entry, { path, type: "File", size });
      yield* size <= smallBytes ? [smallContentOf(entry)] : contentOf(entry);
      if (size % block > 0) yield Buffer.alloc(block - (size % block));
    } else if (entry?.stats.isSymbolicLink()) {
      // It may have gone, or be no link by now.
      const linkpath = await readlink(below(folder, name)).catch(() => undefined);
      if (linkpath) yield headerOf(entry, { path, type: "SymbolicLink", linkpath });
    }
  }
}

/** Refuses at once what is too long. Nothing is opened until it is read. */
export async function pack({ places: { files }, keys, signal }: Visit, { quotaBytes, usedBytes }: Project) {
  const room = { bytes: Math.max(quotaBytes, usedBytes) + mostUncountedBytes };
  if ((await lengthOf(files, signal)) > room.bytes) throw tooLong();
  async function* tar(): AsyncGenerator<Buffer> {
    using top = pinFolder(files, []);
    yield headerOf(top, { path: "./", type: "Directory", mode: 0o755 });
    yield* entriesIn(top, "", 0, room);
    yield Buffer.alloc(2 * block);
  }
  async function* packed(): AsyncGenerator<Buffer> {
    yield* Readable.from(maskingKeys(keys, gathered(tar())), { objectMode: false }).compose(createGzip());
  }
  return packed();
}
