/** Git's history holds what a mask hides on the disk, so each command is told what to leave out. */
import { posix } from "node:path";
import { failureOf, messageOf, NucleusError } from "../../sdk/errors.ts";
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

/** To see whether a submodule is dirty, git would run there, under that one's own settings. */
const shallow = "--ignore-submodules=dirty";
const plainDiff = ["--no-ext-diff", "--no-textconv", "--submodule=short", shallow];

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
      return ["status", "--short", "--branch", shallow, "--", ...pathspecs];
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
      return ["show", "--format=medium", ...plainDiff, ...revisions, "--", ...pathspecs];
  }
}

// The repository's own settings could otherwise run a program, or follow a file to an older name.
const settings = [
  "safe.directory=*",
  "safe.bareRepository=explicit",
  "core.quotePath=false",
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "log.follow=false",
  "log.showSignature=false",
  "status.relativePaths=false",
  "color.ui=never",
].flatMap((setting) => ["-c", setting]);

const defaultLines = 1000;
const noRepository =
  "no git repository is in reach. If its .git lies elsewhere, as for a worktree or a folder inside a repository, the person can grant reading it";

const env = {
  // A partial clone would otherwise fetch, with a command of its own choice.
  GIT_ALLOW_PROTOCOL: "none",
  GIT_NO_LAZY_FETCH: "1",
  // A .git above the project is a mount of its own.
  GIT_DISCOVERY_ACROSS_FILESYSTEM: "1",
  NOTHING: "",
};

type Run = (args: string[], limit?: number) => Promise<Found>;

/** Git has no switch for filters, so each one that is configured is emptied by name. */
async function withoutFilters(run: Run): Promise<string[]> {
  const { lines, truncated } = await run(["config", "--name-only", "--get-regexp", "^filter\\."]);
  if (truncated || lines.some((key) => key.includes("\ufffd")))
    throw new NucleusError("failed", "the repository has filters that cannot be turned off");
  return lines.map((key) => `--config-env=${key}=NOTHING`);
}

/** `also` are loans that show a `.git` which `view` does not. */
export async function git(
  input: SearchInput<"git">,
  view: View,
  also: Record<string, Handle>,
): Promise<Found> {
  // From in there git would show the whole repository, under names that nothing leaves out.
  if (view.target.split("/").includes(".git"))
    throw new NucleusError("invalid", "give the path of a file or folder of the project, and not of .git");
  const folder = await startingFolder(view);
  const run: Run = (args, limit) =>
    view.run("git", ["--no-optional-locks", ...settings, ...args], { limit, folder, also, env });
  const command = commandFor(input, view, folder);
  try {
    return await run([...(await withoutFilters(run)), ...command], input.limit ?? defaultLines);
  } catch (error) {
    const { code, message } = failureOf(error);
    if (code !== "failed") throw error;
    // Outside a repository diff takes its arguments for two files, and complains only of those.
    const why = await run(["rev-parse", "--git-dir"]).then(() => "", messageOf);
    if (/not a git repository/.test(why)) throw new NucleusError("not_found", noRepository);
    throw new NucleusError(code, message.replaceAll("^{commit}", ""));
  }
}
