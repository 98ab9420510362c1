/** Git's history holds what a mask hides on the disk, so each command is told what to leave out. */
import { NucleusError } from "../../sdk/errors.ts";
import type { SearchInput } from "./interface.ts";
import type { View } from "./view.ts";

/** A blob or a tree that is named by its hash has no path to check. */
const asCommits = (revision: string) =>
  revision
    .split(/(\.{2,3})/)
    .map((part) => (/^\.*$/.test(part) ? part : `${part}^{commit}`))
    .join("");

const plainDiff = ["--no-ext-diff", "--no-textconv", "--submodule=short"];

function commandFor({ command, revision, staged }: SearchInput<"git">, { paths, except }: View): string[] {
  const revisions = revision ? [asCommits(revision)] : [];
  const [path = "."] = paths;
  const pathspecs = [
    ...paths.map((entry) => `:(literal)${entry}`),
    ...except.map((entry) => `:(exclude,literal)${entry}`),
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
        `:(literal)${path}`,
      ];
    case "blame":
      if (path === ".") throw new NucleusError("invalid", "blame needs the path of a file");
      return ["blame", "--no-textconv", "--date=short", ...revisions, "--", path];
    case "show":
      if (revision && path !== ".") return ["cat-file", "blob", `${revisions[0]}:./${path}`];
      return ["show", ...plainDiff, ...revisions, "--", ...pathspecs];
  }
}

// The repository's own settings could otherwise follow a file to an older name, or refuse another owner.
const settings = [
  "safe.directory=*",
  "core.quotePath=false",
  "core.fsmonitor=false",
  "log.follow=false",
  "color.ui=never",
];

export const gitArguments = (input: SearchInput<"git">, view: View): string[] => [
  "--no-optional-locks",
  ...settings.flatMap((setting) => ["-c", setting]),
  ...commandFor(input, view),
];
