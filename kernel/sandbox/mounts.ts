/** A sandbox's view of the disk, as arguments for bubblewrap. */
import { closeSync, lstatSync, openSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { pathCovers } from "../../sdk/targets/path.ts";

export interface Mount {
  /** A real path: if a link has since been put anywhere along it, the sandbox does not start. */
  source: string;
  at: string;
  write?: boolean;
  /** Host folders that must look empty if they lie inside it. */
  hide?: readonly string[];
}

const systemFolders = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
const systemFiles = ["/etc/ld.so.cache", "/etc/alternatives"];
const networkFiles = [
  "/etc/resolv.conf",
  "/etc/hosts",
  "/etc/nsswitch.conf",
  "/etc/ssl/certs",
  "/etc/pki/tls/certs",
];
const scratchBytes = String(64 << 20);
const O_PATH = 0o10000000;

const readOnly = (paths: string[]) => paths.flatMap((path) => ["--ro-bind-try", path, path]);

/** Only folders that exist are masked, so that no mount point is ever left on the host. */
function masks(source: string, at: string, hidden: readonly string[]): string[] {
  const inside = [...new Set(hidden)].filter(
    (path) =>
      path !== source &&
      (source === "/" || pathCovers(source, path)) &&
      statSync(path, { throwIfNoEntry: false })?.isDirectory(),
  );
  return inside
    .filter((path) => !inside.some((outer) => outer !== path && pathCovers(outer, path)))
    .map((path) => join(at, relative(source, path)));
}

/** Node and the folders of its libraries. Not its whole prefix, which may be `~` or `~/.local`. */
function nodeFiles(): string[] {
  const mapped = readFileSync("/proc/self/maps", "utf8").match(/\/.*\.so[.\d]*$/gm) ?? [];
  const needed = new Set([process.execPath, ...mapped.map((library) => dirname(library))]);
  return [...needed].filter((path) => !systemFolders.some((folder) => pathCovers(folder, path)));
}

/** What every sandbox sees. `hidden` are the user's folders, in case one lies under `/usr`, as in many containers. */
export function systemView(hidden: readonly string[]): { first: string[]; last: string[] } {
  const folders = systemFolders.flatMap((path) => {
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found) return [];
    return found.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
  });
  const needed = (path: string) => /^\/usr\/(s?bin|lib(32|64|exec)?(\/[^/]+-linux-[^/]+)?)$/.test(path);
  const masked = masks(
    "/usr",
    "/usr",
    hidden.filter((path) => !needed(path) && !pathCovers(path, process.execPath)),
  );
  return {
    first: [
      ...folders,
      ...masked.flatMap((path) => ["--tmpfs", path]),
      ...readOnly(systemFiles),
      ...["--proc", "/proc", "--dev", "/dev"],
      ...["/tmp", "/dev/shm"].flatMap((path) => ["--size", scratchBytes, "--tmpfs", path]),
      ...readOnly(nodeFiles()),
    ],
    // Each of these is otherwise writable: /proc/sys by root, and the rest as large tmpfs.
    last: [...masked, "/proc", "/dev", "/"].flatMap((path) => ["--remount-ro", path]),
  };
}

export const networkView = (): string[] => ["--share-net", ...readOnly(networkFiles)];

/** Bubblewrap checks that what it mounted is this very file, so a swap after this is caught as well. */
export function pin({ source }: Mount): number {
  const descriptor = openSync(source, O_PATH);
  if (readlinkSync(`/proc/self/fd/${descriptor}`) === source) return descriptor;
  closeSync(descriptor);
  throw new Error(`${source} has been moved, or replaced by a link`);
}

export function mountArguments({ source, at, write, hide = [] }: Mount, descriptor: number): string[] {
  const masked = masks(source, at, hide).flatMap((path) => ["--tmpfs", path, "--remount-ro", path]);
  return [write ? "--bind-fd" : "--ro-bind-fd", String(descriptor), at, ...masked];
}
