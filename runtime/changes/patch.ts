/** Changes as a patch that `git apply` takes. */
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { formatPatch, OMIT_HEADERS, type StructuredPatch, structuredPatch } from "diff";
import type { Camera, Change, Entry } from "./snapshot.ts";

const maxPatchLength = 64 << 20;
/** Finding the shortest diff takes time that grows with the square of this. */
const maxEditLength = 2000;

function compared(before: string, after: string): StructuredPatch {
  const compare = (from: string, to: string) =>
    structuredPatch("", "", from, to, undefined, undefined, { context: 3, maxEditLength });
  const marked = (mark: string, text: string) => [
    ...(text ? text.replace(/\n$/, "").split("\n") : []).map((line) => mark + line),
    ...(text && !text.endsWith("\n") ? ["\\ No newline at end of file"] : []),
  ];
  const count = (lines: string[]) => lines.filter((line) => !line.startsWith("\\")).length;
  const shortest = compare(before, after);
  if (shortest) return shortest;
  const [removed, added] = [marked("-", before), marked("+", after)];
  const whole = {
    oldStart: 1,
    oldLines: count(removed),
    newStart: 1,
    newLines: count(added),
    lines: [...removed, ...added],
  };
  return { oldFileName: "", newFileName: "", oldHeader: undefined, newHeader: undefined, hunks: [whole] };
}

export function hunksOf(before: string, after: string): string {
  const patch = compared(before, after);
  return patch.hunks.length > 0 ? formatPatch(patch, OMIT_HEADERS) : "";
}

const base85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/** Git's form: deflated, in lines of up to 52 bytes, each led by a letter for its length. */
function binaryLiteral(bytes: Buffer): string {
  const packed = deflateSync(bytes);
  let text = `literal ${bytes.length}\n`;
  for (let at = 0; at < packed.length; at += 52) {
    const part = packed.subarray(at, at + 52);
    const padded = Buffer.concat([part], Math.ceil(part.length / 4) * 4);
    text += base85[9 + part.length];
    for (let word = 0; word < padded.length; word += 4)
      for (let power = 4; power >= 0; power--)
        text += base85[Math.floor(padded.readUInt32BE(word) / 85 ** power) % 85];
    text += "\n";
  }
  return `${text}\n`;
}

const blobId = (bytes?: Buffer) =>
  bytes ? hash("sha1", Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes])) : "0".repeat(40);
const gitMode = (entry?: Entry) =>
  entry && (entry.kind === "link" ? "120000" : entry.mode & 0o100 ? "100755" : "100644");

function patchFor({ path, before, after }: Change, old?: Buffer, fresh?: Buffer): string {
  const [oldMode, newMode] = [gitMode(before), gitMode(after)];
  if (before?.digest === after?.digest && oldMode === newMode) return "";
  const isText = [old, fresh].every((bytes) => !bytes || (isUtf8(bytes) && !bytes.includes(0)));
  const patch: StructuredPatch = {
    ...(isText ? compared(String(old ?? ""), String(fresh ?? "")) : compared("", "")),
    ...(oldMode !== newMode && { oldMode, newMode }),
    isGit: true,
    isCreate: !before,
    isDelete: !after,
    oldFileName: before ? `a/${path}` : "/dev/null",
    newFileName: after ? `b/${path}` : "/dev/null",
  };
  if (isText || before?.digest === after?.digest) return formatPatch(patch);
  const index = `index ${blobId(old)}..${blobId(fresh)}`;
  return `${formatPatch(patch)}${index}\nGIT binary patch\n${binaryLiteral(fresh ?? Buffer.alloc(0))}`;
}

/** `omitted` were too large to keep, or to fit. */
export function patchOf(
  changes: Change[],
  { contentOf }: Pick<Camera, "contentOf">,
): { patch: string; omitted: string[] } {
  let patch = "";
  const omitted: string[] = [];
  for (const { path, ...sides } of changes) {
    const [before, after] = [sides.before, sides.after].map((entry) =>
      entry?.kind === "folder" ? undefined : entry,
    );
    const [old, fresh] = [before && contentOf(before), after && contentOf(after)];
    if ((before && !old) || (after && !fresh) || ((before || after) && patch.length > maxPatchLength))
      omitted.push(path);
    else if (before && after && before.kind !== after.kind)
      patch += patchFor({ path, before }, old) + patchFor({ path, after }, undefined, fresh);
    else if (before || after) patch += patchFor({ path, before, after }, old, fresh);
  }
  return { patch, omitted };
}
