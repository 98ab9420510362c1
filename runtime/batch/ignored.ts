/** Asks a confined git which of a copy's paths it ignores. */
import { dirname, join } from "node:path";
import { realPath } from "../places.ts";
import type { Commands } from "./commands.ts";

/** A command's result keeps this much of its output whole. */
const answerBytes = 30_000;
const timeMs = 120_000;

/**
 * A folder that is no repository borrows an empty one, so that its .gitignore counts. `check-ignore` dies on a
 * path in a submodule if it reads the index, so tracked files are taken out afterwards.
 */
const script = `set -eo pipefail
export LC_ALL=C
if ! git rev-parse --git-dir >/dev/null 2>&1; then
  git init --quiet --bare /dev/shm/git
  export GIT_DIR=/dev/shm/git GIT_WORK_TREE="$PWD"
fi
git ls-files -z --recurse-submodules | sed -z 's|^|./|' | sort -z >/dev/shm/tracked
{ git check-ignore --no-index -z --stdin || [ $? = 1 ]; } | sort -z | comm -z -23 - /dev/shm/tracked`;

/** Nothing may be changing the copy. */
export async function ignoredAmong(paths: string[], copy: string, commands: Commands): Promise<Set<string>> {
  // Git dies on these too: a deleted file, whose folder is now a link.
  const isBeyondLink = (path: string) => realPath(join(copy, dirname(path))) !== join(copy, dirname(path));
  const questions: string[] = [];
  let bytes = Number.POSITIVE_INFINITY;
  for (const path of paths.filter((path) => !isBeyondLink(path))) {
    // With ./ before it, no name is read as a pathspec's magic.
    const entry = `./${path}\0`;
    const fits = bytes + Buffer.byteLength(entry) <= answerBytes;
    bytes = (fits ? bytes : 0) + Buffer.byteLength(entry);
    questions.push((fits ? questions.pop() : "") + entry);
  }
  const ignored = new Set<string>();
  for (const question of questions) {
    const { status, stdout, stderr } = await commands.run("ignored", script, timeMs, question);
    if (status !== 0) throw new Error(stderr.trim() || `git ended with status ${status}`);
    for (const entry of stdout.split("\0")) ignored.add(entry.slice(2));
  }
  return ignored;
}
