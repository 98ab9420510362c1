/** Copies an example into a folder of the user's. */
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { errnoOf, messageOf } from "../sdk/errors.ts";
import { makeFolder } from "./disk.ts";
import { SetupError } from "./errors.ts";
import { inPackage, shown } from "./places.ts";

/** Gives the arguments of a command that tries a copy. `at` spells a path inside that. */
type Trial = (at: (path: string) => string) => string[];

const trials = new Map<string, Trial>([
  ["slice", (at) => ["run", at("config.json")]],
  ["batch", (at) => ["batch", at("tasks.jsonl")]],
  ["lean", (at) => ["prove", at("reverse.lean"), "--no-model"]],
  ["quorum", (at) => ["quorum", "leap.sh says that 1900 is a leap year. Mend it.", "--project", at(".")]],
  ["ultramath", (at) => ["ultramath", at("problem.md"), "--statement", at("problem.lean")]],
]);

/** Gives the arguments of a command that tries the copy. */
export function copyExample(name: string, destination: string): string[] {
  const trial = trials.get(name);
  if (!trial)
    throw new SetupError(
      `there is no example "${name}" to copy. The choices are ${[...trials.keys()].join(", ")}.`,
    );
  const folder = resolve(destination);
  const source = `examples/${name}/`;
  // What the package ships, and so nothing that a run in a checkout has left there.
  const parts = manifest.files
    .filter((path) => path.startsWith(source))
    .map((path) => path.slice(source.length));
  const taken = parts.find((part) => existsSync(join(folder, part)));
  if (taken) throw new SetupError(`${shown(join(folder, taken))} already exists. Choose another folder.`);

  const config = join(folder, "config.json");
  const schema = JSON.stringify(relative(folder, inPackage("schema/config.schema.json")));
  try {
    makeFolder(folder);
    for (const part of parts) cpSync(inPackage(source + part), join(folder, part), { recursive: true });
    if (parts.includes("config.json"))
      writeFileSync(
        config,
        readFileSync(config, "utf8").replace('"../../schema/config.schema.json"', () => schema),
      );
  } catch (error) {
    // None was there before, and half a copy would be in the way of the next try.
    for (const path of parts.map((part) => join(folder, part)).filter(existsSync))
      rmSync(path, { recursive: true });
    throw errnoOf(error)
      ? new SetupError(`${shown(folder)} cannot take the example: ${messageOf(error)}`)
      : error;
  }
  return trial((path) => shown(join(folder, path)));
}
