/** Finds a Lake project's toolchain and compiled modules by reading its files. Asking Lake would run its code. */
import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { SetupError } from "../errors.ts";
import { contains, realPath, shown } from "../places.ts";
import { toolchainNamed } from "./toolchain.ts";

const manifestSchema = z.object({
  packagesDir: z.string().nullish(),
  packages: z.array(z.object({ name: z.string(), dir: z.string().nullish(), subDir: z.string().nullish() })),
});

const textOf = (file: string) =>
  existsSync(file) && statSync(file).isFile() ? readFileSync(file, "utf8").replace(/^\ufeff/, "") : undefined;

function dependenciesOf(project: string): string[] {
  const file = join(project, "lake-manifest.json");
  const text = textOf(file);
  if (text === undefined) return [];
  try {
    const { packagesDir, packages } = manifestSchema.parse(JSON.parse(text));
    return packages.map(({ name, dir, subDir }) =>
      resolve(project, dir ?? join(packagesDir ?? ".lake/packages", name.replace(/[«»]/g, ""), subDir ?? "")),
    );
  } catch {
    throw new SetupError(`${shown(file)} is not a manifest of Lake. Run "lake update" in the project.`);
  }
}

function libraryOf(folder: string, project: string): string[] {
  const lakefile = textOf(join(folder, "lakefile.lean")) ?? textOf(join(folder, "lakefile.toml")) ?? "";
  const build = /^\s*buildDir\s*:?=\s*"([^"]+)"/m.exec(lakefile)?.[1] ?? ".lake/build";
  const written = resolve(folder, build, "lib/lean");
  if (!existsSync(written)) return [];
  // A project's links and paths are its own text, so they cannot show a candidate just any folder.
  const library = realPath(written);
  if (library.includes(":") || !(contains(project, library) || library.endsWith("/build/lib/lean")))
    throw new SetupError(
      `${shown(written)} leads to ${library}, which Lean cannot be given. Build the package in its own .lake/build, on a path with no colon.`,
    );
  return [library];
}

export function readLakeProject(written: string): { toolchain: string; libraries: string[] } {
  const project = realPath(resolve(written));
  const name = textOf(join(project, "lean-toolchain"));
  if (name === undefined)
    throw new SetupError(
      `"${written}" has no file lean-toolchain. Give --lean-project the top folder of a Lake project.`,
    );
  const toolchain = toolchainNamed(name.trim());
  const libraries = [
    ...new Set([project, ...dependenciesOf(project)].flatMap((folder) => libraryOf(folder, project))),
  ];
  if (libraries.length === 0)
    throw new SetupError(
      `nothing in "${written}" has been built. Run "lake build" there, after "lake exe cache get" for Mathlib.`,
    );
  return { toolchain, libraries };
}
