import { Buffer, isUtf8 } from "node:buffer";
import { closeSync, constants, fstatSync, openSync, readdirSync, readSync, type Stats } from "node:fs";
import { NucleusError } from "../../sdk/errors.ts";
import { fileLimits, type ReadRange } from "./interface.ts";
import { openFolder, type Place, pathOfDescriptor } from "./locate.ts";

type Kind = Pick<Stats, "isFile" | "isDirectory" | "isSymbolicLink">;

export function typeOf(kind: Kind): "file" | "directory" | "symlink" | "other" {
  if (kind.isFile()) return "file";
  if (kind.isDirectory()) return "directory";
  return kind.isSymbolicLink() ? "symlink" : "other";
}

export function requireExisting({ stats }: Place): Stats {
  if (!stats) throw new NucleusError("not_found", "it does not exist");
  return stats;
}

function requireFile(stats: Stats): Stats {
  if (stats.isFile()) return stats;
  throw new NucleusError(
    "invalid",
    stats.isDirectory() ? "it is a folder" : "it is a FIFO, socket or device",
  );
}

/** Opens only regular files. If something else is swapped in after the first look, the open still cannot block. */
export function withFile<Result>(
  place: Place,
  flags: number,
  use: (descriptor: number, stats: Stats) => Result,
): Result {
  requireFile(requireExisting(place));
  const descriptor = openSync(
    place.entry,
    flags | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY,
  );
  try {
    return use(descriptor, requireFile(fstatSync(descriptor)));
  } finally {
    closeSync(descriptor);
  }
}

export function readBytes(descriptor: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  for (let count = -1; filled < length && count !== 0; filled += count) {
    count = readSync(descriptor, bytes, filled, length - filled, offset + filled);
  }
  return bytes.subarray(0, filled);
}

/** The nearest index from this one on at which a UTF-8 character begins. */
function characterStart(bytes: Buffer, index: number): number {
  let start = Math.min(index, bytes.length);
  while (start < index + 3 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return start;
}

function asText(bytes: Buffer): string {
  if (!isUtf8(bytes))
    throw new NucleusError("invalid", 'it is not UTF-8 text: read it with encoding "base64"');
  return bytes.toString();
}

/** A range of text holds the characters that begin in it, so ranges that touch never split or repeat one. */
export function read(place: Place, { offset, length, encoding }: ReadRange) {
  const { readBytes: most } = fileLimits;
  return withFile(place, constants.O_RDONLY, (descriptor, { size }) => {
    const whole = offset === undefined && length === undefined;
    const from = Math.min(offset ?? 0, size);
    const wanted = Math.min(length ?? (whole ? size : fileLimits.rangeBytes), size - from);
    if (wanted > most) {
      throw new NucleusError(
        "limit",
        `it has ${size} bytes: read at most ${most} at a time, with offset and length`,
      );
    }

    const binary = encoding === "base64";
    const bytes = readBytes(descriptor, from, Math.min(wanted + (binary ? 0 : 3), size - from));
    const end = binary ? bytes.length : characterStart(bytes, wanted);
    const content = binary
      ? { base64: bytes.toString("base64") }
      : { text: asText(bytes.subarray(from === 0 ? 0 : characterStart(bytes, 0), end)) };
    return whole ? content : { ...content, size, next: from + end < size ? from + end : null };
  });
}

export function list(place: Place, after: string, isHidden: (name: string) => boolean) {
  if (!requireExisting(place).isDirectory()) throw new NucleusError("invalid", "it is not a folder");
  const descriptor = openFolder(place.entry);
  try {
    const found = readdirSync(pathOfDescriptor(descriptor), { withFileTypes: true })
      .filter(({ name }) => name > after && !isHidden(name))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const entries = found
      .slice(0, fileLimits.listEntries)
      .map((entry) => ({ name: entry.name, type: typeOf(entry) }));
    return found.length > entries.length ? { entries, next: entries.at(-1)?.name } : { entries };
  } finally {
    closeSync(descriptor);
  }
}
