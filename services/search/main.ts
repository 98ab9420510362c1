/** The search service. It holds no files: each program sees the caller's loan, read-only. */
import { defineService } from "../../sdk/index.ts";
import { covers } from "../../sdk/targets/index.ts";
import { git } from "./git.ts";
import { type Found, search } from "./interface.ts";
import { type View, viewOf } from "./view.ts";

const columns = 400;

const literally = (path: string) => path.replace(/[\\*?[\]{}!\s]/g, "\\$&");

/** To ripgrep a glob with a slash begins at the root, and to a caller it begins at the target. */
function anchored(glob: string, target: string): string {
  const bare = glob.replace(/^\.\//, "");
  const floats = !bare.includes("/") || /^(\*\*|!)/.test(bare);
  return floats || target === "." || bare.startsWith(`${target}/`) ? bare : `${literally(target)}/${bare}`;
}

/** A glob that matches a folder would bring it back from .gitignore, so "all in a folder" becomes a path. */
async function chosenBy(glob: string | undefined, { files, target, paths }: View) {
  if (!glob || /^[*/]+$/.test(glob)) return { globs: [], paths };
  const whole = anchored(glob, target);
  const [, folder] = /^([^\\*?[{!]+)\/\*\*(?:\/\*)?$/.exec(whole) ?? [];
  const isInside =
    folder && !folder.split("/").includes("..") && paths.some((path) => covers("path", path, folder));
  const found = isInside && !folder.startsWith("/") && (await files.call("stat", folder).catch(() => {}));
  return found && found.type === "directory" ? { globs: [], paths: [folder] } : { globs: [whole], paths };
}

/** A mask hides what a file holds. These hide its name too. */
const leftOut = ({ except }: View) => ["!.git", ...except.map((path) => `!/${literally(path)}`)];

async function ripgrep(view: View, glob: string | undefined, options: string[]): Promise<string[]> {
  const chosen = await chosenBy(glob, view);
  const globs = [...chosen.globs, ...leftOut(view)];
  const ignoring = ["--hidden", "--no-require-git", "--no-ignore-messages"];
  const fixed = ["--no-config", ...ignoring, "--sort=path", "--color=never"];
  return [...fixed, ...globs.map((entry) => `--glob=${entry}`), ...options, "--", ...chosen.paths];
}

/** One line of minified code must not fill the result. */
function tidied({ lines, truncated }: Found): Found {
  const cut = (line: string) =>
    line.length > 4 * columns ? `${line.slice(0, 2 * columns).toWellFormed()} [...]` : line;
  return { lines: lines.map((line) => cut(line.replace(/^\.\/|\r$/g, ""))), truncated };
}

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
          `--max-columns=${columns}`,
          "--max-columns-preview",
        ];
        const matching = ["--crlf", `--context=${context}`, ignore_case ? "-i" : "-s", `--regexp=${pattern}`];
        return tidied(await view.run("rg", await ripgrep(view, glob, [...layout, ...matching]), { limit }));
      },
    },
    glob: {
      ...ops.glob,
      async run({ pattern, limit }, call) {
        const view = await viewOf(call);
        return tidied(await view.run("rg", await ripgrep(view, pattern, ["--files"]), { limit }));
      },
    },
    ast: {
      ...ops.ast,
      async run({ pattern, language, limit }, call) {
        const view = await viewOf(call);
        const task = pattern
          ? ["run", `--pattern=${pattern}`, "--heading=never"]
          : ["outline", "--items=structure", "--view=expanded"];
        // A repository's own sgconfig.yml can name native libraries, or be broken.
        const fixed = ["--config=/dev/null", "--no-ignore=hidden", "--color=never", "--threads=1"];
        const globs = leftOut(view).map((glob) => `--globs=${glob}`);
        const options = [...fixed, ...globs, ...(language ? [`--lang=${language}`] : [])];
        return tidied(await view.run("ast-grep", [...task, ...options, "--", ...view.paths], { limit }));
      },
    },
    git: {
      ...ops.git,
      async run(input, call) {
        const { files: _, ...others } = call.lent;
        return git(input, await viewOf(call, true), others);
      },
    },
  },
});
