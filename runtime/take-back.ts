/** Undoes the half of a change that a files service was killed in. It follows no link, and spares what has changed since. */
import { closeSync, constants, ftruncateSync, openSync, rmdirSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { type Reached, throughDescriptor, walk } from "../kernel/sandbox/command/walk.ts";
import { draftName, type Note, noteSchema } from "../services/files/interface.ts";
import { contains } from "./places.ts";

/** What changed later than this after the note is somebody else's work. */
const ownWorkMs = 10_000;
/** Linux looks for a fatal signal between pages, so that is where a write is cut. */
const pageBytes = 4096;

function cutTo(size: number, { pin }: Reached): void {
  using opened = new DisposableStack();
  const path = throughDescriptor(opened.adopt(pin(), closeSync));
  ftruncateSync(opened.adopt(openSync(path, constants.O_WRONLY), closeSync), size);
}

function undo(note: Note, reached: Reached, root: string): void {
  const { entry, stats, path } = reached;
  if (note.made === "draft") {
    if (draftName.test(basename(path))) unlinkSync(entry);
  } else if (stats.mtimeMs > note.at + ownWorkMs) return;
  else if (note.made === "tail") {
    const isCut = stats.size > note.from && stats.size < note.to && stats.size % pageBytes === 0;
    if (isCut && stats.isFile() && stats.ino === note.inode && stats.nlink === 1) cutTo(note.from, reached);
  } else if (walk(join(root, note.source), (source) => source.complete && source.stats.ino === note.inode)) {
    if (stats.isDirectory()) rmdirSync(entry);
    else if (stats.isFile() && stats.size === 0) unlinkSync(entry);
  }
}

/** `text` is what the service last wrote to its note. Throws if that is malformed, or the host refuses. */
export function takeBack(text: string, { root, hide }: { root: string; hide: string[] }): void {
  const [line] = text.split("\n", 1);
  if (!line) return;
  const note = noteSchema.parse(JSON.parse(line));
  const path = join(root, note.path);
  if (path === root || !contains(root, path) || hide.some((hidden) => contains(hidden, path))) return;
  walk(path, (reached) => reached.complete && undo(note, reached, root));
}
