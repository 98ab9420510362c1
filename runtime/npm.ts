/** Fetches packages from npm into the user's cache folder. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { makeFolder } from "./disk.ts";
import { SetupError } from "./errors.ts";

interface Fetching {
  what: string;
  folder: string;
  /** Gives npm's arguments, once it has put in `draft` what they need. */
  prepare(draft: string): string[];
  isThere(): boolean;
}

/** It is installed beside its place and then moved, so that no run sees half of it. No install script runs. */
export async function fetchFromNpm(
  { what, folder, prepare, isThere }: Fetching,
  say: (progress: string) => void,
) {
  say(`fetching ${what} from npm into ${folder}`);
  makeFolder(dirname(folder));
  const draft = mkdtempSync(`${folder}.`);
  try {
    const flags = ["--prefix", draft, "--global=false", "--ignore-scripts", "--loglevel=error"];
    const npm = spawn("npm", [...prepare(draft), ...flags], {
      cwd: draft,
      stdio: ["ignore", 2, 2],
      env: { ...process.env, PATH: `${dirname(process.execPath)}${delimiter}${process.env.PATH}` },
    });
    const [status] = await once(npm, "exit").catch(() => ["missing"]);
    if (status !== 0)
      throw new SetupError(`npm could not install ${what}. Check that npm works, and try again.`);
    if (isThere()) return;
    rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
