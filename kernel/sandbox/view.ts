/** A sandbox's view of the disk, as options for bubblewrap and the descriptors that they name. */
import { closeSync, lstatSync, openSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { contains } from "../../sdk/targets/path.ts";

export interface Mount {
  /** A real path: if a link has since been put anywhere along it, the sandbox does not start. */
  source: string;
  at: string;
  write?: boolean;
  /** Host folders that must look empty if they lie inside it. */
  hide?: readonly string[];
}

export const O_PATH = 0o10000000;
export const firstViewDescriptor = 7;

const systemFolders = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
const systemFiles = ["/etc/ld.so.cache", "/etc/alternatives"];
const networkFiles = ["/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"];
/** Public certificates, with the folders that their links lead to on Fedora and Arch. */
const authorityFiles = [
  ...["/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem"],
  ...["/etc/pki/ca-trust/extracted", "/etc/ca-certificates/extracted"],
];
/** A project may be anywhere under /usr, but hiding one of these would break every program. */
const neverHidden = /^\/usr(\/local)?(\/(s?bin|share|include|lib(32|64|exec)?(\/[^/]+-linux-[^/]+)?))?$/;

export const isSystemPath = (path: string): boolean => systemFolders.some((folder) => contains(folder, path));

const readOnly = (paths: string[]) => paths.flatMap((path) => ["--ro-bind-try", path, path]);

/** Node and the folders of its libraries. Not its whole prefix, which may be `~` or `~/.local`. */
export function nodeFiles(): string[] {
  const mapped = readFileSync("/proc/self/maps", "utf8").match(/\/.*\.so[.\d]*$/gm) ?? [];
  return [...new Set([process.execPath, ...mapped.map((library) => dirname(library))])].filter(
    (path) => !isSystemPath(path),
  );
}

/** Only folders that exist are masked, so that no mount point is ever left on the host. */
function foldersInside(source: string, hidden: readonly string[]): string[] {
  const inside = [...new Set(hidden)].filter(
    (path) =>
      path !== source && contains(source, path) && statSync(path, { throwIfNoEntry: false })?.isDirectory(),
  );
  return inside.filter((path) => !inside.some((outer) => outer !== path && contains(outer, path)));
}

export type View = ReturnType<typeof createView>;

export function createView() {
  const options: string[] = [];
  const descriptors: number[] = [];
  // Each of these is otherwise writable: /proc/sys by root, and the rest as large tmpfs.
  const readOnlyAtEnd = new Set(["/proc", "/dev"]);

  /** The view now owns the descriptor. Gives its number in bubblewrap. */
  const pass = (descriptor: number) => String(firstViewDescriptor + descriptors.push(descriptor) - 1);

  /** Bubblewrap checks that what it mounted is this very file, so a later swap is caught as well. */
  function bind(descriptor: number, at: string, write = false): void {
    options.push(write ? "--bind-fd" : "--ro-bind-fd", pass(descriptor), at);
    readOnlyAtEnd.delete(at);
  }

  /** It becomes read-only at the end, so that mounts can still be made inside it. */
  function emptyFolder(at: string): void {
    options.push("--tmpfs", at);
    readOnlyAtEnd.add(at);
  }

  return {
    descriptors,
    pass,
    bind,
    emptyFolder,
    add: (...more: string[]): void => void options.push(...more),
    mount({ source, at, write, hide = [] }: Mount): void {
      const descriptor = openSync(source, O_PATH);
      bind(descriptor, at, write);
      if (readlinkSync(`/proc/self/fd/${descriptor}`) !== source) {
        throw new Error(`${source} has been moved, or replaced by a link`);
      }
      for (const path of foldersInside(source, hide)) emptyFolder(join(at, relative(source, path)));
    },
    readOnlyRoot: (): void => void readOnlyAtEnd.add("/"),
    options: (): string[] => [...options, ...[...readOnlyAtEnd].flatMap((path) => ["--remount-ro", path])],
    close(): void {
      for (const descriptor of descriptors.splice(0)) closeSync(descriptor);
    },
  };
}

export type System = ReturnType<typeof examineSystem>;

/** The parts that views are made of. `hidden` are the user's folders, in case one lies under `/usr`. */
export function examineSystem(hidden: readonly string[]) {
  const folders = systemFolders.flatMap((path) => {
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found) return [];
    return found.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
  });
  const masked = foldersInside(
    "/usr",
    hidden.filter((path) => !neverHidden.test(path) && !contains(path, process.execPath)),
  );
  const node = nodeFiles();

  return {
    addFolders(view: View): void {
      view.readOnlyRoot();
      view.add(...folders, ...readOnly(systemFiles));
      for (const path of masked) view.emptyFolder(path);
    },
    addScratch(view: View, megabytes: number, folders = ["/tmp", "/dev/shm"]): void {
      view.add("--proc", "/proc", "--dev", "/dev");
      for (const path of folders) view.add("--size", String(megabytes * 2 ** 20), "--tmpfs", path);
    },
    node,
    addNode: (view: View) => view.add(...readOnly(node)),
    addAuthorities: (view: View) => view.add(...readOnly(authorityFiles)),
    addNetwork: (view: View) => view.add("--share-net", ...readOnly([...networkFiles, ...authorityFiles])),
  };
}
