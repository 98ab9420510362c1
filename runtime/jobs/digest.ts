import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat, readdir, readlink } from "node:fs/promises";

/** Of the names, kinds and contents in a folder. It follows no link, and throws if `folder` is one. */
export async function digestOfFolder(folder: string, signal: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  const add = (kind: string, bytes: Buffer) => hash.update(`${kind} ${bytes.length} `).update(bytes);

  async function walk(path: Buffer): Promise<void> {
    for (const name of (await readdir(path, "buffer")).sort(Buffer.compare)) {
      signal.throwIfAborted();
      const below = Buffer.concat([path, Buffer.from("/"), name]);
      const stats = await lstat(below);
      add("name", name);
      if (stats.isDirectory()) await walk(below);
      else if (stats.isSymbolicLink()) add("link", await readlink(below, "buffer"));
      else {
        hash.update(`file ${stats.size} `);
        for await (const piece of createReadStream(below)) hash.update(piece);
      }
    }
    hash.update("end ");
  }

  if (!(await lstat(folder)).isDirectory()) throw new Error("the workspace is not a folder");
  await walk(Buffer.from(folder));
  return hash.digest("hex");
}
