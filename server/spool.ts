/** A response that a chore writes to a file, so that its size costs the server's event loop and memory nothing. */
import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";

/** `write` is given a path for another process. The file has no name, so not even a kill leaves it behind. */
export async function spooled(
  folder: string,
  headers: Record<string, string>,
  write: (file: string) => Promise<unknown>,
): Promise<Response> {
  const name = join(folder, `spool-${randomUUID()}`);
  const handle = await open(name, "wx+", 0o600);
  try {
    await unlink(name);
    await write(`/proc/${process.pid}/fd/${handle.fd}`);
    const { size } = await handle.stat();
    const body = Readable.toWeb(handle.createReadStream({ start: 0 })) as ReadableStream;
    return new Response(body, { headers: { ...headers, "Content-Length": String(size) } });
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** In the chore. If the server has died, that path may by now be another process's file. */
export async function openSpool(file: string): Promise<FileHandle> {
  const handle = await open(file, "r+");
  const stats = await handle.stat();
  if (stats.isFile() && stats.nlink === 0 && stats.size === 0) return handle;
  throw new Error("the response's file has gone");
}
