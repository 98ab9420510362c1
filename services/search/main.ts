/** The search service. It holds no files: each program sees the caller's loan, read-only. */
import { defineService } from "../../sdk/index.ts";
import { gitArguments } from "./git.ts";
import { search } from "./interface.ts";
import { type View, viewOf } from "./view.ts";

const literally = (path: string) => path.replace(/[\\*?[\]{}!\s]/g, "\\$&");

/** To ripgrep a glob with a slash begins at the root, and to a caller it begins at the target. */
function anchored(glob: string, [path = "."]: string[]): string {
  const bare = glob.replace(/^\.\//, "");
  const floats = !bare.includes("/") || /^(\*\*|!)/.test(bare);
  return floats || path === "." || bare.startsWith(`${path}/`) ? bare : `${literally(path)}/${bare}`;
}

function ripgrep({ paths, except }: View, glob: string | undefined, options: string[]): string[] {
  // A glob that matches a folder would bring it back from .gitignore.
  const chosen = glob && !/^[*/]+$/.test(glob) ? [anchored(glob, paths)] : [];
  const globs = [...chosen, "!.git", ...except.map((path) => `!/${literally(path)}`)];
  const fixed = ["--no-config", "--hidden", "--no-require-git", "--sort=path", "--color=never"];
  return [...fixed, ...globs.map((entry) => `--glob=${entry}`), ...options, "--", ...paths];
}

const withoutDot = async (finding: ReturnType<View["run"]>) => {
  const { lines, truncated } = await finding;
  return { lines: lines.map((line) => line.replace(/^\.\//, "")), truncated };
};

const { ops } = search;

export default defineService({
  targets: search.targets,
  ops: {
    grep: {
      ...ops.grep,
      async run({ pattern, glob, ignore_case, context = 0, limit }, call) {
        const view = await viewOf(call);
        const layout = [
          "--line-number",
          "--with-filename",
          "--no-heading",
          "--max-columns=400",
          "--max-columns-preview",
        ];
        const matching = ["--crlf", `--context=${context}`, ignore_case ? "-i" : "-s", `--regexp=${pattern}`];
        return withoutDot(view.run("rg", ripgrep(view, glob, [...layout, ...matching]), limit));
      },
    },
    glob: {
      ...ops.glob,
      async run({ pattern, limit }, call) {
        const view = await viewOf(call);
        return withoutDot(view.run("rg", ripgrep(view, pattern, ["--files"]), limit));
      },
    },
    ast: {
      ...ops.ast,
      async run({ pattern, language, limit }, call) {
        const view = await viewOf(call);
        const task = pattern
          ? ["run", `--pattern=${pattern}`, "--heading=never"]
          : ["outline", "--items=structure", "--view=expanded"];
        const options = ["--color=never", "--threads=1", ...(language ? [`--lang=${language}`] : [])];
        return withoutDot(view.run("ast-grep", [...task, ...options, "--", ...view.paths], limit));
      },
    },
    git: {
      ...ops.git,
      async run(input, call) {
        const view = await viewOf(call, true);
        return view.run("git", gitArguments(input, view), input.limit ?? 1000);
      },
    },
  },
});
