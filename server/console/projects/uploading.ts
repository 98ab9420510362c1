/** Sends what a person has picked into a project. */
import { Zip, ZipPassThrough } from "fflate";
import { path, upload } from "../api.ts";

export interface Picked {
  file: File;
  /** Where it goes in the project. */
  to: string;
}

interface Sending {
  signal: AbortSignal;
  /** From 0 to 1. */
  onProgress(part: number): void;
}

const batchLimits = { bytes: 16 << 20, files: 2000 };

/** Small files travel together, since a request for each would soon pass the limit on their rate. */
function batchesOf(picked: Picked[]): Picked[][] {
  const batches: Picked[][] = [];
  let bytes = 0;
  for (const one of picked) {
    const batch = batches.at(-1);
    bytes += one.file.size;
    if (batch && bytes <= batchLimits.bytes && batch.length < batchLimits.files) batch.push(one);
    else {
      batches.push([one]);
      bytes = one.file.size;
    }
  }
  return batches;
}

async function zipped(batch: Picked[], signal: AbortSignal): Promise<Blob> {
  const parts: BlobPart[] = [];
  const zip = new Zip((error, part) => {
    if (error) throw error;
    parts.push(part as Uint8Array<ArrayBuffer>);
  });
  for (const { file, to } of batch) {
    signal.throwIfAborted();
    const content = await file.arrayBuffer().catch(() => {
      throw new Error(`${to} cannot be read. It may have changed since you picked it: pick it again.`);
    });
    const entry = new ZipPassThrough(to);
    zip.add(entry);
    entry.push(new Uint8Array(content), true);
  }
  zip.end();
  return new Blob(parts);
}

export const sendArchive = (project: string, archive: Blob, { signal, onProgress }: Sending): Promise<void> =>
  upload("POST", path`/projects/${project}/archive`, archive, {
    signal,
    onSent: (bytes) => onProgress(bytes / Math.max(archive.size, 1)),
  });

export const sizeOf = (picked: Picked[]): number => picked.reduce((sum, { file }) => sum + file.size, 0);

export async function sendFiles(project: string, picked: Picked[], { signal, onProgress }: Sending) {
  const total = Math.max(sizeOf(picked), 1);
  let [doneBytes, doneFiles] = [0, 0];
  for (const batch of batchesOf(picked)) {
    const [first, size] = [batch[0] as Picked, sizeOf(batch)];
    const onSent = (bytes: number) => onProgress((doneBytes + bytes) / total);
    try {
      if (batch.length > 1)
        await sendArchive(project, await zipped(batch, signal), {
          signal,
          onProgress: (part) => onSent(part * size),
        });
      else
        await upload("PUT", path`/projects/${project}/file?path=${first.to}`, first.file, { signal, onSent });
    } catch (error) {
      if (doneFiles === 0 || !(error instanceof Error)) throw error;
      throw new Error(
        `${error.message}\nBefore that, ${doneFiles} of the ${picked.length} files had arrived.`,
      );
    }
    [doneBytes, doneFiles] = [doneBytes + size, doneFiles + batch.length];
  }
}
