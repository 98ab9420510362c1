/** Where a Lean toolchain is, and where its helper is kept. Nothing here runs either. */
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { condaPrefix, isFetched } from "../conda.ts";
import { SetupError } from "../errors.ts";
import { cacheFolder, inPackage, realPath } from "../places.ts";

export const leanVersion = "4.33.0";

export const helperSources = (): string => realPath(inPackage("dist/lean"));

export function ownToolchain(): string {
  if (!isFetched("lean")) throw new SetupError("Lean is not installed. Run: nucleus setup lean");
  return realPath(condaPrefix("lean"));
}

/** What its sandboxes must show. A copy of conda-forge's Lean still links against the libraries where it was installed. */
export const foldersOf = (toolchain: string): string[] =>
  isFetched("lean") ? [...new Set([toolchain, ownToolchain()])] : [toolchain];

/** `name` is the text of a project's `lean-toolchain`, so it can choose only among those that the user has installed. */
export function toolchainNamed(name: string): string {
  if (!/^\w[\w./:+-]{0,200}$/.test(name))
    throw new SetupError(
      "the project's lean-toolchain must hold one name, such as leanprover/lean4:v4.33.1.",
    );
  const release = name.replace(/^leanprover\/lean4:/, "").replace(/^(?=\d)/, "v");
  const elan = resolve(process.env.ELAN_HOME || join(homedir(), ".elan"));
  const found = [name, `leanprover/lean4:${release}`]
    .map((full) => join(elan, "toolchains", full.replaceAll("/", "--").replaceAll(":", "---"), "bin/lean"))
    .find(existsSync);
  if (found) return dirname(dirname(realPath(found)));
  if (release === `v${leanVersion}`) return ownToolchain();
  throw new SetupError(
    `the project needs the toolchain ${name}, which is not in ${elan}. Run: elan toolchain install ${name}`,
  );
}

/** It differs for each toolchain, each installation of one, and each version of the sources. */
export function helperOf(toolchain: string): string {
  const { size, mtimeMs } = statSync(join(toolchain, "bin/lean"));
  const hash = createHash("sha256").update(JSON.stringify([toolchain, size, mtimeMs]));
  for (const name of readdirSync(helperSources()).sort())
    hash.update(readFileSync(join(helperSources(), name)));
  return join(realPath(cacheFolder()), "lean-helpers", hash.digest("hex").slice(0, 24), "helper");
}

export const hasHelper = (toolchain: string): boolean => existsSync(helperOf(toolchain));
