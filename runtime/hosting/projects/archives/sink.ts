/** Where an archive's entries go: a folder that nobody else sees, and which has no link until all else is written. */
import {
  closeSync,
  copyFileSync,
  futimesSync,
  mkdirSync,
  openSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { pipeline, type Readable, type Transform } from "node:stream";
import { counted } from "../../../text.ts";
import { refusingKeys } from "../../keys.ts";
import { Refusal } from "../../refusal.ts";
import { blockBytes, inUnits, onDisk } from "../disk.ts";
import { quoted, segmentsOf } from "../pinned.ts";

export interface Member {
  path: string;
  /** A hard link is unpacked as a copy. */
  kind: "file" | "folder" | "link" | "copy" | "other";
  /** Of a link or a copy. A link without one has it as its content. */
  target?: string;
  /** The reader gives no more than this. */
  size: number;
  mode?: number;
  time?: Date;
}

export interface Bounds {
  bytes: number;
  entries: number;
}

export const damaged = () =>
  new Refusal(
    "invalid",
    "this is not a zip, tar or tar.gz, or it is damaged or cut short. Nothing was unpacked.",
  );

/** `compose` stops listening once all is written, which can be before zlib finds that the end is missing. */
export const inflated = (source: Readable, zlib: Transform): Readable => pipeline(source, zlib, () => {});

type Made = "file" | "folder" | "link";

/** Linux takes no longer one. */
const mostTargetBytes = 4095;

export type Sink = ReturnType<typeof createSink>;

export function createSink(top: string, most: Bounds, keys: string[]) {
  const made = new Map<string, Made>();
  const links = new Map<string, Uint8Array[]>();
  const total = { files: 0, bytes: 0, onDisk: 0 };
  let members = 0;

  function requireFew(count: number): void {
    if (count > most.entries)
      throw new Refusal(
        "too_large",
        `an archive may have at most ${counted(most.entries, "file")}, with its folders.`,
      );
  }

  function admit(path: string, kind: Made, bytes: number): string {
    const earlier = made.get(path) ?? kind;
    if (earlier !== kind)
      throw new Refusal("invalid", `the archive has ${quoted(path)} as both a ${earlier} and a ${kind}.`);
    requireFew(made.set(path, kind).size);
    total.onDisk += bytes;
    if (total.onDisk > most.bytes)
      throw new Refusal(
        "quota",
        `unpacked, this is more than the ${inUnits(most.bytes)} left of the project's quota.`,
      );
    return join(top, path);
  }

  function addFolder(segments: string[]): void {
    const path = segments.join("/");
    if (path === "" || made.get(path) === "folder") return;
    addFolder(segments.slice(0, -1));
    mkdirSync(admit(path, "folder", blockBytes));
  }

  function admitFile(path: string, size: number): string {
    total.files++;
    total.bytes += size;
    return admit(path, "file", onDisk(size));
  }

  function addCopy(path: string, target = ""): void {
    const original = segmentsOf(target).join("/");
    if (made.get(original) === "link") return void addLink(path, 0, links.get(original)?.slice());
    if (made.get(original) !== "file")
      throw new Refusal("invalid", `${quoted(path)} is a hard link to a file that is not in the archive.`);
    copyFileSync(join(top, original), admitFile(path, statSync(join(top, original)).size));
  }

  /** It may lead anywhere, as one that git or an agent makes may: nothing that serves or backs up a project follows it. */
  function addLink(path: string, size: number, pieces: Uint8Array[] = []) {
    if (size > mostTargetBytes) throw damaged();
    admit(path, "link", blockBytes);
    links.set(path, pieces);
    total.files++;
    return { write: (piece: Uint8Array) => void pieces.push(Buffer.from(piece)), [Symbol.dispose]() {} };
  }

  mkdirSync(top);
  return {
    end() {
      for (const [path, pieces] of links) {
        const target = Buffer.concat(pieces);
        if (target.length === 0 || target.length > mostTargetBytes || target.includes(0)) throw damaged();
        symlinkSync(target, join(top, path));
      }
      return total;
    },
    /** Gives a file to write its content to, if that is wanted. */
    add({ path, kind, size, mode = 0, time, target }: Member) {
      const segments = segmentsOf(path);
      // Twice as many, since macOS adds one of its own for each, and those are left out.
      requireFew(++members / 2);
      if (segments[0] === "__MACOSX") return undefined;
      if (kind === "other")
        throw new Refusal(
          "invalid",
          `${quoted(path)} is a special file, and only files, folders and links are unpacked. Leave it out.`,
        );
      if (kind === "folder") return void addFolder(segments);
      if (segments.length === 0) throw damaged();
      addFolder(segments.slice(0, -1));
      const name = segments.join("/");
      if (kind === "copy") return void addCopy(name, target);
      if (kind === "link") return addLink(name, size, [Buffer.from(target ?? "")]);
      const descriptor = openSync(admitFile(name, size), "w", mode & 0o100 ? 0o777 : 0o666);
      const check = refusingKeys(keys, quoted(name));
      return {
        write(piece: Uint8Array): void {
          check(piece);
          writeFileSync(descriptor, piece);
        },
        [Symbol.dispose]() {
          // Build tools go by these.
          if (time && time.getTime() > 0) futimesSync(descriptor, time, time);
          closeSync(descriptor);
        },
      };
    },
  };
}
