/** A state folder's items, read through open folders, so that an agent who swaps in a link gains nothing. */
import {
  closeSync,
  constants,
  fstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  rmSync,
  type Stats,
} from "node:fs";
import { join } from "node:path";
import { sealName } from "../../../kernel/audit/seal.ts";
import { throughDescriptor } from "../../../kernel/sandbox/command/walk.ts";
import { O_PATH } from "../../../kernel/sandbox/view.ts";
import { errnoOf } from "../../../sdk/errors.ts";
import { SetupError } from "../../errors.ts";
import { mostUncountedBytes } from "../projects/disk.ts";
import { bytesOf, type Item } from "./format.ts";

interface Walk {
  root: string;
  wants(path: string): boolean;
  /** Gives a consistent copy of a database, which is removed once it has been read. */
  snapshot(file: string): Promise<string>;
  onLeftOut(path: string, why: string): void;
}

const [maxDepth, pieceBytes] = [256, 256 << 10];
/** `projects/NAME/files`. Down to there, a link can only be the operator's, such as to another disk. */
const operatorsDepth = 3;
/** Agents and members decide what lies in a project's files, and in the copies of them that runs keep. */
const isAgents = (path: string) => /^projects\/[^/]+\/(?!state\/([^/]+$|runs\/|memory\/))[^/]+\//.test(path);
const isDatabase = (path: string) => /^(projects\/[^/]+\/state\/(memory\/[^/]+\/)?)?[^/]+\.db$/.test(path);
/** A database's journal, a seal that is being written, an upload that has not arrived, and a run's temporary files. */
const isPassing = (path: string) =>
  isDatabase(/^(.*)-(wal|shm|journal)$/.exec(path)?.[1] ?? "") ||
  /^projects\/[^/]+\/(incoming|scratch|state\/runs\/[^/]+\/seal\.json\.new)$/.test(path);

/** What refers to other things is read before them: a seal, memory's queue, and a database beside its files. */
const rankOf = (name: string) => (name === sealName || name === "memory" ? 0 : name.endsWith(".db") ? 1 : 2);

/** Exactly `size` bytes, which its header has promised. */
function* contentOf(descriptor: number, size: number, onShrunk: () => void): Generator<Buffer> {
  for (let at = 0, isWhole = true; at < size; ) {
    const piece = Buffer.alloc(Math.min(pieceBytes, size - at));
    const length: number = isWhole ? readSync(descriptor, piece, 0, piece.length, at) : piece.length;
    if (length === 0) onShrunk();
    isWhole &&= length > 0;
    at += length;
    yield piece.subarray(0, length);
  }
}

function createAllowance() {
  const [spent, linked] = [new Map<string | undefined, number>(), new Set<string>()];
  return (path: string, { size, blocks, nlink, dev, ino }: Stats): boolean => {
    const [project, inode] = [path.split("/")[1], `${dev}:${ino}`];
    const isUncounted = linked.has(inode) || blocks * 512 < size / 100;
    if (nlink > 1) linked.add(inode);
    if (!isUncounted) return true;
    const total = (spent.get(project) ?? 0) + size;
    if (total <= mostUncountedBytes) spent.set(project, total);
    return total <= mostUncountedBytes;
  };
}

/** `names` are in the state folder. A pipe, socket or device has no content, and is passed over. */
export async function* itemsOf(names: string[], walk: Walk): AsyncGenerator<Item> {
  const { root, wants, snapshot, onLeftOut } = walk;
  const admits = createAllowance();
  const common = (path: string, { mode, mtime }: Stats) => ({ path, mode: mode & 0o777, mtime, size: 0 });

  async function* fileAt(path: string, pinned: string, stats: Stats): AsyncGenerator<Item> {
    if (isAgents(path) && !admits(path, stats))
      return onLeftOut(
        path,
        "it is nearly all holes, or a further hard link, and its project has over 1 GiB of those",
      );
    using cleanUp = new DisposableStack();
    const copy =
      isDatabase(path) && cleanUp.adopt(await snapshot(join(root, bytesOf(path).toString())), rmSync);
    const descriptor = cleanUp.adopt(openSync(copy || pinned, "r"), closeSync);
    const { size } = fstatSync(descriptor);
    const body = contentOf(descriptor, size, () =>
      onLeftOut(path, "it shrank while it was read, so its end is zeros"),
    );
    yield { ...common(path, stats), type: "File", size, body };
  }

  async function* itemsAt(entry: Buffer, path: string, depth: number): AsyncGenerator<Item> {
    if (isPassing(path) || !wants(path)) return;
    if (depth > maxDepth) return onLeftOut(path, `it lies more than ${maxDepth} folders deep`);
    using cleanUp = new DisposableStack();
    try {
      const flags = O_PATH | (depth > operatorsDepth ? constants.O_NOFOLLOW : 0);
      const descriptor = cleanUp.adopt(openSync(entry, flags), closeSync);
      const [pinned, stats] = [throughDescriptor(descriptor), fstatSync(descriptor)];
      if (stats.isFile()) yield* fileAt(path, pinned, stats);
      else if (stats.isSymbolicLink())
        yield { ...common(path, stats), type: "SymbolicLink", link: readlinkSync(entry, "latin1") };
      else if (stats.isDirectory()) {
        const inside = readdirSync(pinned, "latin1").sort((a, b) => rankOf(a) - rankOf(b));
        yield { ...common(path, stats), type: "Directory" };
        for (const name of inside) yield* itemsAt(bytesOf(`${pinned}/${name}`), `${path}/${name}`, depth + 1);
      }
    } catch (error) {
      const code = errnoOf(error);
      if (!code) throw error;
      if (code === "ENOENT") return;
      // No agent may keep the whole server from being backed up.
      if (isAgents(path) && ["EACCES", "EINVAL"].includes(code))
        return onLeftOut(path, `it cannot be read (${code})`);
      throw new SetupError(`${bytesOf(path)} in the state folder cannot be read (${code}).`);
    }
  }

  for (const name of names) yield* itemsAt(Buffer.from(join(root, name)), name, 1);
}
