/** An archive is unpacked whole and apart, and only then moved into the project. */
import { createReadStream, lstatSync, readdirSync, renameSync } from "node:fs";
import { open } from "node:fs/promises";
import { createGunzip } from "node:zlib";
import { Parser } from "tar/core";
import { errnoOf } from "../../../../sdk/errors.ts";
import { allow, below, notA, type Pinned, pin, pinFolder } from "../pinned.ts";
import { type Bounds, createSink, damaged, inflated, type Member, type Sink } from "./sink.ts";
import { readZip } from "./zip.ts";

const kinds: Record<string, Member["kind"]> = {
  ...{ File: "file", OldFile: "file", ContiguousFile: "file" },
  ...{ Directory: "folder", SymbolicLink: "link", Link: "copy" },
};
/** Headers, long names and padding. */
const overheadPerEntry = 8192;

async function readTar(source: AsyncIterable<Buffer>, sink: Sink, most: Bounds): Promise<void> {
  const parser = new Parser({ strict: true });
  let file: ReturnType<Sink["add"]>;
  function drain(): void {
    for (let event = parser.next(); event; event = parser.next()) {
      if (event.type === "entry") {
        const { path, type, size, mode, mtime, linkpath } = event.entry;
        file = sink.add({ path, kind: kinds[type] ?? "other", size, mode, time: mtime, target: linkpath });
      } else if (event.type === "body") file?.write(event.data);
      else if (event.type === "entryEnd") file?.[Symbol.dispose]();
    }
  }
  let length = 0;
  for await (const piece of source) {
    // What is inflated and never written must end too.
    length += piece.length;
    if (length > most.bytes + (most.entries + 2) * overheadPerEntry) throw damaged();
    parser.push(piece);
    drain();
  }
  parser.end();
  drain();
}

interface Unpacking {
  archive: string;
  to: string;
  most: Bounds;
  keys: string[];
}

/** The format is told by its first bytes. */
export async function unpack({ archive, to, most, keys }: Unpacking) {
  const sink = createSink(to, most, keys);
  const file = await open(archive);
  const start = (await file.read(Buffer.alloc(4), 0, 4, 0)).buffer.toString("hex");
  try {
    if (/^504b(0304|0506)/.test(start)) await readZip(file.fd, sink);
    else {
      const bytes = createReadStream(archive);
      await readTar(start.startsWith("1f8b") ? inflated(bytes, createGunzip()) : bytes, sink, most);
    }
  } catch (error) {
    const isFormat = /^(Z_|TAR_|ERR_(OUT_OF_RANGE|BUFFER_))/.test(
      Object(error).tarCode ?? errnoOf(error) ?? "",
    );
    throw isFormat ? damaged() : error;
  } finally {
    await file.close();
  }
  return sink.end();
}

/** Folders are joined, and a file replaces what has its name. With `move` false it only refuses what would not fit. */
function join(from: string, to: Pinned, above: string[], move: boolean): void {
  for (const name of readdirSync(from, "buffer")) {
    const [source, target, path] = [below({ path: from }, name), below(to, name), [...above, String(name)]];
    const isFolder = lstatSync(source).isDirectory();
    using there = pin(target);
    if (there && there.stats.isDirectory() !== isFolder)
      throw notA(isFolder ? "folder" : "file", path, there.stats);
    if (there && isFolder) join(String(source), allow(there, "change"), path, move);
    else if (move) renameSync(source, target);
  }
}

/** True if the project was empty. */
export function moveIn({ from, files }: { from: string; files: string }): boolean {
  using top = allow(pinFolder(files, []), "change");
  const wasEmpty = readdirSync(top.path).length === 0;
  for (const move of [false, true]) join(from, top, [], move);
  return wasEmpty;
}
