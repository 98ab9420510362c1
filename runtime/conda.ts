/** Fetches packages from conda-forge into the user's cache folder. */

import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errnoOf } from "../sdk/errors.ts";
import { makeFolder } from "./disk.ts";
import { SetupError } from "./errors.ts";
import { findTool } from "./host.ts";
import { cacheFolder } from "./places.ts";

export const condaPrefix = (name: string): string => join(cacheFolder(), `conda-${name}`);

/** A prefix cannot be built elsewhere and moved, so a file marks it as whole. */
const markOf = (name: string) => join(condaPrefix(name), ".complete");

export const isFetched = (name: string): boolean => existsSync(markOf(name));

/** Waits for the lock that the `nucleus` script takes too. Closing the descriptor frees it. */
function lockCache(): number {
  try {
    makeFolder(cacheFolder());
  } catch (error) {
    if (!errnoOf(error)) throw error;
    throw new SetupError(`cannot make ${cacheFolder()}. Set XDG_CACHE_HOME to a folder that you can write.`);
  }
  const folder = openSync(cacheFolder(), "r");
  spawnSync("flock", ["0"], { stdio: [folder, "ignore", 2] });
  return folder;
}

/** Gives a prefix that holds `packages`, which are fetched once for each `name`. */
export function fetchFromConda(
  name: string,
  packages: readonly string[] = [name],
  say: (progress: string) => void = console.error,
): string {
  const prefix = condaPrefix(name);
  if (isFetched(name)) return prefix;
  const wanted = packages.join(" ");
  const conda = findTool("micromamba") ?? findTool("mamba") ?? findTool("conda");
  if (!conda) {
    throw new SetupError(
      `cannot fetch ${wanted} from conda-forge. Install micromamba, mamba or conda, and try again.`,
    );
  }
  const lock = lockCache();
  try {
    if (isFetched(name)) return prefix;
    say(`fetching ${wanted} from conda-forge into ${prefix}`);
    rmSync(prefix, { recursive: true, force: true });
    const source = ["--override-channels", "--channel", "conda-forge"];
    const { status } = spawnSync(
      conda,
      ["create", "--yes", "--quiet", "--prefix", prefix, ...source, ...packages],
      { stdio: ["ignore", 2, 2], env: { ...process.env, CONDA_PKGS_DIRS: join(cacheFolder(), "conda") } },
    );
    if (status !== 0) {
      rmSync(prefix, { recursive: true, force: true });
      throw new SetupError(
        `${conda} could not fetch ${wanted}. Check that it can reach conda-forge, and try again.`,
      );
    }
    writeFileSync(markOf(name), "");
    return prefix;
  } finally {
    closeSync(lock);
  }
}
