/** Reads a zip by its central directory, which alone says what is a link or may be executed. */
import { isUtf8 } from "node:buffer";
import { createReadStream, fstatSync, readSync } from "node:fs";
import { crc32, createInflateRaw, inflateRawSync } from "node:zlib";
import { Refusal } from "../../refusal.ts";
import { quoted } from "../pinned.ts";
import { damaged, inflated, type Sink } from "./sink.ts";

const [endMark, end64Mark, locatorMark, entryMark, localMark] = [
  0x06054b50, 0x06064b50, 0x07064b50, 0x02014b50, 0x04034b50,
];
const [zip64Field, timeField, unicodePathField] = [0x0001, 0x5455, 0x7075];
const [stored, deflated] = [0, 8];
const inZip64 = 0xffffffff;
const smallBytes = 1 << 20;

/** The upper half of the code page that a name without a mark is in. */
const cp437 =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";

function fieldsOf(extra: Buffer): Map<number, Buffer> {
  const fields = new Map<number, Buffer>();
  for (let at = 0; at + 4 <= extra.length; at += 4 + extra.readUInt16LE(at + 2))
    fields.set(extra.readUInt16LE(at), extra.subarray(at + 4, at + 4 + extra.readUInt16LE(at + 2)));
  return fields;
}

/** macOS writes UTF-8 and does not say so. Windows writes its own code page, and PowerShell backslashes. */
function nameOf(bytes: Buffer, unicode?: Buffer): string {
  const best = unicode && unicode.readUInt32LE(1) === crc32(bytes) ? unicode.subarray(5) : bytes;
  const decoded = () => [...best].map((byte) => cp437[byte - 128] ?? String.fromCharCode(byte)).join("");
  return (isUtf8(best) ? String(best) : decoded()).replaceAll("\\", "/").replace(/^[a-z]:\//i, "/");
}

function timeOf(stamp: number, exact?: Buffer): Date {
  if (exact && exact.length >= 5) return new Date(exact.readInt32LE(1) * 1000);
  const bits = (from: number, count: number) => (stamp >>> from) & (2 ** count - 1);
  return new Date(1980 + bits(25, 7), bits(21, 4) - 1, bits(16, 5), bits(11, 5), bits(5, 6), bits(0, 5) * 2);
}

export async function readZip(descriptor: number, sink: Sink): Promise<void> {
  const { size: length } = fstatSync(descriptor);
  function read(at: number, count: number, mark?: number): Buffer {
    if (at < 0 || at + count > length) throw damaged();
    const bytes = Buffer.alloc(count);
    readSync(descriptor, bytes, 0, count, at);
    if (mark !== undefined && bytes.readUInt32LE(0) !== mark) throw damaged();
    return bytes;
  }

  function directory(): { at: number; count: number } {
    const from = Math.max(0, length - 22 - 0xffff);
    const tail = read(from, length - from);
    const found = tail.lastIndexOf("PK\x05\x06", -22, "latin1");
    const end = read(found < 0 ? -1 : from + found, 22, endMark);
    const locator = from + found >= 20 ? read(from + found - 20, 20) : undefined;
    if (locator?.readUInt32LE(0) !== locatorMark)
      return { at: end.readUInt32LE(16), count: end.readUInt16LE(10) };
    const end64 = read(Number(locator.readBigUInt64LE(8)), 56, end64Mark);
    return { at: Number(end64.readBigUInt64LE(48)), count: Number(end64.readBigUInt64LE(32)) };
  }

  function contentAt(start: number, packed: number, size: number, method: number) {
    // A stream costs more to set up than a small file does to inflate.
    if (packed <= smallBytes && (size <= smallBytes || packed === 0)) {
      const bytes = read(start, packed);
      return [
        method === stored || packed === 0 ? bytes : inflateRawSync(bytes, { maxOutputLength: size + 1 }),
      ];
    }
    const source = createReadStream("", { fd: descriptor, start, end: start + packed - 1, autoClose: false });
    return method === stored ? source : inflated(source, createInflateRaw());
  }

  let { at, count } = directory();
  for (let allPacked = 0; count > 0; count--) {
    const head = read(at, 46, entryMark);
    const [nameLength, extraLength] = [head.readUInt16LE(28), head.readUInt16LE(30)];
    const fields = fieldsOf(read(at + 46 + nameLength, extraLength));
    const path = nameOf(read(at + 46, nameLength), fields.get(unicodePathField));
    at += 46 + nameLength + extraLength + head.readUInt16LE(32);

    let widened = 0;
    const [size = 0, packed = 0, offset = 0] = [24, 20, 42].map((place) => {
      const value = head.readUInt32LE(place);
      return value === inZip64
        ? Number(fields.get(zip64Field)?.readBigUInt64LE(8 * widened++) ?? value)
        : value;
    });
    // Entries that share their bytes would have them inflated over and over.
    allPacked += packed;
    if (allPacked > length) throw damaged();

    const [method, mode] = [head.readUInt16LE(10), head.readUInt32LE(38) >>> 16];
    const type = mode & 0o170000;
    const isFolder = path.endsWith("/") || type === 0o040000;
    const kind = type === 0o120000 ? "link" : isFolder ? "folder" : "file";
    using file = sink.add({
      path,
      kind,
      size,
      mode,
      time: timeOf(head.readUInt32LE(12), fields.get(timeField)),
    });
    if (!file) continue;
    if (head.readUInt16LE(8) & 1)
      throw new Refusal("invalid", `${quoted(path)} is encrypted. Make the zip without a password.`);
    if (method !== stored && method !== deflated)
      throw new Refusal(
        "invalid",
        `${quoted(path)} is packed by method ${method}. Use Deflate, or a tar.gz.`,
      );

    const local = read(offset, 30, localMark);
    const start = offset + 30 + local.readUInt16LE(26) + local.readUInt16LE(28);
    let [sum, left] = [0, size];
    for await (const piece of contentAt(start, packed, size, method)) {
      left -= piece.length;
      if (left < 0) throw damaged();
      sum = crc32(piece, sum);
      file.write(piece);
    }
    if (left > 0 || sum !== head.readUInt32LE(16)) throw damaged();
  }
}
