/** Git's history holds what a mask hides on the disk, so each command is told what to leave out. */
import { posix } from "node:path";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import type { Handle } from "../../sdk/index.ts";
import { covers } from "../../sdk/targets/index.ts";
import type { Found, SearchInput } from "./interface.ts";
import type { View } from "./view.ts";

type Listing = { entries: { name: string; type: string }[]; next?: string };

async function isRealFolder(files: Handle, parent: string, name: string): Promise<boolean> {
  for (let after: string | undefined = ""; after !== undefined && after < name; ) {
    const { entries, next }: Listing = await files.call<Listing>("list", parent, { after });
    if (entries.some((entry) => entry.name === name && entry.type === "directory")) return true;
    after = next;
  }
  return false;
}

/**
 * Where git starts to look for its repository: the folder nearest to the target, so that a nested one is found.
 * It is reached through no link, or the paths to leave out would have other names there.
 */
async function startingFolder({ files, target, type }: View): Promise<string> {
  const covering = files.scope.filter((entry) => covers("path", entry, target));
  const top = covering.find((entry) => covering.every((other) => covers("path", entry, other)));
  if (top === undefined) return target;
  if (top === target) return type === "directory" ? top : posix.dirname(top);
  let folder = top;
  for (const name of posix
    .relative(`/${top}`, `/${type === "directory" ? target : `${target}/..`}`)
    .split("/")) {
    if (!name || !(await isRealFolder(files, folder, name))) break;
    folder = posix.join(folder, name);
  }
  return folder;
}

/** A blob or a tree that is named by its hash has no path to check. */
const asCommits = (revision: string) =>
  revision
    .split(/(\.{2,3})/)
    .map((part) => (/^\.*$/.test(part) ? part : `${part}^{commit}`))
    .join("");

const plainDiff = ["--no-ext-diff", "--no-textconv", "--submodule=short"];

function commandFor({ command, revision, staged, line }: SearchInput<"git">, view: View, folder: string) {
  const revisions = revision ? [asCommits(revision)] : [];
  const fromFolder = (entry: string) => posix.relative(`/${folder}`, `/${entry}`) || ".";
  const path = fromFolder(view.target);
  const leftOut = view.except.filter((entry) => covers("path", folder, entry));
  const pathspecs = [
    ...view.paths.map((entry) => `:(literal)${fromFolder(entry)}`),
    ...leftOut.map((entry) => `:(exclude,literal)${fromFolder(entry)}`),
  ];
  switch (command) {
    case "status":
      return ["status", "--short", "--branch", "--", ...pathspecs];
    case "diff":
      return ["diff", ...plainDiff, ...(staged ? ["--staged"] : []), ...revisions, "--", ...pathspecs];
    case "log":
      return [
        "log",
        "--no-patch",
        "--date=short",
        "--format=%h %ad %an: %s",
        ...revisions,
        "--",
        ...pathspecs,
      ];
    case "blame":
      if (view.type === "directory") throw new NucleusError("invalid", "blame needs the path of a file");
      // Without -c it gives a file's earlier names.
      return [
        "blame",
        "-c",
        "--no-textconv",
        "--date=short",
        ...(line ? [`-L${line},`] : []),
        ...revisions,
        "--",
        path,
      ];
    case "show":
      if (revision && !revision.includes("..") && view.type !== "directory")
        return ["cat-file", "blob", `${revisions[0]}:./${path}`];
      return ["show", ...plainDiff, ...revisions, "--", ...pathspecs];
  }
}

// The repository's own settings could otherwise follow a file to an older name, or refuse another owner.
const settings = [
  "safe.directory=*",
  "safe.bareRepository=explicit",
  "core.quotePath=false",
  "core.fsmonitor=false",
  "log.follow=false",
  "log.showSignature=false",
  "status.relativePaths=false",
  "color.ui=never",
].flatMap((setting) => ["-c", setting]);

const defaultLines = 1000;
const noRepository =
  "no git repository is in reach. If its .git lies elsewhere, as for a worktree or a folder inside a repository, the person can grant reading it";

/** `also` are loans that show a `.git` which `view` does not. */
export async function git(
  input: SearchInput<"git">,
  view: View,
  also: Record<string, Handle>,
): Promise<Found> {
  const folder = await startingFolder(view);
  const run = (args: string[]) =>
    view.run("git", ["--no-optional-locks", ...settings, ...args], {
      limit: input.limit ?? defaultLines,
      folder,
      also,
    });
  try {
    return await run(commandFor(input, view, folder));
  } catch (error) {
    // Outside a repository diff takes its arguments for two files, and complains of those.
    if (/not a git repository|Could not access ':\(/i.test(failureOf(error).message))
      throw new NucleusError("not_found", noRepository);
    throw error;
  }
}
