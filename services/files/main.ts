/** The files service. Every op is synchronous, so no two of its calls can race each other. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type ErrorCode, errnoOf, failureOf, NucleusError } from "../../sdk/errors.ts";
import { type CallContext, defineService } from "../../sdk/index.ts";
import { covers, findCover } from "../../sdk/targets/index.ts";
import { createAccessLog } from "./access-log.ts";
import { append, bytesOf, create, edit, remove, rename, write } from "./changing.ts";
import { type FilesSettings, files } from "./interface.ts";
import { locate, type Place } from "./locate.ts";
import { createNote } from "./note.ts";
import { list, read, requireExisting, typeOf } from "./reading.ts";

const hostErrors: Record<string, [ErrorCode, string]> = {
  ENOENT: ["not_found", "it, or a folder on the way, does not exist"],
  ENOTDIR: ["not_found", "a part of the way is not a folder"],
  EEXIST: ["exists", "it already exists"],
  ENOTEMPTY: ["invalid", "the folder is not empty"],
  EINVAL: ["invalid", "the host does not allow that, as with moving a folder into itself"],
  ENAMETOOLONG: ["invalid", "a name in it is too long"],
  ELOOP: ["denied", "it became a link while it was being opened"],
  EACCES: ["denied", "the host's file permissions forbid it"],
  EPERM: ["denied", "the host's file system forbids it"],
  EROFS: ["denied", "the file system is read-only"],
  EXDEV: ["invalid", "the two ends are on different file systems"],
  ENOSPC: ["limit", "the disk is full"],
  EDQUOT: ["limit", "the disk quota is used up"],
};

const accessLog = createAccessLog();
const noting = createNote();

const settingsOf = ({ settings }: CallContext) => settings as FilesSettings;

function find<Result>(
  context: CallContext,
  target: string,
  follow: boolean,
  use: (place: Place) => Result,
): Result {
  const root = context.folders.root ?? "";
  const { scope, except } = context;
  const onName = (path: string) => path === target || context.reach(path);
  return locate({ root, hostRoot: settingsOf(context).root, scope, except, onName }, target, follow, use);
}

function at<Result>(context: CallContext, follow: boolean, use: (place: Place) => Result): Result | object {
  try {
    // Opened first, so that nothing is touched if its line could not be written.
    accessLog.open(context);
    return find(context, context.target, follow, use) ?? {};
  } catch (error) {
    const errno = errnoOf(error);
    const known = failureOf(error);
    const [code, why] = errno
      ? (hostErrors[errno] ?? ["failed", `the host said ${errno}`])
      : [known.code, known.message];
    throw new NucleusError(code, `${context.caller} could not ${context.op} ${context.target}: ${why}`);
  }
}

function requireOutsideGit(context: CallContext, ...paths: string[]): void {
  if (!settingsOf(context).writeGit && paths.some((path) => /(^|\/)\.git(\/|$)/i.test(path))) {
    throw new NucleusError(
      "denied",
      '.git is read-only, since git runs what is written there ("writeGit" allows it)',
    );
  }
}

const change = <Result>(context: CallContext, follow: boolean, use: (place: Place) => Result) =>
  at(context, follow, (place) => {
    requireOutsideGit(context, context.target, place.real);
    return use(place);
  });

function move(context: CallContext, from: Place, to: string): void {
  find(context, to, false, (destination) => {
    requireOutsideGit(context, to, destination.real);
    // The kernel made this check on the names. Links on the way may have led somewhere else.
    if (context.except.some((entry) => [from, destination].some(({ real }) => covers("path", real, entry)))) {
      throw new NucleusError("denied", "one end contains something that the grant leaves out");
    }
    rename(noting(context), from, destination);
  });
}

function listVisible(context: CallContext, place: Place, after = "") {
  const folders = [place.real, context.target];
  return list(place, after, (name) =>
    folders.some((folder) => findCover("path", context.except, join(folder, name))),
  );
}

function stat(place: Place) {
  const stats = requireExisting(place);
  return { type: typeOf(stats), size: stats.size };
}

const { ops } = files;

export default defineService({
  targets: files.targets,
  ops: {
    read: { ...ops.read, run: (range, call) => at(call, true, (place) => read(place, range)) },
    list: {
      ...ops.list,
      run: ({ after }, call) => at(call, true, (place) => listVisible(call, place, after)),
    },
    stat: { ...ops.stat, run: (_, call) => at(call, true, stat) },
    create: {
      ...ops.create,
      run: (content, call) => change(call, false, (place) => create(noting(call), place, bytesOf(content))),
    },
    write: {
      ...ops.write,
      run: (content, call) => change(call, true, (place) => write(noting(call), place, bytesOf(content))),
    },
    append: {
      ...ops.append,
      run: (content, call) => change(call, true, (place) => append(noting(call), place, bytesOf(content))),
    },
    edit: {
      ...ops.edit,
      run: (texts, call) => change(call, true, (place) => edit(noting(call), place, texts.old, texts.new)),
    },
    mkdir: { ...ops.mkdir, run: (_, call) => change(call, false, ({ entry }) => void mkdirSync(entry)) },
    remove: { ...ops.remove, run: (_, call) => change(call, false, remove) },
    rename: { ...ops.rename, run: ({ to }, call) => change(call, false, (place) => move(call, place, to)) },
  },
  afterCall: accessLog.add,
});
