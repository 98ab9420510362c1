/** Where an archive's entries go: a folder that nobody else sees, and in which there is never a link. */
import { closeSync, futimesSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { counted } from "../../../text.ts";
import { Refusal } from "../../refusal.ts";
import { blockBytes, inUnits, onDisk } from "../disk.ts";
import { quoted, segmentsOf } from "../pinned.ts";

export interface Member {
  path: string;
  kind: "file" | "folder" | "link" | "other";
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

export type Sink = ReturnType<typeof createSink>;

export function createSink(top: string, most: Bounds) {
  const made = new Map<string, "file" | "folder">();
  const total = { files: 0, bytes: 0, onDisk: 0 };
  let members = 0;

  function requireFew(count: number): void {
    if (count > most.entries)
      throw new Refusal(
        "too_large",
        `an archive may have at most ${counted(most.entries, "file")}, with its folders.`,
      );
  }

  function admit(path: string, kind: "file" | "folder", bytes: number): string {
    if (made.has(path) && (kind === "folder" || made.get(path) === "folder"))
      throw new Refusal("invalid", `the archive has ${quoted(path)} as both a file and a folder.`);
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

  mkdirSync(top);
  return {
    total,
    /** Gives a file to write its content to, if that is wanted. */
    add({ path, kind, size, mode = 0, time }: Member) {
      const segments = segmentsOf(path.replace(/^[a-z]:\//i, "/"));
      // Twice as many, since macOS adds one of its own for each, and those are left out.
      requireFew(++members / 2);
      if (segments[0] === "__MACOSX") return undefined;
      if (kind === "link" || kind === "other")
        throw new Refusal(
          "invalid",
          `${quoted(path)} is ${kind === "link" ? "a link" : "a special file"}, and only files and folders are unpacked. Leave it out, or pack with tar --dereference --hard-dereference.`,
        );
      if (kind === "folder") return void addFolder(segments);
      if (segments.length === 0) throw damaged();
      addFolder(segments.slice(0, -1));
      const descriptor = openSync(
        admit(segments.join("/"), "file", onDisk(size)),
        "w",
        mode & 0o100 ? 0o777 : 0o666,
      );
      total.files++;
      total.bytes += size;
      return {
        write: (piece: Uint8Array) => writeFileSync(descriptor, piece),
        [Symbol.dispose]() {
          // Build tools go by these.
          if (time && time.getTime() > 0) futimesSync(descriptor, time, time);
          closeSync(descriptor);
        },
      };
    },
  };
}
