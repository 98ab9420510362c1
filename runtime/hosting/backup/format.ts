/**
 * A backup, version 1, is a tar.gz: `manifest.json`, the state folder below `state/` with each folder before what is in
 * it, and `end.json`, whose digest covers all before it.
 */
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { entries, type ReadEntry, WriteEntry, type WriteEntryData } from "tar";
import * as z from "zod";
import { errnoOf, messageOf } from "../../../sdk/errors.ts";
import { Refused } from "../../errors.ts";
import { shown } from "../../places.ts";

const format = "nucleus-backup";
const manifestSchema = z.object({ created: z.string(), release: z.string() });
export type Manifest = z.infer<typeof manifestSchema>;

export interface Item {
  /** Below the state folder. A name need not be UTF-8, so this and `link` have one character for each byte. */
  path: string;
  type: "File" | "Directory" | "SymbolicLink";
  mode: number;
  mtime: Date;
  size: number;
  link?: string;
  /** To be read before the next item. */
  body?: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

export const bytesOf = (path: string): Buffer => Buffer.from(path, "latin1");

/** What a tar header cannot hold as text goes below `hex/`, with its link in hex too. */
function namesInTar({ path, link }: Item): Pick<WriteEntryData, "path" | "linkpath"> {
  const isText = (name = "") => isUtf8(bytesOf(name)) && !/[\p{Cc}\ufeff]/u.test(bytesOf(name).toString());
  const [folder, encoding] =
    isText(path) && isText(link) ? (["state", "utf8"] as const) : (["hex", "hex"] as const);
  return {
    path: `${folder}/${bytesOf(path).toString(encoding)}`,
    linkpath: link && bytesOf(link).toString(encoding),
  };
}

function namesOf({ path, linkpath }: ReadEntry): Pick<Item, "path" | "link"> {
  const [, folder, rest = ""] = /^(state|hex)\/(.+?)\/?$/s.exec(path) ?? [];
  if (!folder) throw new Error("it has an entry outside the state folder");
  const decoded = (name: string) => Buffer.from(name, folder === "hex" ? "hex" : "utf8").toString("latin1");
  return { path: decoded(rest), link: linkpath && decoded(linkpath) };
}

function createDigest() {
  const hash = createHash("sha256");
  return {
    begin: ({ path, type, mode, size, link }: Item) =>
      hash.update(JSON.stringify([path, type, mode, size, link])),
    async *passing(body: Item["body"] = []): AsyncGenerator<Uint8Array> {
      for await (const piece of body) {
        hash.update(piece);
        yield piece;
      }
    },
    end: (manifest: string) => JSON.stringify({ sha256: hash.update(manifest).digest("hex") }),
  };
}

const blockBytes = 512;
const paddingAfter = (size: number) => Buffer.alloc((blockBytes - (size % blockBytes)) % blockBytes);

function note(path: string, text: string): Uint8Array[] {
  const body = Buffer.from(text);
  return [
    ...new WriteEntry({ path, mode: 0o600, mtime: new Date() }, body).encode(),
    body,
    paddingAfter(body.length),
  ];
}

/** Gives the tar, which is not compressed yet. */
export async function* packed(about: Manifest, items: AsyncIterable<Item>): AsyncGenerator<Uint8Array> {
  const [manifest, digest] = [JSON.stringify({ format, v: 1, ...about }), createDigest()];
  yield* note("manifest.json", manifest);
  for await (const item of items) {
    const { type, mode, mtime, size } = item;
    digest.begin(item);
    yield* new WriteEntry({ ...namesInTar(item), type, mode, mtime, size }).encode();
    yield* digest.passing(item.body);
    yield paddingAfter(size);
  }
  yield* note("end.json", digest.end(manifest));
  yield Buffer.alloc(2 * blockBytes);
}

function manifestIn(text: string, file: string): Manifest {
  const value = Object(JSON.parse(text));
  if (value.format !== format) throw new Error("its manifest is another program's");
  if (value.v !== 1)
    throw new Refused(`${shown(file)} has format version ${Number(value.v)}. Use a later Nucleus.`);
  return manifestSchema.parse(value);
}

const itemType = z.enum(
  ["File", "Directory", "SymbolicLink"],
  "it has an entry of a kind that no backup has",
);

/** Nothing that `take` is given can be believed until this has returned. Throws `Refused` for a file that is not whole. */
export async function unpack(
  file: string,
  take: (item: Item) => Promise<void>,
  { signal, onRead }: { signal: AbortSignal; onRead(bytes: number): void },
): Promise<Manifest> {
  const source = createReadStream(file, { signal });
  const tar = pipeline(source, createGunzip({ chunkSize: 256 << 10 }), () => {});
  async function* pieces(): AsyncGenerator<Uint8Array> {
    for await (const piece of tar.iterator({ destroyOnReturn: false })) {
      onRead(source.bytesRead);
      yield piece;
    }
  }
  const noteIn = async (entry: ReadEntry) => (entry.size < 4096 ? entry.text() : "");
  const digest = createDigest();
  let [text, end] = ["", ""];
  let manifest: Manifest | undefined;
  try {
    for await (const entry of entries(pieces(), { strict: true })) {
      if (end) throw new Error("it goes on past its end");
      if (!manifest) {
        if (entry.path !== "manifest.json") throw new Error("it has no manifest");
        text = await noteIn(entry);
        manifest = manifestIn(text, file);
      } else if (entry.path === "end.json") end = await noteIn(entry);
      else {
        const { mode = 0, mtime = new Date(), size } = entry;
        const item = { ...namesOf(entry), type: itemType.parse(entry.type), mode, mtime, size };
        digest.begin(item);
        await take({ ...item, body: digest.passing(size > 0 ? entry.body : []) });
      }
    }
    // Only at its very end does gzip check itself.
    for await (const _ of pieces());
    if (!manifest || end !== digest.end(text)) throw new Error(end ? "its digest differs" : "it ends early");
    return manifest;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof Refused || (errnoOf(error) && Object(error).syscall)) throw error;
    const what = manifest ? "is damaged or cut short" : "is not a backup of Nucleus";
    const why = error instanceof z.ZodError ? error.issues[0]?.message : messageOf(error);
    throw new Refused(`${shown(file)} ${what} (${why}).`);
  } finally {
    tar.destroy();
    source.destroy();
  }
}
