/** Tools that only the tests and the benchmark need, for a host that lacks them. */
import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findTool } from "../runtime/host.ts";
import { cacheFolder } from "../runtime/places.ts";

/** Gives a prefix in the cache folder that holds the conda-forge package. */
export function fetchFromConda(name: string): string {
  const prefix = join(cacheFolder(), `dev-${name}`);
  const complete = join(prefix, ".complete");
  if (existsSync(complete)) return prefix;
  const conda = findTool("micromamba") ?? findTool("mamba") ?? findTool("conda");
  if (!conda) throw new Error(`${name} is needed. Install it, or install micromamba, which can fetch it.`);
  console.error(`fetching ${name} from conda-forge into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  execFileSync(
    conda,
    [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "--channel",
      "conda-forge",
      name,
    ],
    {
      stdio: ["ignore", 2, 2],
      env: { ...process.env, CONDA_PKGS_DIRS: join(cacheFolder(), "conda") },
    },
  );
  writeFileSync(complete, "");
  return prefix;
}
