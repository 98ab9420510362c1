/** Work on whole trees, by the system's own tools: they follow no link, at any depth, and are off the event loop. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

export const blockBytes = 4096;

/** Holes and further hard links cost a project no quota, and its archive or backup their whole length. Each takes this much. */
export const mostUncountedBytes = 1 << 30;

/** What a file of this size counts as. An empty one costs an inode. */
export const onDisk = (bytes: number): number => Math.max(1, Math.ceil(bytes / blockBytes)) * blockBytes;

export function inUnits(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

async function tool(name: string, args: string[], signal?: AbortSignal) {
  const child = spawn(name, args, {
    ...{ env: { PATH: "/usr/bin:/bin", LC_ALL: "C" }, signal, detached: true },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let denied = false;
  createInterface(child.stderr).on("line", (line) => {
    denied ||= line.endsWith("Permission denied");
  });
  const [printed, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  return { printed, status, denied };
}

/** A command may leave a folder closed to its owner, who is the server. */
export const openUp = (paths: string[], access: "rX" | "rwX") =>
  tool("chmod", ["-R", `u+${access}`, "--", ...paths]);

export async function discard(path: string): Promise<void> {
  const remove = async () => (await tool("rm", ["-rf", "--", path])).status === 0;
  if (await remove()) return;
  await openUp([path], "rwX");
  if (!(await remove())) throw new Error(`${path} could not be removed`);
}

/** What its files would come to if each were read, with holes and every hard link. */
export async function lengthOf(folder: string, signal: AbortSignal): Promise<number> {
  return Number.parseInt((await tool("du", ["-s", "-b", "-l", "--", folder], signal)).printed, 10);
}

/** For each folder, its blocks, or one block for each file if that is more. Nothing if one could not be read whole. */
export async function sizesOf(folders: string[], signal?: AbortSignal): Promise<number[] | undefined> {
  async function count(unit: string, scale: number): Promise<number[]> {
    const { printed, denied } = await tool("du", ["-s", "-0", unit, "--", ...folders], signal);
    const lines = denied ? [] : printed.split("\0").slice(0, -1);
    return lines.map((line) => Number.parseInt(line, 10) * scale);
  }
  const [blocks, files] = await Promise.all([count("-B1", 1), count("--inodes", blockBytes)]);
  if (blocks.length < folders.length || files.length < folders.length) return undefined;
  return blocks.map((bytes, index) => Math.max(bytes, files[index] ?? 0));
}
